"""The passes and schedules give ONNX Runtime's answers, on every instruction set and at every strip height."""

import re

import numpy as np
import pytest

from tests.fuzz import layers
from tests.fuzz.builder import Builder
from tests.kernels import ON_ARM, answer
from tests.support import assert_agrees, compile_model, make_model, node, onnxcc, random, run_reference, save_model
from tests.webassembly import ON_WASM


def mobile_block(size, stride, batch=1):
    builder = Builder(size + stride)
    return builder.model(
        layers.inverted_residual(builder, builder.input([batch, 16, 13, 27]), size, stride)
    ), builder.feeds()[0]


@pytest.mark.parametrize(
    ("size", "stride", "batch", "target"), [(3, 1, 1, "native"), (3, 2, 2, "portable"), (5, 1, 2, "portable")]
)
def test_expand_depthwise_and_project_are_one_group_with_the_same_bits_at_every_height(
    tmp_path, size, stride, batch, target
):
    model, feeds = mobile_block(size, stride, batch)
    dump = onnxcc(save_model(model, tmp_path), "-o", "-", f"--target={target}", "--dump-after=group").stderr
    groups = [re.findall(r" group (t\d+) ", line) for line in dump.splitlines() if "add over" in line]
    assert len(groups) == 3 and groups[0] and groups[0] == groups[1] == groups[2]

    (expected,) = run_reference(model, feeds)
    answers = [
        answer(
            compile_model(model, tmp_path, f"--target={target}", f"--strip-rows={rows}", name=f"rows{rows}"),
            feeds,
            expected,
        )
        for rows in range(1, expected.shape[2] + 1)
    ]
    assert np.abs(answers[0] - expected).max() <= 1e-4 * np.abs(expected).max()
    assert len({each.tobytes() for each in answers}) == 1


def test_neon_runs_the_same_schedules(tmp_path):
    builder = Builder(0)
    x = layers.inverted_residual(builder, layers.convolve(builder, builder.input([1, 3, 20, 23]), 10, [3, 3]), 3, 1)
    model = builder.model(builder.apply("Softmax", builder.apply("MaxPool", x, kernel_shape=[3, 3]), axis=1))
    assert "neon_multiply_add(" in compile_model(model, tmp_path).read_text()
    assert "neon: agrees" in assert_agrees(model, builder.feeds(), *ON_ARM)


@pytest.mark.parametrize("options", [[], ON_ARM, ON_WASM], ids=["host", "neon", "wasm"])
def test_int8_convolution_is_exact_on_the_float_tiles(tmp_path, options):
    draw = np.random.default_rng(0)
    constants = {
        "w": draw.integers(-128, 128, (40, 9, 3, 3), dtype=np.int8),
        "x_zero": np.int8(-7),
        "w_zero": np.int8(3),
    }
    x = draw.integers(-128, 128, (1, 9, 11, 14), dtype=np.int8)
    model = make_model([node("ConvInteger", "x w x_zero w_zero", "y", pads=[1, 1, 1, 1])], {"x": x}, ["y"], constants)
    source = compile_model(model, tmp_path).read_text()
    assert all(f"{variant}_int_multiply(" in source for variant in ("avx512", "avx2", "neon"))
    assert_agrees(model, [{"x": x}], *options)


def test_nan_and_infinity_pass_through_vector_code():
    x = random(1, 20, 9, 9)
    x[0, 3, 2, 2], x[0, 19, 6, 6], x[0, 7, 4, 4] = np.nan, np.inf, -np.inf
    y = random(1, 20, 9, 9, seed=1)
    y[0, 5, 5, 5] = np.nan
    nodes = [
        node("Relu", "x", "a"),
        node("Max", "x y", "b"),
        node("Min", "x y", "c"),
        node("ReduceMax", "x", "d", axes=[2, 3]),
    ]
    expected = [np.maximum(x, 0), np.maximum(x, y), np.minimum(x, y), x.max((2, 3), keepdims=True)]
    assert_agrees(make_model(nodes, {"x": x, "y": y}, list("abcd")), [{"x": x, "y": y}], expected_list=[expected])


def test_the_graph_can_be_dumped_after_each_pass(tmp_path):
    path = save_model(mobile_block(3, 1)[0], tmp_path)
    passes = re.findall(r"^== after (\w+)$", onnxcc(path, "-o", "-", "--dump-after=all").stderr, re.MULTILINE)
    assert passes[0] == "import" and passes[-2:] == ["plan", "counts"]
    assert ", ".join(passes) in onnxcc(path, "-o", "-", "--dump-after=nothing", status=2).stderr


def test_a_late_block_of_an_open_batch_is_a_group_too(tmp_path):
    builder = Builder(0, 2)
    x = layers.inverted_residual(builder, builder.input([1, 160, 7, 7], [3, 160, 7, 7]), 3, 1)
    dump = onnxcc("info", save_model(builder.model(x), tmp_path), "--dump-after=group").stderr
    groups = [re.findall(r" group (t\d+) ", line) for line in dump.splitlines() if "add over" in line]
    assert len(groups) == 3 and groups[0] and groups[0] == groups[1] == groups[2]
    assert_agrees(builder.model(x), builder.feeds(), "--target=native")
