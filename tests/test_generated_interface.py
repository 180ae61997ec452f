"""Programs written against the generated header, from tests/programs/. Each checks itself, and exits with 0."""

import numpy as np
import pytest

from tests import samples
from tests.object_files import PROCESSOR_RECORD, UNHARDENED, foreign_symbols, writable_sections
from tests.support import ROOT, SANITIZER_FLAGS, compile_model, make_model, node, random, run, run_reference

PROGRAMS = ROOT / "tests/programs"
WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def build(program, folder, *arguments, compiler="cc"):
    executable = folder / "program"
    run(compiler, *WARNINGS, f"-I{folder}", PROGRAMS / program, *arguments, "-lm", "-o", executable)
    return executable


def lookup():
    """Reads a table as pairs, and picks some of them."""
    nodes = [node("Reshape", "table pairs", "paired"), node("Gather", "paired indices", "picked")]
    inputs = {"table": ["length"], "indices": (np.int64, ["picks"])}
    return make_model(nodes, inputs, ["picked"], {"pairs": [-1, 2]})


@pytest.mark.parametrize("target", ["auto", "portable"])
def test_statuses(tmp_path, target):
    sources = [
        compile_model(lookup(), tmp_path, "--target", target, "--dim", "picks=1..4", name="lookup"),
        compile_model(samples.doubling_loop(), tmp_path, "--target", target, "--capacity", "5", name="doubling"),
    ]
    run(build("statuses.c", tmp_path, *sources, *SANITIZER_FLAGS))


def test_sizes_and_argument_order(tmp_path):
    nodes = [node("MatMul", "left right", "product"), node("Softmax", "product", "scores")]
    product = make_model(nodes, {"left": ["rows", "inner"], "right": ["inner", "columns"]}, ["scores"])
    unnamed = make_model([], {"a": ["?", "None", 2], "b": ["?", -1, ""]}, ["b"])
    lying = make_model([node("Concat", "x x", "y", axis=1)], {"x": [3, 1]}, {"y": [1, 1]})
    sources = [
        compile_model(model, tmp_path, "--target", "portable", *options, name=name)
        for name, model, options in [
            ("product", product, []),
            ("unnamed", unnamed, []),
            ("lying", lying, []),
            ("bounded", samples.network(), ["--dim", "batch=1..4"]),
        ]
    ]
    run(build("sizes.c", tmp_path, *sources, *SANITIZER_FLAGS))


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_named_arguments_from_cplusplus(tmp_path, compiler):
    nodes = [node("Sub", "income class", "margin"), node("NonZero", "margin", "places")]
    model = make_model(nodes, {"income": ["rows"], "class": ["rows"]}, ["margin", "places"])
    run("cc", "-c", compile_model(model, tmp_path, "--target", "portable"), cwd=tmp_path)
    run(build("named.cpp", tmp_path, tmp_path / "model.o", "-std=c++11", compiler=compiler))


def test_two_models_from_two_threads_on_dirty_misaligned_workspaces(tmp_path, sanitized):
    flags = SANITIZER_FLAGS if sanitized else ["-O2", *UNHARDENED]
    objects, arrays = [], []
    for name, model, feeds in [
        ("network", samples.network(batch=2), {"image": random(2, 3, 14, 14)}),
        ("linear", samples.linear(batch=7), {"x": random(7, 10)}),
    ]:
        run("cc", *flags, "-c", compile_model(model, tmp_path, name=name), cwd=tmp_path)
        objects.append(tmp_path / f"{name}.o")
        arrays += [*feeds.values(), *run_reference(model, feeds)]
    np.concatenate([array.ravel() for array in arrays]).tofile(tmp_path / "values")
    run(build("threads.c", tmp_path, *objects, *flags, "-pthread"), tmp_path / "values")
    if not sanitized:
        assert all(foreign_symbols(built) <= PROCESSOR_RECORD for built in objects)
        assert not any(writable_sections(built) for built in objects)


def test_quantized_inputs_and_outputs_state_their_scale(tmp_path):
    constants = {"shape": [4, 2], "a": np.float32(0.25), "b": np.int8(-3), "c": np.float32(0.1), "d": np.uint8(200)}
    nodes = [
        node("Reshape", "x shape", "moved"),
        node("DequantizeLinear", "moved a b", "real"),
        node("QuantizeLinear", "real c d", "steps"),
        node("Transpose", "steps", "y"),
    ]
    source = compile_model(make_model(nodes, {"x": (np.int8, [8])}, ["y"], constants), tmp_path)
    header = source.with_suffix(".h").read_text()
    for line in "X_SCALE 0.25f", "X_ZERO_POINT (-3)", "Y_SCALE 0.100000001f", "Y_ZERO_POINT (200)":
        assert f"#define MODEL_{line}\n" in header
