"""Time onnxcc's output against ONNX Runtime and OpenVINO. Start it with `make bench`; see docs/performance.md."""

import argparse
import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from bench import cortex, growth, interfaces, report, sessions
from bench.measure import measure
from bench.parts import PARTS, Part
from models import catalogue
from models.inputs import provide_locale


def named_shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, sizes = text.rsplit("=", 1)
    return name, tuple(map(int, sizes.split("x")))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("models", nargs="*", help="in place of the part's own: names from the catalogue, .onnx files")
    parser.add_argument(
        "--part", choices=[*PARTS, "cortex", "python", "interfaces", "growth", "all"], action="append", default=[]
    )
    parser.add_argument("--list-models", action="store_true", help="print the scripted files that a run needs")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder of onnxcc and bench/race")
    parser.add_argument("--shape", type=named_shape, action="append", default=[], metavar="INPUT=1x3x224x224")
    parser.add_argument("--onnxcc-flags", type=shlex.split, default=[])
    parser.add_argument("--cc-flags", type=shlex.split, default=[], help="added to -O2")
    parser.add_argument("--seconds", type=float, help="least time spent timing each model")
    parser.add_argument("--scale", type=float, default=1.0, help="of the growth part's sizes")
    return parser.parse_args()


def with_flags(part: Part, arguments: argparse.Namespace) -> Part:
    recipes = (
        replace(recipe, options=(*recipe.options, *arguments.onnxcc_flags), cc=(*recipe.cc, *arguments.cc_flags))
        if recipe.is_ours
        else recipe
        for recipe in part.recipes
    )
    return replace(part, recipes=tuple(recipes))


def with_shapes(case: catalogue.Case, arguments: argparse.Namespace) -> catalogue.Case:
    return replace(case, shapes={**case.shapes, **dict(arguments.shape)})


def run_part(part: Part, arguments: argparse.Namespace) -> bool:
    """Returns whether our code had a fault."""
    print(f"\n{part.title}", report.line(part, "model", report.headings(part)), sep="\n", flush=True)
    results, seconds = [], arguments.seconds or part.seconds
    for case in catalogue.select(arguments.models or [part.models]):
        with patch.dict(os.environ, part.environment):
            results.append(measure(with_shapes(case, arguments), part, arguments.build.resolve(), seconds))
        print(report.row(part, results[-1]), flush=True)
    print(*report.summary(part, results), sep="\n", flush=True)
    return any(result.has_fault for result in results)


def main() -> int:
    arguments = parse_arguments()
    names = [*PARTS, "cortex", "python", "interfaces"] if "all" in arguments.part else arguments.part or ["suite"]
    parts = [PARTS[name] for name in names if name in PARTS]
    counted = (arguments.models or ["tiny"]) if "cortex" in names else []
    called = (arguments.models or ["python"]) if "python" in names else []
    used = (arguments.models or ["interfaces"]) if "interfaces" in names else []
    if arguments.list_models:
        words = [*(part.models for part in parts), *counted, *called, *used]
        print(*catalogue.scripted_files(arguments.models or words) if words else [])
        return 0
    provide_locale(arguments.build.resolve() / "locales")
    faults = [run_part(with_flags(part, arguments), arguments) for part in parts]
    if counted:
        faults.append(cortex.print_costs(catalogue.select(counted), arguments.build / "onnxcc", arguments.onnxcc_flags))
    if called:
        flags = shlex.join(arguments.onnxcc_flags), shlex.join(arguments.cc_flags)
        cases = [with_shapes(case, arguments) for case in catalogue.select(called)]
        faults.append(sessions.print_times(cases, arguments.build.resolve(), *flags, arguments.seconds or Part.seconds))
    if used:
        cases = [with_shapes(case, arguments) for case in catalogue.select(used)]
        faults.append(interfaces.print_times(cases, arguments.build.resolve(), arguments.seconds or Part.seconds))
    if "growth" in arguments.part:
        onnxcc = arguments.build / "onnxcc"
        faults.append(
            growth.print_growth(arguments.models, arguments.scale, onnxcc, arguments.onnxcc_flags, arguments.cc_flags)
        )
    return int(any(faults))


if __name__ == "__main__":
    sys.exit(main())
