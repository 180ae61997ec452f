"""Turn a model into model.so with onnxcc and the C compiler."""

import hashlib
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

WRAPPER = """#include "model.h"
const size_t workspace_bytes = MODEL_WORKSPACE_SIZE;
int run_on_buffers(void *workspace, void *const *buffers) {{ return model_run(workspace, workspace_bytes, {}); }}
"""


@dataclass(frozen=True)
class Toolchain:
    onnxcc: Path
    onnxcc_flags: list[str]
    cc_flags: list[str]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def time_command(*command: str | Path) -> float:
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def generate(toolchain: Toolchain, model: Path, pins: list[str], directory: Path) -> float:
    """Write model.c, and return the seconds that it took."""
    return time_command(toolchain.onnxcc, model, "-o", directory / "model.c", *pins, *toolchain.onnxcc_flags)


def count_work(toolchain: Toolchain, model: Path, pins: list[str]) -> tuple[int, int]:
    """Return the operations and the weight bytes."""
    info = run(toolchain.onnxcc, "info", model, *pins, *toolchain.onnxcc_flags)
    counts = dict(re.findall(r"^\s*(work|weights):\s+(\d+)", info, re.MULTILINE))
    return int(counts["work"]), int(counts["weights"])


def compile_library(toolchain: Toolchain, directory: Path, tensor_count: int) -> float:
    """Build model.so unless it is current, and return the seconds that compiling model.c took when it was built."""
    source, wrapper, compiled = directory / "model.c", directory / "wrapper.c", directory / "model.o"
    wrapper.write_text(WRAPPER.format(", ".join(f"buffers[{index}]" for index in range(tensor_count))))
    command = ["cc", "-O2", "-fPIC", f"-I{directory}", *toolchain.cc_flags]
    digest = hashlib.sha256(repr([command, run("cc", "--version")]).encode())
    for path in (source, directory / "model.h", wrapper):
        digest.update(path.read_bytes())
    stamp = directory / f"{digest.hexdigest()}.seconds"
    if not stamp.exists():
        for stale in directory.glob("*.seconds"):
            stale.unlink()
        seconds = time_command(*command, "-c", source, "-o", compiled)
        run(*command, "-shared", wrapper, compiled, "-lm", "-o", directory / "model.so")
        compiled.unlink()
        stamp.write_text(str(seconds))
    return float(stamp.read_text())
