"""Time InferenceSession.run from Python, beside ONNX Runtime's. Open dimensions stay open for both."""

import os
import statistics
import time
import timeit
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import onnx

import onnxcc
from bench import course
from bench.report import microseconds
from models.catalogue import Case
from models.inputs import agrees, dense, onnxruntime  # type: ignore[attr-defined]

# One thread, and each library's default.
THREADS = 1, 0
ROUNDS, BATCH_SECONDS = 5, 0.002
# Idle threads spin for a while, which would slow the other library.
SETTLING_SECONDS = 0.1


def print_line(name: str, cells: Sequence[str]) -> None:
    print(name.ljust(24), *(cell.rjust(14) for cell in cells), flush=True)


def open_session(module: Any, path: Path, threads: int) -> Any:
    options = module.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    return module.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def race(calls: Sequence[Callable[[], object]], seconds: float) -> list[float]:
    """The median time of each call. They take turns, so that a change in the machine's speed meets all alike."""
    samples: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, times in zip(calls, samples, strict=True):
            time.sleep(SETTLING_SECONDS)
            count = max(1, int(BATCH_SECONDS / min(timeit.repeat(call, number=1, repeat=3))))
            end = time.perf_counter() + seconds / ROUNDS / len(calls)
            while not times or time.perf_counter() < end:
                times.append(timeit.timeit(call, number=count) / count)
    return [statistics.median(times) for times in samples]


def race_sessions(path: Path, inputs: Mapping[str, Any], threads: int, seconds: float) -> list[float]:
    calls = [partial(open_session(module, path, threads).run, None, inputs) for module in (onnxcc, onnxruntime)]
    for place, outputs in enumerate(zip(*(call() for call in calls), strict=True)):
        if not agrees(*(np.asarray(dense(output)) for output in outputs)):
            raise onnxcc.RunError(f"output {place} differs from ONNX Runtime's")
    return race(calls, seconds)


def measure(case: Case, threads: int, seconds: float) -> list[float]:
    plan = course.plan(case, onnx.load(case.path, load_external_data=False).graph)
    return race_sessions(case.path, plan.inputs, threads, seconds)


def compared(times: Sequence[float]) -> list[str]:
    ours, theirs = times
    return [microseconds(ours), microseconds(theirs), f"{theirs / ours:.2f}x"]


def print_times(cases: Sequence[Case], build: Path, options: str, cc_flags: str, seconds: float) -> bool:
    """Returns whether our code had a fault."""
    print("\nInferenceSession.run from Python, on one thread and then with each library's default threads")
    print_line("model", ["onnxcc µs", "onnxruntime µs", "ratio"] * len(THREADS))
    tools = {"ONNXCC": str(build / "onnxcc"), "ONNXCC_CACHE": str(build / "bench/cache")}
    has_fault, ratios = False, []
    for case in cases:
        if not case.path.exists():
            print(f"{case.name}: skipped, since it is not in the folder that PUBLISHED_MODELS names")
            continue
        try:
            with patch.dict(os.environ, tools, ONNXCC_FLAGS=options, CFLAGS=f"-O2 {cc_flags}"):
                pairs = [measure(case, threads, seconds) for threads in THREADS]
        except (onnxcc.CompileError, onnxcc.RunError) as error:
            print(f"{case.name}: failed: {error}")
            has_fault = True
            continue
        ratios.append([theirs / ours for ours, theirs in pairs])
        print_line(case.name, [cell for pair in pairs for cell in compared(pair)])
    for title, pick in ("geometric mean", statistics.geometric_mean), ("lowest", min):
        print_line(title, [cell for column in zip(*ratios, strict=True) for cell in ("", "", f"{pick(column):.2f}x")])
    return has_fault
