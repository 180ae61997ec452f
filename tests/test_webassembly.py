"""The wasm target and -o model.wasm, in Node."""

import json

import numpy as np
import pytest

from tests import samples
from tests.fuzz.graphs import batch_settings, check_graphs
from tests.irregular import STRICT
from tests.support import assert_agrees, compile_model, make_model, node, onnxcc, random, run, run_reference, save_model
from tests.webassembly import ON_WASM, manual_script


def in_node(script, folder):
    (folder / "main.mjs").write_text(f"import fs from 'node:fs';\n{script}")
    return json.loads(run("node", "main.mjs", cwd=folder).stdout)


@pytest.mark.parametrize("options", [[], ["--target=portable"]], ids=["vectors", "portable"])
def test_the_manuals_script_runs_a_module_that_imports_nothing(tmp_path, options):
    # So many rows make the memory grow.
    model, image = samples.network(), random(70, 3, 14, 14)
    onnxcc(save_model(model, tmp_path), "-o", tmp_path / "model.wasm", *options, sanitized=True)
    script = manual_script(image, "fs.readFileSync('model.wasm')")
    scores, names = in_node(f"{script}console.log(JSON.stringify([[...result], Object.keys(model)]))", tmp_path)
    expected = run_reference(model, {"image": image})[0]
    np.testing.assert_allclose(np.reshape(scores, expected.shape), expected, rtol=1e-4, atol=1e-6)
    assert {name for name in names if not name.startswith("model_")} == {"memory", "malloc", "free"}
    assert "int model_run(" in (tmp_path / "model.h").read_text()
    assert (b"simd128" in (tmp_path / "model.wasm").read_bytes()) == (not options)


def test_the_c_builds_without_a_warning_and_agrees():
    feeds = [{"image": random(batch, 3, 14, 14)} for batch in (1, 5)]
    assert "wasm: agrees" in assert_agrees(samples.network(), feeds, *ON_WASM, "--cflags", " ".join(["-O1", *STRICT]))


def test_random_graphs_agree():
    assert check_graphs(batch_settings(1)[0], ON_WASM)["schedule: naive"] > 0


def test_requantization_rounds_once():
    """Each product is a hair from a tie, and would be one if it were first rounded to a float."""
    x = np.arange(256, dtype=np.uint8).reshape(-1, 1)
    scales = np.float32([(whole + 0.5) / factor for whole in range(8) for factor in range(21, 253, 6)])
    exact, rounded_twice = np.rint(x * scales.astype(np.float64)), np.rint(x * scales)
    assert (exact != rounded_twice).sum() > 100
    constants = {"one": np.float32(1), "zero": np.uint8(0), "w": np.ones((1, len(scales)), np.int8)}
    constants |= {"scales": scales, "zeros": np.zeros(len(scales), np.int8)}
    product = node("QLinearMatMul", "x one zero w scales zeros one zero", "y")
    model = make_model([product], {"x": x}, ["y"], constants)
    assert_agrees(model, [{"x": x}], *ON_WASM, expected_list=[[exact.astype(np.uint8)]])


def test_products_use_the_vector_instructions(tmp_path):
    constants = {"w": np.int8(random(64, 32) * 30), "v": random(32, 32)}
    nodes = [node("MatMulInteger", "x w", "sums"), node("MatMul", "z v", "y")]
    model = make_model(nodes, {"x": (np.uint8, [8, 64]), "z": [8, 32]}, ["sums", "y"], constants)
    source = compile_model(model, tmp_path, *ON_WASM)
    assembly = run("clang", "--target=wasm32-wasi", "-msimd128", "-O2", "-S", source, "-o", "-").stdout
    assert all(name in assembly for name in ("i32x4.dot_i16x8_s", "f32x4.mul", "v128.load32_splat"))


def test_bench_times_each_kernel(tmp_path):
    path = save_model(samples.linear(batch=500), tmp_path)
    report = json.loads(onnxcc("bench", path, *ON_WASM, "--json", "--seconds=0.05").stdout)
    (product,) = report["kernels"]
    assert product["steps"] == 500 * 10 * 5 and 0 < product["share"] <= 1 and report["seconds"]["p0"] > 0
