"""Time onnxcc's output against ONNX Runtime and OpenVINO. Start it with `make bench`; see docs/performance.md."""

import argparse
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from bench import report
from bench.measure import OURS, measure
from bench.toolchain import Toolchain
from models import catalogue


def named_shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, sizes = text.rsplit("=", 1)
    return name, tuple(map(int, sizes.split("x")))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("models", nargs="*", help="suite (the default), core, names from the catalogue, .onnx files")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder of onnxcc and bench/race")
    parser.add_argument("--shape", type=named_shape, action="append", default=[], metavar="INPUT=1x3x224x224")
    parser.add_argument("--onnxcc-flags", type=shlex.split, default=[])
    parser.add_argument("--cc-flags", type=shlex.split, default=[], help="added to -O2")
    parser.add_argument("--seconds", type=float, default=1.0, help="least time spent timing each model")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    toolchain = Toolchain(build / "onnxcc", arguments.onnxcc_flags, arguments.cc_flags)
    cases = catalogue.select(arguments.models)
    print(report.line("model", report.HEADINGS), flush=True)
    results = []
    for case in cases:
        sized = replace(case, shapes={**case.shapes, **dict(arguments.shape)})
        results.append(measure(sized, toolchain, build / "bench/race", arguments.seconds))
        print(report.row(results[-1]), flush=True)
    print("", *report.summary(results), sep="\n")
    return int(any(result.verdicts.get(OURS) in ("wrong", "failed", "crashed") for result in results))


if __name__ == "__main__":
    sys.exit(main())
