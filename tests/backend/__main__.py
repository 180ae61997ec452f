"""Drive onnxcc.backend with the stock runner, over the CPU cases of the onnx package that Python finds.

It fails unless the cases that do not pass are exactly those of remaining.toml, and fail in the way that it says.
"""

import argparse
import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import tempfile
import tomllib
import unittest
import warnings
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path
from unittest import mock

import onnx
from onnx.backend.test import BackendTest

from onnxcc import backend

SECONDS_PER_CASE = 1200
# Starting GCC costs far more than a small case does. The real networks need its optimiser, though.
QUICK_TOOLS = {"CC": "tcc", "CFLAGS": "", "ONNXCC_FLAGS": "--target=portable"}
REAL = "OnnxBackendRealModelTest"
OUTCOMES = {backend.CompileError: "refused", backend.RunError: "status", AssertionError: "differs"}


def stock_cases(patterns, skipped, runner=BackendTest):
    cases = {}
    for group in runner(backend, __name__).test_cases.values():
        for method in unittest.defaultTestLoader.getTestCaseNames(group):
            name = method.removeprefix("test_").removesuffix("_cpu")
            if method.endswith("_cpu") and any(fnmatchcase(name, pattern) for pattern in patterns):
                cases[name] = group(method)
    return {name: case for name, case in cases.items() if type(case).__name__ not in skipped}


def run_case(case, quick):
    with mock.patch.dict(os.environ, QUICK_TOOLS if quick and type(case).__name__ != REAL else {}):
        try:
            case.debug()
        except Exception as error:
            return next((OUTCOMES[kind] for kind in OUTCOMES if isinstance(error, kind)), "error"), " ".join(
                f"{type(error).__name__}: {error}".split()
            )
    return "passed", ""


def run_share(cases, names, quick, connection):
    for name in names:
        signal.alarm(SECONDS_PER_CASE)
        connection.send(run_case(cases[name], quick))


def run_all(cases, jobs, quick):
    """Generated code runs in the workers, so one that ends early is replaced and its case counts as crashed."""
    context, waiting = multiprocessing.get_context("fork"), {}

    def start(names):
        if names:
            ours, theirs = context.Pipe(duplex=False)
            context.Process(target=run_share, args=(cases, names, quick, theirs)).start()
            theirs.close()
            waiting[ours] = names

    for job in range(jobs):
        start(sorted(cases)[job::jobs])
    while waiting:
        for connection in multiprocessing.connection.wait(waiting):
            name, *rest = waiting.pop(connection)
            try:
                yield name, *connection.recv()
                waiting |= {connection: rest} if rest else {}
            except EOFError:
                yield name, "crashed", f"a signal, or more than {SECONDS_PER_CASE} seconds"
                start(rest)


def listed_outcomes():
    entries = tomllib.loads(Path(__file__).with_name("remaining.toml").read_text())["remaining"]
    return {
        name: entry["outcome"]
        for entry in entries
        if entry.get("release", onnx.__version__) == onnx.__version__
        for name in entry["cases"]
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.backend", description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="GLOB", help="such as 'conv*' (default: every case)")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--quick", action="store_true", help="build the small cases with tcc, for the portable target")
    parser.add_argument("--without-real", action="store_true", help="leave out the real networks")
    parser.add_argument("--aarch64", action="store_true", help="build for the neon target, and run under QEMU")
    arguments = parser.parse_args()
    # The cases overflow and divide by zero on purpose.
    warnings.simplefilter("ignore")
    runner, listed, counts, surprises = BackendTest, listed_outcomes(), Counter(), 0
    if arguments.aarch64:
        from tests.backend.emulated import EmulatedTest

        # There the stock runner does not compare, so it cannot fail.
        runner, listed = EmulatedTest, {name: outcome for name, outcome in listed.items() if outcome != "error"}
    cases = stock_cases(arguments.patterns or ["*"], [REAL] if arguments.without_real else [], runner)
    with tempfile.TemporaryDirectory() as os.environ["ONNX_MODELS"]:
        for name, outcome, message in run_all(cases, arguments.jobs, arguments.quick):
            counts[outcome] += 1
            if outcome != listed.get(name, "passed"):
                surprises += 1
                print(f"{name}: {outcome}, not {listed.get(name, 'passed')}. {message[:400]}", flush=True)
    unknown = [] if arguments.patterns or arguments.without_real else sorted(listed.keys() - cases.keys())
    for name in unknown:
        print(f"{name}: listed, but there is no such case")
    others = "".join(f", {count} {outcome}" for outcome, count in sorted(counts.items()) if outcome != "passed")
    print(f"onnx {onnx.__version__}: {counts['passed']} of {len(cases)} passed{others}; {surprises} not as listed")
    return int(bool(surprises or unknown or not cases))


if __name__ == "__main__":
    sys.exit(main())
