"""What a model costs on each Cortex-M board, as `onnxcc bench` counts it under QEMU."""

import json
from collections.abc import Sequence
from pathlib import Path
from subprocess import CalledProcessError

import onnx

from bench.toolchain import run
from models.catalogue import Case

TARGETS = ("cortex-m4", "cortex-m55")
COUNTS = {
    "instructions": "instructions",
    "workspace": "workspace_bytes",
    "code": "code_bytes",
    "stack": "stack_bytes",
    "constants": "constant_bytes",
}


def print_line(name: str, cells: Sequence[str]) -> None:
    print(name.ljust(24), *(cell.rjust(12) for cell in cells), sep="  ", flush=True)


def print_costs(cases: Sequence[Case], onnxcc: Path, options: Sequence[str]) -> bool:
    """Returns whether our code had a fault."""
    print("\nCortex-M under QEMU, in instructions and bytes. Instructions are not cycles.")
    print_line("model", ["target", *COUNTS, "of the file", "of the M4"])
    has_fault = False
    for case in cases:
        if not case.path.exists():
            print(f"{case.name}: skipped, since it is not in the folder that PUBLISHED_MODELS names")
            continue
        held = sum(onnx.numpy_helper.to_array(tensor).nbytes for tensor in onnx.load(case.path).graph.initializer)
        try:
            reports = [
                json.loads(run(onnxcc, "bench", "--json", case.path, f"--target={target}", *options))
                for target in TARGETS
            ]
        except CalledProcessError as error:
            print(f"{case.name}: failed: {error.stderr.strip()}")
            has_fault = True
            continue
        for target, report in zip(TARGETS, reports, strict=True):
            ratios = report["constant_bytes"] / max(held, 1), report["instructions"] / reports[0]["instructions"]
            counts = (f"{report[key]:,}" for key in COUNTS.values())
            print_line(case.name, [target, *counts, *(f"{ratio:.2f}x" for ratio in ratios)])
    return has_fault
