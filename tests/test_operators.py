"""Operators against ONNX Runtime, where the onnx package's own cases leave gaps."""

import itertools

import numpy as np
import pytest

from tests.bundle import Bundle
from tests.support import random, run_reference

LEAST, MOST = -(2**63), 2**63 - 1


def images(*sizes, channels=4):
    return [{"x": random(batch, channels, height, width)} for batch, height, width in sizes]


OPEN_IMAGE = {"x": ["batch", 4, "height", "width"]}
FIXED_AND_OPEN = pytest.mark.parametrize(
    ("feeds", "shapes"),
    [(images((2, 9, 12)), None), (images((1, 7, 8), (2, 10, 9), (1, 12, 13)), OPEN_IMAGE)],
    ids=["fixed", "open"],
)


@FIXED_AND_OPEN
def test_convolutions(feeds, shapes):
    bundle = Bundle()
    bundle.add("Conv", "x", random(6, 2, 3, 2), random(6), group=2, dilations=[2, 3], pads=[1, 0, 2, 3])
    bundle.add("Conv", "x", random(8, 1, 2, 3), random(8), group=4, strides=[3, 2])
    bundle.add("Conv", "x", random(4, 1, 3, 3), group=4, strides=[2, 2], auto_pad="SAME_UPPER")
    bundle.add("Conv", "x", random(3, 4, 4, 1), random(3), strides=[3, 2], auto_pad="SAME_LOWER")
    bundle.check(*feeds, shapes=shapes)


@FIXED_AND_OPEN
def test_pooling_of_negative_values_with_padding_and_ceil_mode(feeds, shapes):
    bundle = Bundle(19)
    windows = [
        {"kernel_shape": [3, 2], "strides": [3, 2], "pads": [1, 1, 2, 1], "ceil_mode": 1},
        {"kernel_shape": [2, 3], "strides": [2, 3], "dilations": [2, 1], "ceil_mode": 1},
        {"kernel_shape": [3, 2], "strides": [2, 2], "auto_pad": "SAME_UPPER"},
        {"kernel_shape": [2, 3], "strides": [1, 2], "auto_pad": "SAME_LOWER"},
    ]
    for i, window in enumerate(windows):
        bundle.add("MaxPool", "x", results=2, storage_order=i % 2, **window)
        bundle.add("AveragePool", "x", **window)
        bundle.add("AveragePool", "x", count_include_pad=1, **window)
    bundle.check(*({"x": -abs(feed["x"])} for feed in feeds), shapes=shapes, options=["--target", "portable"])


def test_products_with_every_kind_of_bias():
    bundle = Bundle()
    for bias in random(5), random(3, 1), random(1, 5), random(3, 5), random():
        bundle.add("Gemm", "x", random(5, 7), bias, transB=1, alpha=0.5, beta=-2.0)
    bundle.add("Gemm", random(7, 2), "x", transA=1, transB=1)
    bundle.add("MatMul", random(2, 1, 4, 3), "x")
    bundle.add("MatMul", "x", random(7))
    bundle.add("MatMul", random(3), "x")
    bundle.check({"x": random(3, 7)})


def test_formulas_do_not_overflow():
    bundle = Bundle()
    for operator in "Softmax", "LogSoftmax", "Softplus", "Sigmoid", "Tanh", "Elu":
        bundle.add(operator, "x")
    bundle.add("ReduceLogSumExp", "x", axes=[1])
    bundle.add("Softmax", "masked")
    bundle.add("LayerNormalization", "offset", random(8), random(8))
    masked = np.float32([[1, -np.inf, 2], [-np.inf] * 3])
    bundle.check({"x": np.float32([[378, 100, 377], [-100, -378, 3]]), "masked": masked, "offset": random(2, 8) + 100})


def test_slices_with_extreme_bounds_on_an_open_axis():
    bundle = Bundle()
    forward = [(0, MOST, 1), (LEAST, 2, 1), (-3, -1, 1), (1, MOST, 2), (2, 1, 1), (0, MOST, MOST)]
    backward = [(-1, LEAST, -1), (MOST, LEAST + 1, -2), (3, 0, -1), (-2, -4, -1), (-1, LEAST, LEAST + 1)]
    for start, end, step in forward + backward:
        bundle.add("Slice", "x", [start], [end], [0], [step])
    bundle.check(*({"x": random(n, 2)} for n in (0, 1, 2, 7)), shapes={"x": ["n", 2]}, sanitized=True)


def test_bounds_and_shapes_that_come_at_run_time():
    bundle = Bundle()
    bundle.add("Slice", "x", "start", "end", [1], "step")
    bundle.add("Reshape", "x", "shape")
    bundle.add("Pad", "x", "pads")
    bundle.add("Split", "x", "sizes", axis=1, results=2)
    names = "start", "end", "step", "shape", "pads", "sizes"
    rows = [
        ([1], [MOST], [2], [0, -1], [0, 1, 2, 0], [1, 5]),
        ([-1], [LEAST], [-1], [-1, 3], [-1, 2, 1, -3], [6, 0]),
        ([4], [2], [1], [24, 1], [0, 0, 0, 0], [3, 3]),
    ]
    feeds = [{"x": random(4, 6)} | dict(zip(names, map(np.int64, row), strict=True)) for row in rows]
    bundle.check(*feeds, options=["--capacity", "8"], sanitized=True)


def test_shape_arithmetic_with_open_dimensions():
    bundle = Bundle()
    shape = bundle.add("Shape", "x")
    batch = bundle.add("Unsqueeze", bundle.add("Gather", shape, 0), [0])
    bundle.add("Reshape", "x", bundle.add("Concat", batch, [-1], axis=0))
    bundle.add("Reshape", "x", [0, -1, 2])
    bundle.add("Expand", random(1, 1), bundle.add("Slice", shape, [2], [MOST]))
    bundle.add("Tile", "x", [2, 1, 1, 3])
    bundle.add("Range", bundle.add("Size", "x"), 0, -7)
    bundle.add("ConstantOfShape", bundle.add("Div", shape, [1, 2, 2, 2]))
    bundle.check(*images((1, 3, 2), (3, 2, 5)), shapes=OPEN_IMAGE)


def test_padding_modes():
    bundle = Bundle(19)
    for mode, pads in itertools.product(["constant", "reflect", "edge", "wrap"], [[2, 0, 1, 2], [0, -1, 1, 2]]):
        bundle.add("Pad", "x", pads, "", mode=mode)
    bundle.add("Pad", "x", [1, 2], np.float32(7), [-1])
    bundle.check({"x": random(3, 5)}, {"x": random(6, 4)}, shapes={"x": ["rows", "columns"]}, sanitized=True)


def test_an_open_dimension_may_be_one_and_stretch():
    bundle = Bundle()
    bundle.add("Mul", bundle.add("Add", "x", "y"), "x")
    bundle.add("Sub", "z", random(3, 1))
    feeds = [
        {"x": random(a, 2), "y": random(b, 2, seed=1), "z": random(c, 2)}
        for a, b, c in [(4, 4, 3), (1, 4, 1), (4, 1, 3), (1, 0, 1), (1, 1, 1)]
    ]
    bundle.check(*feeds, shapes={"x": ["a", 2], "y": ["b", 2], "z": ["c", 2]}, sanitized=True)


def test_scalars_and_empty_tensors():
    bundle = Bundle()
    bundle.add("Gather", bundle.add("Gather", "x", "i"), -1)
    bundle.add("Concat", "empty", "x", "empty", axis=0)
    bundle.add("ReduceSum", "empty", [0], keepdims=0)
    bundle.add("MatMul", bundle.add("Transpose", "empty"), "empty")
    bundle.add("NonZero", "empty")
    bundle.add("Softmax", "empty")
    bundle.check({"x": random(2, 3), "i": np.array(-2), "empty": random(0, 3)}, sanitized=True)


def test_sizes_that_the_data_decides():
    bundle = Bundle()
    places = bundle.add("Transpose", bundle.add("NonZero", bundle.add("Relu", "x")))
    picked = bundle.add("GatherND", "x", places)
    bundle.add("CumSum", picked, 0, reverse=1, exclusive=1)
    bundle.add("ScatterND", "x", places, bundle.add("Neg", picked))
    bundle.add("Compress", "x", bundle.add("Less", bundle.add("Gather", "x", 0, axis=1), np.float32(0)), axis=0)
    feeds = [{"x": x} for x in (random(5, 3), -abs(random(2, 3)), abs(random(4, 3)))]
    bundle.check(*feeds, shapes={"x": ["n", 3]}, sanitized=True)


def test_softmax_before_opset_13_flattens():
    bundle = Bundle(11)
    for operator in "Softmax", "LogSoftmax", "Hardmax":
        bundle.add(operator, "x")
        bundle.add(operator, "x", axis=-2)
    bundle.check(*images((2, 3, 5)))


def test_arguments_that_were_attributes():
    bundle = Bundle(7)
    bundle.add("Slice", "x", starts=[1, -3], ends=[MOST, -1], axes=[1, 3])
    bundle.add("Pad", "x", pads=[0, 0, 1, 0, 0, 0, 2, 1], value=1.5)
    bundle.add("Clip", "x", min=-0.5)
    bundle.add("Split", "x", axis=3, split=[1, 4], results=2)
    bundle.add("Squeeze", bundle.add("Unsqueeze", "x", axes=[0, 3]), axes=[3])
    bundle.add("ReduceSum", "x", axes=[0, 2])
    statistics = [abs(random(4, 3, 5, seed=seed)) + 0.1 for seed in range(4)]
    bundle.add("BatchNormalization", "x", *statistics, spatial=0)
    bundle.check(*images((2, 3, 5)))


def test_broadcasting_before_opset_7():
    """ONNX Runtime no longer runs these, so it answers for the same model in today's terms."""
    old, new = Bundle(6), Bundle()
    for operator, operand, axis in ("Add", random(4), 1), ("Mul", random(2, 4), 0), ("Greater", random(4, 4), 2):
        old.add(operator, "x", operand, broadcast=1, axis=axis)
        new.add(operator, "x", operand.reshape(operand.shape + (1,) * (4 - axis - operand.ndim)))
    old.add("PRelu", "x", random(4))
    new.add("PRelu", "x", random(4).reshape(4, 1, 1))
    (feeds,) = images((2, 4, 4))
    old.check(feeds, expected_list=[run_reference(new.model(feeds), feeds)])


def test_quantization_rounds_ties_to_even_and_saturates():
    bundle = Bundle()
    quantized = bundle.add("QuantizeLinear", "x", np.float32(1), np.int8(3))
    bundle.add("DequantizeLinear", quantized, np.float32(0.5), np.int8(-7))
    bundle.add("DequantizeLinear", "bias", np.float32([0.5, 0.25]), axis=0)
    bundle.check({"x": np.float32([2.5, 5.5, -2.5, -3.5, 124.5, 300, -300]), "bias": np.int32([100000, -7])})


def test_integer_convolutions():
    generator = np.random.default_rng(0)
    x, weights = (generator.integers(0, 256, shape, np.uint8) for shape in ((2, 4, 6, 7), (6, 2, 3, 2)))
    window = {"group": 2, "pads": [1, 0, 2, 1], "strides": [2, 1]}
    bundle = Bundle()
    bundle.add("ConvInteger", "x", weights, np.uint8(131), np.uint8(120), **window)
    # With scales that are powers of two, ONNX Runtime's float product is exact too.
    scales = np.float32(2.0 ** -np.arange(6, 12))
    operands = "x", np.float32(0.5), np.uint8(131), weights, scales, np.uint8([120] * 6), np.float32(2), np.uint8(100)
    bundle.add("QLinearConv", *operands, generator.integers(-9000, 9000, 6, np.int32), **window)
    bundle.check({"x": x})


def test_integer_sums_do_not_saturate():
    """ONNX Runtime's integer kernels may, so it answers for the same product of floats."""
    x, weights = np.uint8([210, 198, 234]).reshape(1, 3, 1, 1), np.int8([-81, -80, 127]).reshape(1, 3, 1, 1)
    integers, reals = Bundle(), Bundle()
    integers.add("ConvInteger", "x", weights)
    reals.add("Conv", "x", np.float32(weights))
    (expected,) = run_reference(reals.model({"x": x.shape}), {"x": np.float32(x)})
    integers.check({"x": x}, expected_list=[[np.int32(expected)]])
