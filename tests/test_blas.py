"""--blas hands large products to cblas_sgemm, and changes no answer."""

import json

import numpy as np
import pytest

from tests.irregular import STRICT
from tests.kernels import ON_ARM, fired
from tests.object_files import UNHARDENED, foreign_symbols
from tests.support import ROOT, assert_agrees, compile_model, make_model, node, onnxcc, random, refusal, run, save_model
from tests.test_narrow_weights import products

BLAS = "--blas", "--target=portable"
UNFOLDED = "schedule: a factor unfolded for the BLAS"


def feeds_for(inputs, **sizes):
    return {name: random(*(sizes.get(extent, extent) for extent in shape)) for name, shape in inputs.items()}


def dense():
    return make_model([node("MatMul", "x w", "y")], {"x": [16, 40]}, ["y"], {"w": random(40, 33)})


def test_matrices_are_used_in_place():
    inputs = {"x": ["n", "k"], "v": ["k", "m"], "t": [40, "n"], "q": [2, 3, "n", 24], "r": [2, 1, "m", 24]}
    nodes = [
        node("MatMul", "x v", "variable"),
        node("Gemm", "t w bias", "sums", transA=1, transB=1, alpha=0.5, beta=2.0),
        node("Relu", "sums", "transposed"),
        node("Transpose", "r", "keys", perm=[0, 1, 3, 2]),
        node("MatMul", "q keys", "batched"),
        node("MatMul", "q u", "shared"),
    ]
    weights = {"w": random(33, 40), "bias": random(33), "u": random(24, 19)}
    model = make_model(nodes, inputs, ["variable", "transposed", "batched", "shared"], weights)
    counts = fired(model, *BLAS)
    assert (counts["schedule: BLAS"], counts[UNFOLDED]) == (4, 0)
    sizes = [(37, 50, 21), (1, 1, 1), (5, 0, 3), (1, 7, 9), (0, 4, 4)]
    assert_agrees(model, [feeds_for(inputs, n=n, k=k, m=m) for n, k, m in sizes], *BLAS, sanitized=True)


def network(shape):
    nodes = [
        node("Conv", "x first bias", "a", pads=[1] * 4),
        node("Relu", "a", "b"),
        node("Conv", "b grouped", "c", group=2, strides=[2, 1], dilations=[1, 2], pads=[1, 2, 1, 2]),
        node("Conv", "c pointwise", "d"),
        node("Conv", "d depthwise", "e", group=130, pads=[1] * 4),
        node("Conv", "e deep", "f", pads=[1] * 4),
        node("Add", "f c", "y"),
    ]
    shapes = {"first": [16, 3, 3, 3], "bias": [16], "grouped": [24, 8, 3, 3], "pointwise": [130, 24, 1, 1]}
    shapes |= {"depthwise": [130, 1, 3, 3], "deep": [24, 130, 3, 3]}
    return make_model(nodes, {"x": shape}, ["y"], {name: random(*shape) for name, shape in shapes.items()})


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        (["n", 3, "h", "w"], ["--target=portable"]),
        ([2, 3, 23, 29], ["--target=portable", "--max-ram=2M"]),
        ([2, 3, 23, 29], ["--target=native", "--threads=2"]),
    ],
)
def test_convolutions(shape, options):
    model = network(shape)
    assert fired(model, "--blas", *options)["schedule: BLAS"] == 4
    sizes = [(2, 23, 29), (1, 2, 300), (30, 3, 3)][: 3 if "n" in shape else 1]
    feeds = [feeds_for({"x": shape}, n=n, h=h, w=w) for n, h, w in sizes]
    assert_agrees(model, feeds, "--blas", *options, "--cflags=-O1", sanitized="n" in shape)


def test_the_unfolded_buffer_is_bounded(tmp_path):
    def workspace(size, kernel):
        weights = {"w": random(16, 16, kernel, kernel)}
        model = make_model([node("Conv", "x w", "y")], {"x": [3, 16, size, size]}, ["y"], weights)
        return json.loads(onnxcc("info", save_model(model, tmp_path), "--json", "--blas").stdout)["workspace"]

    # The result is computed with its channels last, and then copied.
    assert workspace(1000, 1) - 3 * 16 * 1000**2 * 4 < 128
    assert 128 < workspace(1001, 2) - 3 * 16 * 1000**2 * 4 <= 1 << 20


def test_quantized_weights_are_widened_a_block_at_a_time():
    nodes = products("rows")
    assert fired(nodes.model(), "--blas")[UNFOLDED]
    nodes.check([{"x": random(count, 72)} for count in (1, 17)], "--blas", "--target=native", "--cflags=-O0")


def test_nan_and_infinity_keep_their_places():
    x, w = random(16, 40), random(40, 33)
    x[1, 2], x[3, 4], x[5], x[7, :2] = np.nan, np.inf, 0, (np.inf, -np.inf)
    w[2], w[4, 6], w[9, 10] = 0, 0, np.inf
    model = make_model([node("MatMul", "x w", "y")], {"x": x, "w": w}, ["y"])
    assert fired(model, *BLAS)["schedule: BLAS"] == 1
    assert_agrees(model, [{"x": x, "w": w}], *BLAS, "--cflags=-O0")


def test_steps_past_an_int(tmp_path):
    run("cc", "-I", ROOT, ROOT / "tests/programs/blas.c", "-o", tmp_path / "far", "-lopenblas")
    run(tmp_path / "far")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_file_needs_one_symbol_and_no_header(tmp_path, compiler):
    source = compile_model(network(["n", 3, 8, "w"]), tmp_path, *BLAS, "--runtime=link")
    run(compiler, *STRICT, *UNHARDENED, "-O1", "-c", source, "-o", tmp_path / "model.o")
    assert foreign_symbols(tmp_path / "model.o") == {"cblas_sgemm"}
    assert "cblas" not in run(compiler, "-M", source).stdout
    assert "cblas" not in onnxcc("--print-runtime").stdout


def test_small_products_and_single_rows_stay():
    for rows, columns in (4, 8), (1, 2000):
        model = make_model([node("MatMul", "x w", "y")], {"x": [rows, 40]}, ["y"], {"w": random(40, columns)})
        assert not fired(model, *BLAS)["schedule: BLAS"]


def test_bench_links_the_library(tmp_path):
    report = onnxcc("bench", save_model(dense(), tmp_path), *BLAS, "--seconds=0.01", "--json").stdout
    assert "product" in report


def test_a_shared_library_links_it_and_a_module_cannot(tmp_path):
    model = save_model(dense(), tmp_path)
    onnxcc(model, *BLAS, "-o", tmp_path / "model.so")
    assert "libopenblas" in run("readelf", "--dynamic", tmp_path / "model.so").stdout
    assert "--blas does not go with" in onnxcc(model, *BLAS, "-o", tmp_path / "model.wasm", status=2).stderr


def test_a_missing_library_is_named(tmp_path):
    result = onnxcc("verify", save_model(dense(), tmp_path), "--blas", "--target=neon", *ON_ARM, status=3)
    assert "libopenblas-dev" in result.stderr


@pytest.mark.parametrize("target", ["cuda", "wasm", "cortex-m4", "cortex-m55"])
def test_targets_without_such_a_library(target):
    assert "--blas does not go with" in refusal(dense(), "--blas", f"--target={target}", status=2)
