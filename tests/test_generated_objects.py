"""What the C compilers make of the generated code: no warnings, few dependencies, no writable data, a small stack."""

import re

import numpy as np
import pytest

from tests import samples
from tests.irregular import STRICT
from tests.object_files import PROCESSOR_RECORD, UNHARDENED, deepest_stack, foreign_symbols, writable_sections
from tests.support import compile_model, make_model, node, random, run

COMPILERS = {
    ("gcc", "x86"): ["gcc"],
    ("clang", "x86"): ["clang"],
    ("gcc", "arm"): ["aarch64-linux-gnu-gcc"],
    ("clang", "arm"): ["clang", "--target=aarch64-linux-gnu"],
}
BUILDS = [
    ("auto", "x86", ""),
    ("auto", "x86", "-march=native"),
    ("auto", "x86", "-DONNXCC_FORCE_AVX512"),
    ("auto", "x86", "-DONNXCC_FORCE_AVX2"),
    ("auto", "x86", "-DONNXCC_FORCE_PORTABLE"),
    ("auto", "arm", ""),
    ("auto", "arm", "-DONNXCC_FORCE_NEON"),
    ("portable", "x86", ""),
    ("native", "x86", "-march=native"),
    ("avx2", "x86", ""),
    ("avx512", "x86", ""),
    ("neon", "arm", ""),
]
each_compiler = pytest.mark.parametrize("compiler", ["gcc", "clang"])


@each_compiler
@pytest.mark.parametrize(("target", "processor", "flags"), BUILDS)
def test_object_code(tmp_path, compiler, target, processor, flags):
    source = compile_model(samples.everything(), tmp_path, "--target", target)
    source.with_suffix(".h").unlink()
    command = COMPILERS[compiler, processor]
    run(
        *command, *STRICT, *UNHARDENED, *flags.split(), "-O2", "-fstack-usage", "-S", source, "-o", tmp_path / "model.s"
    )
    run(*command, "-c", "model.s", cwd=tmp_path)
    assembly = (tmp_path / "model.s").read_text()

    asks_processor = (target, processor) == ("auto", "x86") and "FORCE" not in flags
    assert foreign_symbols(tmp_path / "model.o") <= (PROCESSOR_RECORD if asks_processor else set())
    assert not re.search(r"^\tcpuid", assembly, re.MULTILINE)
    assert not writable_sections(tmp_path / "model.o")
    assert deepest_stack(assembly, (tmp_path / "model.su").read_text()) < (2048 if target == "portable" else 16384)
    if target == "portable" or "PORTABLE" in flags:
        assert "%ymm" not in assembly
    if target == "avx2" or "AVX2" in flags:
        assert "%ymm" in assembly
        assert "%zmm" not in assembly
    if (target, processor, flags) == ("auto", "x86", ""):
        assert "%zmm" in assembly
        assert "__cpu_model" in assembly


@each_compiler
def test_the_stack_does_not_grow_with_the_model(tmp_path, compiler):
    """With open dimensions, each of these buffers has an offset that is computed at run time."""
    layers = range(150)
    nodes = [node("MatMul", f"layer{i} weight{i}", f"layer{i + 1}") for i in layers]
    nodes += [node("ReduceMax", f"layer{i}", f"peak{i}", axes=[0]) for i in layers]
    nodes += [node("Concat", [f"peak{i}" for i in layers], "y", axis=2)]
    weights = {f"weight{i}": random(1 + i % 3, 1 + (i + 1) % 3, seed=i) for i in layers}
    source = compile_model(make_model(nodes, {"layer0": ["n", "m", 1]}, ["y"], weights), tmp_path, "--target=portable")
    run(compiler, *STRICT, "-O2", "-fstack-usage", "-S", source, cwd=tmp_path)
    assert deepest_stack((tmp_path / "model.s").read_text(), (tmp_path / "model.su").read_text()) < 2048


EDGE_MODELS = {
    "no input": make_model([node("Neg", "known", "y")], {}, ["y"], {"known": np.float32([1, 2])}),
    "no kernel": make_model([], {"x": ["n"], "unused": ["m"]}, ["x"]),
    "empty": samples.unary("Relu", [0, 3]),
    "scalar": samples.unary("Exp", []),
    "fixed": samples.linear(batch=3),
}


@each_compiler
@pytest.mark.parametrize("name", EDGE_MODELS)
def test_nothing_is_left_unused(tmp_path, compiler, name):
    source = compile_model(EDGE_MODELS[name], tmp_path)
    assert not run(compiler, *STRICT, "-O2", "-c", source, "-o", tmp_path / "model.o").stderr


@each_compiler
@pytest.mark.parametrize("flags", ["-std=c11 -O0", "-std=gnu2x -Os"])
def test_later_standards_and_other_levels(tmp_path, compiler, flags):
    source = compile_model(samples.everything(), tmp_path, "--target", "avx2")
    assert not run(compiler, *STRICT, *flags.split(), "-c", source, "-o", tmp_path / "model.o").stderr


@each_compiler
@pytest.mark.parametrize(("operator", "flag"), [("IsNaN", "-ffast-math"), ("IsInf", "-ffinite-math-only")])
def test_fast_math_is_refused_only_where_it_would_change_answers_in_kind(tmp_path, compiler, operator, flag):
    fragile = compile_model(samples.unary(operator), tmp_path, "--target", "portable", name="fragile")
    assert re.search("error.*-ffast-math", run(compiler, flag, "-fsyntax-only", fragile, status=1).stderr)
    run(compiler, flag, "-fsyntax-only", compile_model(samples.linear(), tmp_path, "--target", "portable"))
