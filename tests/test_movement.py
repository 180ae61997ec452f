"""Elements that are not neighbours reach the vectors by shuffles, and never from outside their tensor."""

import numpy as np
import pytest

from tests.kernels import ON_ARM, fired
from tests.support import assert_agrees, compile_model, make_model, node, random
from tests.webassembly import ON_WASM

TRANSPOSITION = "schedule: transposition"
BUILDS = [([], True), (["--cc=clang"], False), (ON_ARM, False), (ON_WASM, False)]
on_every_build = pytest.mark.parametrize(("options", "sanitized"), BUILDS, ids=["host", "clang", "neon", "wasm"])


@on_every_build
def test_transpositions_of_whole_and_partial_blocks(options, sanitized):
    feeds = {
        "whole": random(2, 35, 19),
        "few_rows": random(3, 21, 9),
        "few_columns": random(3, 11, 17),
        "bytes": (random(2, 18, 20) * 50).astype(np.int8),
        "words": np.random.default_rng(0).integers(-(2**31), 2**31, (2, 16, 33), np.int32),
    }
    nodes = [node("Transpose", name, f"{name}_turned", perm=[0, 2, 1]) for name in feeds]
    nodes += [node("Transpose", "whole", "reversed", perm=[2, 0, 1]), node("Sub", "reversed other", "difference")]
    outputs = [f"{name}_turned" for name in feeds] + ["difference"]
    feeds["other"] = random(19, 2, 35)
    model = make_model(nodes, feeds, outputs)
    assert fired(model, "--target=avx512")[TRANSPOSITION] == len(outputs)
    assert_agrees(model, [feeds], *options, sanitized=sanitized)


def test_a_transposition_of_open_extents_may_be_smaller_than_a_block():
    model = make_model([node("Transpose", "x", "y")], {"x": ["rows", "columns"]}, ["y"])
    assert fired(model)[TRANSPOSITION]
    shapes = [(0, 20), (3, 40), (40, 15), (16, 16), (17, 50)]
    assert_agrees(model, [{"x": random(*shape)} for shape in shapes], sanitized=True)


@on_every_build
def test_strides_repeats_and_reversals(tmp_path, options, sanitized):
    constants = {"last": np.array([3]), "twice": np.array([1, 1, 1, 2], np.float32), "times": np.array([1, 1, 2, 3])}
    nodes = [
        node("MaxPool", "x", "pooled", kernel_shape=[3, 3], strides=[2, 2]),
        node("Resize", ["x", "", "twice"], "stretched"),
        node("DepthToSpace", "x", "spread", blocksize=2),
        node("Tile", "x times", "tiled"),
    ]
    for step in 2, 3, 4, -1, -2:
        start, end = (0, 99) if step > 0 else (-1, -99)
        constants |= {f"start{step}": np.array([start]), f"end{step}": np.array([end]), f"by{step}": np.array([step])}
        nodes.append(node("Slice", f"x start{step} end{step} last by{step}", f"every{step}"))
    feeds = {"x": random(1, 4, 5, 77)}
    model = make_model(nodes, feeds, [each.output[0] for each in nodes], constants)
    source = compile_model(model, tmp_path, "--target=avx512").read_text()
    assert "avx512_pick(avx512_load(" in source and "avx512_of(" not in source
    assert_agrees(model, [feeds], *options, sanitized=sanitized)


def test_a_tile_of_an_open_extent_divides_nothing(tmp_path):
    model = make_model([node("Tile", "x times", "y")], {"x": [3, "width"]}, ["y"], {"times": np.array([1, 3])})
    kernels = compile_model(model, tmp_path, "--target=avx512").read_text().split("onnxcc_kernel_0(")[1]
    assert "avx512_store(" in kernels and "avx512_of(" not in kernels
    assert_agrees(model, [{"x": random(3, width)} for width in (0, 1, 16, 37)], sanitized=True)


def test_an_epilogue_in_place_takes_each_element_once():
    nodes = [
        node("MatMul", "x weights", "product"),
        node("Transpose", "z", "turned"),
        node("Add", "product turned", "y"),
    ]
    feeds = {"x": random(37, 96), "z": random(50, 37)}
    model = make_model(nodes, feeds, ["y"], {"weights": random(96, 50)})
    assert fired(model, "--blas")["schedule: BLAS"]
    assert_agrees(model, [feeds], "--blas")
