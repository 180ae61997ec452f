"""Run the backend suite's cases that pass on the CPU for the CUDA target. Start this under `python -m tests.cuda`.

It fails unless 90% pass and the rest are refused. Outcomes are logged, so a run can be stopped and resumed.
"""

import argparse
import json
import os
import random
import re
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from unittest import mock

from tests.backend.__main__ import REAL, listed_outcomes, run_all, stock_cases
from tests.cuda import environment

LEAST_SHARE = 0.9
# The backend raises the same error when a tool rejects what onnxcc wrote, which is no refusal.
REFUSAL = re.compile(r"CompileError: onnxcc: (?!.*(NVRTC|internal))")


class Case:
    """A stock case. Only the real networks are worth an optimiser's time."""

    def __init__(self, stock, nvrtc):
        self.stock, self.nvrtc = stock, nvrtc

    def debug(self):
        is_real = type(self.stock).__name__ == REAL
        tools = {"CC": "cc", "CFLAGS": "-O0"} if is_real else {"CC": "tcc", "CFLAGS": ""}
        tools["ONNXCC_FLAGS"] = "--target=cuda" + " --weights=file" * is_real
        with tempfile.TemporaryDirectory() as folder:
            tools |= environment(nvrtc=self.nvrtc, optimize=is_real, sources=folder)
            with mock.patch.dict(os.environ, tools):
                self.stock.debug()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.cuda python -m tests.cuda.backend", description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="GLOB", help="such as 'conv*' (default: every case)")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--sample", type=int, metavar="N", help="a random N of the cases, always the same")
    parser.add_argument("--without-real", action="store_true", help="leave out the real networks")
    parser.add_argument("--log", type=Path, default=Path("build/cuda-backend.jsonl"), help="delete it to start afresh")
    arguments = parser.parse_args()
    # The cases overflow and divide by zero on purpose.
    warnings.simplefilter("ignore")
    stock = stock_cases(arguments.patterns or ["*"], [REAL] if arguments.without_real else [])
    names = sorted(stock.keys() - listed_outcomes().keys())
    names = random.Random(0).sample(names, min(arguments.sample or len(names), len(names)))
    with arguments.log.open("a+") as log, tempfile.TemporaryDirectory() as os.environ["ONNX_MODELS"]:
        log.seek(0)
        outcomes = {name: outcome for name, outcome, _ in map(json.loads, log)}
        nvrtc = "CUDA_STAND_IN_NVRTC" in os.environ
        waiting = {name: Case(stock[name], nvrtc) for name in names if outcomes.get(name) not in ("passed", "refused")}
        for name, outcome, message in run_all(waiting, arguments.jobs, quick=False):
            outcomes[name] = "unbuilt" if outcome == "refused" and not REFUSAL.match(message) else outcome
            print(json.dumps([name, outcomes[name], message[:1000]]), file=log, flush=True)
            if outcomes[name] not in ("passed", "refused"):
                print(f"{name}: {outcomes[name]}. {message[:400]}", flush=True)
    counts = Counter(outcomes[name] for name in names)
    share = counts["passed"] / max(len(names), 1)
    others = "".join(f", {count} {outcome}" for outcome, count in sorted(counts.items()) if outcome != "passed")
    print(f"of {len(names)} cases that pass on the CPU, {counts['passed']} passed ({share:.1%}){others}")
    return int(share < LEAST_SHARE or counts["passed"] + counts["refused"] < len(names))


if __name__ == "__main__":
    sys.exit(main())
