"""The operators that the standard has removed."""

import numpy as np

from tests.support import QUICK, assert_agrees, make_model, node, random, run_reference


def test_those_that_onnx_runtime_still_has():
    nodes = [
        node("Affine", "x", "a", alpha=1.5, beta=-0.25),
        node("Crop", "x", "b", border=[1, 2, 3, 0]),
        node("Crop", "x", "c", border=[2, 1, 0, 0], scale=[3, 4]),
        node("DynamicSlice", "x starts ends axes", "d"),
        node("ImageScaler", "x", "e", scale=0.5, bias=[1.0, -2.0, 3.0]),
        node("ParametricSoftplus", "x", "f", alpha=2.0, beta=60.0),
        node("ScaledTanh", "x", "g", alpha=2.0, beta=0.5),
        node("Scale", "x", "h", scale=-3.0),
        node("ThresholdedRelu", "x", "i", alpha=0.5),
    ]
    for name, (across, normalize) in zip("jklm", np.ndindex(2, 2), strict=True):
        nodes += [node("MeanVarianceNormalization", "x", name, across_channels=across, normalize_variance=normalize)]
    inputs = {"x": ["n", 3, "height", 7], "starts": (np.int64, [2])}
    model = make_model(nodes, inputs, list("abcdefghijklm"), {"ends": [-1, 99], "axes": [3, 1]}, opset=7)
    assert_agrees(model, [{"x": random(2, 3, 5, 7), "starts": np.int64([2, 1])}], *QUICK)


def test_the_fills_and_the_gru_unit_equal_their_standard_forms():
    def full(shape, output, value):
        return node("Expand", [value, shape], output)

    feeds = {"h": random(1, 3, 4), "gates": random(1, 3, 12), "lengths": np.int32([1, 2, 3]), "t": np.int32([1])}
    constants = {"size": [2, 3], "longer": [1, 3, 4, 2], "half": np.float32(0.5), "seven": np.int32(7)}
    constants |= {"zero": np.float32(0), "one": np.float32(1), "values": np.float32([[1, 2], [3, 4]]), "last": [-1]}
    old = [
        node("ConstantFill", [], "a", shape=[2, 3], value=0.5),
        node("ConstantFill", "size", "b", input_as_shape=1, value=7.0, dtype=6),
        node("ConstantFill", "h", "c", extra_shape=[2]),
        node("GivenTensorFill", [], "d", shape=[2, 2], values=[1.0, 2.0, 3.0, 4.0]),
        node("GRUUnit", "h gates lengths t", "e"),
        node("GRUUnit", "h gates lengths t", "f", drop_states=1),
    ]
    new = [full("size", "a", "half"), full("size", "b", "seven"), full("longer", "c", "zero")]
    new += [node("Identity", "values", "d"), node("Split", "gates", "r u o", axis=2), node("Sigmoid", "u", "keep")]
    new += [node("Tanh", "o", "fresh"), node("Sub", "h fresh", "gap"), node("Mul", "gap keep", "kept")]
    new += [node("Add", "kept fresh", "next"), node("Less", "t lengths", "row"), node("Unsqueeze", "row last", "runs")]
    new += [node("Where", "runs next h", "e"), node("Where", "runs next zero", "f")]
    expected = run_reference(make_model(new, feeds, list("abcdef"), constants), feeds)
    assert_agrees(make_model(old, feeds, list("abcdef"), constants, opset=7), [feeds], *QUICK, expected_list=[expected])


def test_statistics_of_a_large_image_do_not_drift():
    """The style-transfer networks of that time normalise half a million pixels at once."""
    nodes = [
        node("ImageScaler", "x", "scaled", scale=2.0, bias=[9.0]),
        node("MeanVarianceNormalization", "scaled", "y"),
    ]
    x = 100 + random(1, 1, 800, 800)
    exact = (x - x.mean(dtype=np.float64)) / x.std(dtype=np.float64)
    model = make_model(nodes, {"x": x}, ["y"], opset=7)
    assert_agrees(model, [{"x": x}], *QUICK, expected_list=[[exact.astype(np.float32)]])
