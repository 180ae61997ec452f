"""The files, options and host code of --target cuda."""

import ctypes
import json
import re

import numpy as np
import pytest

from tests import cuda
from tests.support import ROOT, compile_model, make_model, node, onnxcc, run, save_model

DIGITS = ROOT / "models/digits.onnx"
STRICT = "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Wdouble-promotion", "-Werror"
needs_toolkit = pytest.mark.skipif(not cuda.HAS_TOOLKIT, reason="the CUDA toolkit is absent")


def has_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


def picking_model():
    nodes = [
        node("Gather", "table stream", "picked"),
        node("ReduceSum", "picked", "sum"),
        node("Add", "total sum", "next"),
    ]
    inputs = {"stream": (np.int64, ["device"]), "total": [1]}
    return make_model(nodes, inputs, ["picked", "next"], {"table": np.float32([10, 20, 30, 40])})


@needs_toolkit
def test_declarations_are_those_of_the_toolkit(tmp_path):
    driver = ROOT / "templates/cuda_driver.c.in"
    constants, functions = (re.findall(p, driver.read_text()) for p in (r"ONNXCC_(CU\w+) =", r"X\((cu\w+),"))
    assert len(constants) == 6 and 25 < len(functions) <= 32 and max(map(len, functions)) < 32
    claims = [f"(int)ONNXCC_{name} == (int){name}" for name in constants]
    claims += [f"__builtin_types_compatible_p(onnxcc_type_of_{name}, __typeof__({name}))" for name in functions]
    source = tmp_path / "check.c"
    asserts = "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    source.write_text(f'#include <cuda.h>\n#include "{driver}"\n{asserts}')
    run("gcc", "-fsyntax-only", "-I", cuda.TOOLKIT / "include", source)

    # The newer cuEventElapsedTime needs a driver of CUDA 12.8, and has the same parameters.
    source.write_text("#include <cuda.h>\nMARK " + " ".join(name.removesuffix("_v2") for name in functions))
    current = run("gcc", "-E", "-P", "-I", cuda.TOOLKIT / "include", source).stdout.partition("MARK ")[2].split()
    assert set(current) ^ set(functions) <= {"cuEventElapsedTime", "cuEventElapsedTime_v2"}
    exported = run("nm", "-D", "--format=just-symbols", cuda.TOOLKIT / "lib64/stubs/libcuda.so").stdout.split()
    assert set(functions) <= set(exported)


@needs_toolkit
def test_calls_with_buffers_on_the_host_and_on_the_device(tmp_path):
    settings = cuda.environment(sanitize=True)
    source = compile_model(picking_model(), tmp_path, "--target=cuda", "--state=total=next", env=settings)
    program = tmp_path / "calls"
    folders = "-I", tmp_path, "-isystem", cuda.TOOLKIT / "include"
    files = ROOT / "tests/programs/cuda_calls.c", source, cuda.libraries() / "libcuda.so.1"
    run("gcc", *STRICT, "-fsanitize=address,undefined", *folders, *files, "-ldl", "-lm", "-o", program)
    run(program, env=settings)


@needs_toolkit
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_host_code_is_strict_c_without_writable_data(tmp_path, compiler):
    options = "--target=cuda", "--weights=file", "--gpu-code=sm_80,sm_90"
    source = compile_model(DIGITS, tmp_path, *options)
    assert len(re.findall(r'"\\177ELF', source.read_text())) == 2
    run(compiler, *STRICT, "-O1", "-I", tmp_path, "-c", source, "-o", tmp_path / "model.o")
    assert not re.findall(r" [bBdD] .*", run("nm", tmp_path / "model.o").stdout)
    run(compiler, "-fsyntax-only", "-xc++", tmp_path / "model.h")


@needs_toolkit
def test_kernels_alone_assemble_whatever_the_names(tmp_path):
    model = make_model([node("Relu", ["größe\\"], "y", name="*/ é\n\\")], {"größe\\": ["n"]}, ["y"])
    path, ptx, source = save_model(model, tmp_path), tmp_path / "net.ptx", tmp_path / "net.cu"
    onnxcc(path, "--target=cuda", "--gpu-architecture=sm_86", "-o", ptx)
    assert ".target sm_86" in ptx.read_text() and "onnxcc_launch(call, 0," in ptx.read_text()
    run(cuda.PTXAS, "-arch=sm_86", ptx, "-o", tmp_path / "net.cubin")
    onnxcc(path, "--target=cuda", "-o", source)
    assert " net_kernel_0(" in source.read_text() and not (tmp_path / "net.h").exists()
    assert "sm_999" in onnxcc(path, "--target=cuda", "--gpu-code=sm_999", "-o", "-", status=1).stderr


@needs_toolkit
@pytest.mark.skipif(has_driver(), reason="this machine has a driver")
def test_a_missing_driver_is_named(tmp_path):
    path = save_model(make_model([node("Relu", "x", "y")], {"x": [4]}, ["y"]), tmp_path)
    result = onnxcc("verify", path, "--target=cuda", "--reference=builtin", "--cflags=-O0", status=3)
    assert "is NVIDIA's driver installed?" in result.stderr


@needs_toolkit
def test_bench_times_each_kernel():
    options = "--target=cuda", "--seconds=0.05", "--cflags=-O0", "--json"
    kernels = json.loads(onnxcc("bench", DIGITS, *options, env=cuda.environment(nvrtc=False)).stdout)["kernels"]
    products = [kernel for kernel in kernels if kernel["kind"] == "product"]
    assert len(products) == 3 and all(kernel["steps"] > 0 and kernel["share"] > 0 for kernel in products)


def test_strings_are_refused_by_node(tmp_path):
    nodes = [node("Cast", "x", "text", to=8, name="spell"), node("Cast", "text", "y", to=1, name="read")]
    path = save_model(make_model(nodes, {"x": [4]}, ["y"]), tmp_path)
    message = onnxcc(path, "--target=cuda", "-o", tmp_path / "model.cu", status=1).stderr
    assert 'Cast "spell"' in message and 'Cast "read"' in message


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["-o", "model.ptx"], "needs --target cuda"),
        (["-o", "model.c", "--gpu-code=sm_80"], "needs --target cuda"),
        (["-o", "model.c", "--target=cuda", "--gpu-code=sm_80,"], "such as sm_80"),
        (["-o", "model.c", "--target=cuda", "--gpu-architecture=80"], "such as sm_80"),
        (["-o", "model.cu", "--target=cuda", "--gpu-code=sm_80"], "ends in .c"),
        (["-o", "model.c", "--target=cuda", "--self-test"], "does not go with"),
    ],
)
def test_wrong_usage(tmp_path, options, complaint):
    assert complaint in onnxcc(DIGITS, *options, status=2, cwd=tmp_path).stderr
