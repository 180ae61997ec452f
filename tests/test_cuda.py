"""Each schedule of a GPU, run by the stand-in under AddressSanitizer, agrees with ONNX Runtime. Its PTX assembles."""

import re
from collections import Counter

import numpy as np
import pytest

from tests.cuda import PTXAS
from tests.cuda.support import needs_toolkit, stand_in
from tests.fuzz.graphs import check_graphs, random_graph
from tests.kernels import fired
from tests.support import assert_agrees, make_graph, make_model, node, onnxcc, random, run, save_model
from tests.test_trees import feeds as forest_feeds
from tests.test_trees import grown, regressor

pytestmark = needs_toolkit

CUDA = "--target=cuda"
TILES, WARP_ROWS = "schedule: tiles in shared memory", "schedule: a warp for each row"
GROUP, SPLIT = "schedule: a group in each warp", "rewrite: split a reduction"


def case(nodes, feeds, constants=None, shapes=None, opset=17):
    """A model whose outputs are the tensors that no node reads, and a list of feeds."""
    feeds = feeds if isinstance(feeds, list) else [feeds]
    read = {name for each in nodes for name in each.input}
    outputs = [name for each in nodes for name in each.output if name not in read]
    return make_model(nodes, feeds[0] | (shapes or {}), outputs, constants, opset), feeds


def elementwise():
    nodes = [node("Add", "x b", "sum"), node("Erf", "sum", "erf"), node("Transpose", "erf", "y", perm=[2, 0, 1])]
    return case([*nodes, node("Tanh", "x", "z")], {"x": random(3, 37, 11)}, {"b": random(11)})


def rows():
    nodes = [node("LayerNormalization", "x g b", "normal"), node("Softmax", "normal", "y")]
    nodes += [node("ReduceMax", "x", "most", axes=[1]), node("ArgMax", "x", "place", axis=1)]
    return case(nodes, {"x": random(7, 203)}, {"g": random(203), "b": random(203, seed=1)})


def product():
    nodes = [node("Gemm", "x w b", "sums"), node("Relu", "sums", "y")]
    return case(nodes, {"x": random(67, 45)}, {"w": random(45, 83), "b": random(83)})


def convolution():
    nodes = [node("Conv", "x w b", "sums", pads=[1] * 4), node("Relu", "sums", "active")]
    nodes += [node("Conv", "active v", "strided", strides=[2, 2]), node("MaxPool", "strided", "y", kernel_shape=[2, 2])]
    constants = {"w": random(19, 5, 3, 3), "b": random(19), "v": random(24, 19, 1, 1)}
    return case(nodes, {"x": random(2, 5, 13, 11)}, constants)


def split_product():
    return case([node("Gemm", "x w b", "y")], {"x": random(1, 2048)}, {"w": random(2048, 40), "b": random(40)})


def depthwise():
    nodes = [node("Conv", "x w", "sums", group=12, pads=[1] * 4, strides=[2, 1]), node("HardSwish", "sums", "y")]
    return case(nodes, {"x": random(1, 12, 15, 9)}, {"w": random(12, 1, 3, 3)})


def attention():
    nodes = [node("Transpose", "k", "keys", perm=[0, 1, 3, 2]), node("MatMul", "q keys", "scores")]
    nodes += [node("Softmax", "scores", "weights"), node("MatMul", "weights v", "y")]
    return case(nodes, {name: random(2, 3, 37, 16, seed=seed) for seed, name in enumerate("qkv")})


def forest():
    return regressor(grown(21, 40, targets=3), 3), forest_feeds()


def int8():
    constants = {"w": (random(10, 8, 3, 3) * 30).astype(np.int8), "scale": np.float32(1 / 64), "wide": np.float32(0.5)}
    constants |= {"zero": np.uint8(120), "none": np.int8(0), "m": (random(9, 12) * 30).astype(np.int8)}
    nodes = [node("QLinearConv", "x scale zero w scale none wide zero", "bytes", pads=[1] * 4)]
    nodes += [node("MatMulInteger", "x m zero", "y")]
    return case(nodes, {"x": (random(1, 8, 7, 9) * 25 + 120).astype(np.uint8)}, constants)


def float16():
    nodes = [node("MatMul", "x w", "sums"), node("Sigmoid", "sums", "y")]
    return case(nodes, {"x": random(20, 33, dtype=np.float16)}, {"w": random(33, 18, dtype=np.float16)})


def open_dimensions():
    nodes = [node("MatMul", "x w", "sums"), node("Softmax", "sums", "y"), node("ReduceSum", "sums one", "total")]
    feeds = [{"x": random(*sizes, 24)} for sizes in ((1, 1), (3, 50), (0, 4), (2, 7), (2, 7))]
    return case(nodes, feeds, {"w": random(24, 20), "one": [1]}, {"x": ["batch", "length", 24]})


def control_flow():
    flag, count, state = np.array(True), np.array(0), random(3, 5)
    sides = {"then_branch": "Sin", "else_branch": "Neg"}
    branches = {side: make_graph([node(kind, "last", "r")], {}, {"r": state}) for side, kind in sides.items()}
    step = [node("MatMul", "s w", "sums"), node("Tanh", "sums", "next"), node("Identity", "going", "again")]
    body = make_graph(step, {"i": count, "going": flag, "s": state}, {"again": flag, "next": state})
    nodes = [node("Loop", ["count", "", "x"], "last", body=body), node("If", "flag", "y", **branches)]
    feeds = [{"x": state, "count": np.array(steps), "flag": np.array(steps > 2)} for steps in (0, 3, 2)]
    return case(nodes, feeds, {"w": random(5, 5)})


# What each model is there to reach.
SCHEDULES = {
    elementwise: None,
    rows: GROUP,
    product: TILES,
    convolution: TILES,
    split_product: SPLIT,
    depthwise: None,
    attention: GROUP,
    forest: None,
    int8: None,
    float16: TILES,
    open_dimensions: TILES,
    control_flow: None,
}


def assert_assembles(model, folder, without_spills):
    onnxcc(save_model(model, folder), CUDA, "-o", folder / "model.ptx")
    report = run(PTXAS, "-arch=sm_80", "-v", folder / "model.ptx", "-o", folder / "model.cubin").stderr
    spills = re.findall(r"(\d+) bytes (?:spill|stack frame)", report)
    assert spills and not (without_spills and any(map(int, spills))), report


@pytest.mark.parametrize("make", SCHEDULES, ids=lambda make: make.__name__)
def test_each_schedule(make, tmp_path):
    model, feeds = make()
    assert not SCHEDULES[make] or fired(model, CUDA)[SCHEDULES[make]]
    assert_assembles(model, tmp_path, without_spills=make is not control_flow)  # A sine has a table on the stack.
    with stand_in(tmp_path, sanitize=True, nvrtc=False, optimize=False):
        assert_agrees(model, feeds, CUDA, "--cflags=-O0")


def test_the_compiler_and_the_host_code_under_sanitizers(tmp_path):
    with stand_in(tmp_path, optimize=False):
        assert_agrees(*open_dimensions(), CUDA, sanitized=True)


def test_random_graphs(tmp_path):
    on_the_host = ["operators: text", "operators: sequence"]
    steps = {seed: Counter() for seed in range(10)}
    for seed, counts in steps.items():
        random_graph(seed, counts)
    with stand_in(tmp_path, sanitize=True, optimize=False):
        check_graphs([seed for seed, counts in steps.items() if not counts.keys() & on_the_host], [CUDA])


def test_a_large_product_loads_once_for_16_multiply_adds(tmp_path):
    size = 512
    model, feeds = case([node("MatMul", "x w", "y")], {"x": random(size, size), "w": random(size, size, seed=1)})
    assert_assembles(model, tmp_path, without_spills=True)
    np.save(tmp_path / "x.npy", feeds[0]["x"])
    np.save(tmp_path / "w.npy", feeds[0]["w"])
    with stand_in(tmp_path, count_loads=True, nvrtc=False):
        report = onnxcc("verify", tmp_path / "model.onnx", CUDA, "--data", tmp_path, "--cflags=-O0").stderr
    # A load of a vector counts once for each element.
    elements = sum(int(size) // 4 for size in re.findall(r"global loads of (\d+) bytes", report))
    assert 2 * size**2 <= elements <= size**3 / 16
