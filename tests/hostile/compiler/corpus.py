"""The models that fuzzing starts from, and the check of one file with the real command."""

import tempfile
from pathlib import Path

import onnx

from tests import samples
from tests.support import ROOT, onnxcc, run

CASES = ROOT / ".venv/peers/onnx/backend/test/data"
LARGEST = 8192
# A file's size picks one, here as in the fuzzer.
COMMAND_LINES = [
    "-o - --target portable",
    "-o - --target avx2",
    "-o - --target portable --optimize speed --describe",
    "-o - --target neon --threads 2",
    "-o - --target cortex-m55",
    "info --json --target cuda",
    "-o - --target avx512 --blas",
    "-o - --target cuda",
]
CLANG = ["clang", "-fsyntax-only", "-Werror", "-Wno-unused-command-line-argument"]
# TinyCC is by far the quickest, but has no vectors.
COMPILERS = {
    "portable": ["tcc", "-Werror"],
    "avx2": [*CLANG, "--target=x86_64-linux-gnu"],
    "avx512": [*CLANG, "--target=x86_64-linux-gnu"],
    "neon": [*CLANG, "--target=aarch64-linux-gnu"],
    "cortex-m55": ["arm-none-eabi-gcc", "-mcpu=cortex-m55", "-mfloat-abi=hard", "-fsyntax-only", "-Werror"],
    "cuda": ["g++", "-fsyntax-only", "-w", "-D__shared__=static", "-include", ROOT / "tests/cuda/device.hpp", "-xc++"],
}


def seed_cases():
    """The folders of ONNX's small test models."""
    paths = sorted(CASES.glob("*/*/model.onnx"))
    return [path.parent for path in paths if path.stat().st_size < LARGEST and "_expanded" not in path.parent.name]


def with_constants(case):
    """The model with its small inputs after the first as initializers, as exporters write shapes and weights."""
    model = onnx.load(case / "model.onnx")
    taken = {tensor.name for tensor in model.graph.initializer}
    for position, value in enumerate(model.graph.input):
        path = case / f"test_data_set_0/input_{position}.pb"
        is_free = position and value.name not in taken and value.type.HasField("tensor_type")
        if is_free and path.exists() and path.stat().st_size < LARGEST // 8:
            model.graph.initializer.append(onnx.load_tensor(path))
            model.graph.initializer[-1].name = value.name
    return model


def seeds():
    """Yields their bytes."""
    for case in seed_cases():
        yield (case / "model.onnx").read_bytes()
        yield with_constants(case).SerializeToString()
    for sample in samples.doubling_loop, samples.irregular, samples.stateful, samples.containers:
        yield sample().SerializeToString()


def is_accepted(path, flags=None, **keywords):
    """Asserts that the command ends in a refusal or in code that compiles."""
    words = COMMAND_LINES[path.stat().st_size % len(COMMAND_LINES)].split()
    target = words[words.index("--target") + 1]
    with tempfile.TemporaryDirectory() as folder:
        # For a GPU only the kernels, which need no NVRTC.
        source = Path(folder, "model.cu" if target == "cuda" else "model.c")
        result = onnxcc(*(source if word == "-" else word for word in words), path, status=None, timeout=60, **keywords)
        assert result.returncode in (0, 1), f"{path} {words} gave {result.returncode}:\n{result.stderr}"
        if result.returncode:
            assert result.stderr.startswith("onnxcc: "), f"{path} {words}:\n{result.stderr}"
        elif "-o" in words:
            run(
                *COMPILERS[target],
                *(flags or {}).get(target, []),
                "-c",
                source,
                "-o",
                Path(folder) / "model.o",
                timeout=60,
            )
    return not result.returncode
