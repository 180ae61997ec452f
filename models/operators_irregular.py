"""Operators whose sizes, positions or steps the data decides, and those that draw random numbers."""

import math

import numpy as np
from onnx import TensorProto

from models.operators_builder import Attributes, Fed, Models, Shape, model, weights

INT64, BOOL = TensorProto.INT64, TensorProto.BOOL


def found_sizes(shape: Shape) -> Models:
    (batch, channels, height, width), x = shape, Fed(shape)
    yield model("NonZero", Fed(shape, BOOL))
    yield model("Compress", x, Fed((math.prod(shape),), BOOL))
    yield model("Compress_rows", x, Fed((height,), BOOL), axis=2)
    yield model("Unique", Fed(shape, INT64, "whole"), results=4)
    yield model("Unique_distinct", Fed((batch, channels, height * 4)))
    boxes, scores = Fed((batch, height * width, 4), kind="centred"), Fed((batch, channels, height * width))
    yield model(
        "NonMaxSuppression",
        boxes,
        scores,
        [50],
        np.array([0.5], np.float32),
        np.array([0.5], np.float32),
        center_point_box=1,
    )
    side = "small" if math.prod(shape) < 1000 else "large"
    length = Fed((), INT64, side)
    yield model("ConstantOfShape", Fed((2,), INT64, side))
    yield model("Range", np.float32(0), Fed((), kind=side), np.float32(0.25))
    yield from (model(f"{name}Window", length) for name in ("Blackman", "Hamming", "Hann"))
    yield model("MelWeightMatrix", channels, length, 16000, np.float32(0), np.float32(7000))


def images(shape: Shape) -> Models:
    (batch, channels, height, width), x = shape, Fed(shape)
    boxes, items = Fed((height, 4), kind="corners"), np.arange(height) % batch
    bins: Attributes = {"output_height": 7, "output_width": 7, "spatial_scale": height / 10}
    yield model("RoiAlign", x, boxes, items, **bins, sampling_ratio=2, version=16)
    yield model("RoiAlign_adaptive", x, boxes, items, **bins, version=16)
    regions = Fed((height, 5), kind="region")
    yield model("MaxRoiPool", x, regions, pooled_shape=[7, 7], spatial_scale=height / 10, version=21)
    yield model("MaxUnpool", x, Fed(shape, INT64, "whole"), kernel_shape=[2, 2], strides=[2, 2])
    yield model("Col2Im", Fed((batch, channels // 2 * 9, height * width)), [height, width], [3, 3], pads=[1] * 4)
    yield model("DeformConv", x, weights(channels, channels, 3, 3), Fed((batch, 18, height, width)), pads=[1] * 4)
    yield model("AffineGrid", Fed((batch * channels // 2, 2, 3)), [batch * channels // 2, 1, height, width])
    for name in "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss":
        yield model(name, x, Fed((batch, height, width), INT64, "index"))


def draws(shape: Shape) -> Models:
    (batch, channels, height, width), x = shape, Fed(shape)
    for name in "RandomNormal", "RandomUniform":
        yield from (model(name, shape=shape, version=21), model(f"{name}Like", x, version=21))
    yield model("Bernoulli", Fed(shape, kind="share"), version=21)
    yield model("Multinomial", Fed((batch * channels * height, width)), sample_size=8, version=21)
    yield model("Dropout", x, np.float32(0.5), True)


def control(shape: Shape) -> Models:
    """Sequences and optionals are made and taken apart inside the model. Their positions come at run time."""
    (batch, channels, height, width), x, position = shape, Fed(shape), Fed((), INT64, "one")
    branches = "then_branch = a () => (p) {p = Relu(x0)}, else_branch = b () => (q) {q = Neg(x0)}"
    yield model("If", x, Fed((), BOOL, "one"), steps=f"y0 = If<{branches}>(one1)")
    rows, state = Fed((height, batch * channels, width)), Fed((batch * channels, width))
    body = "b (int64 i, bool go, float[n, m] s) => (bool on, t) {on = Identity(go) row = Gather(x0, i) t = Max(s, row)}"
    yield model("Loop", rows, state, height, True, steps=f"y0 = Loop<body = {body}>(c2, c3, x1)")
    body = "b (s, row) => (t, u) {t = Add(s, row) u = Relu(t)}"
    yield model("Scan", rows, state, results=2, steps=f"y0, y1 = Scan<num_scan_inputs = 1, body = {body}>(x1, x0)")
    yield model("Optional", x, steps="o = Optional(x0) y0 = OptionalGetElement(o)")
    split, join = "s = SplitToSequence<axis = 1>(x0)", "y0 = ConcatFromSequence<axis = 0>(t)"
    yield model("SequenceConstruct", x, x, steps=f"t = SequenceConstruct(x0, x1) {join}")
    yield model("SplitToSequence", x, steps=f"t = SplitToSequence<axis = 1>(x0) {join}")
    yield model("ConcatFromSequence", x, steps=f"{split} y0 = ConcatFromSequence<axis = 2>(s)")
    yield model("SequenceAt", x, position, steps=f"{split} y0 = SequenceAt(s, one1)")
    yield model("SequenceErase", x, position, steps=f"{split} t = SequenceErase(s, one1) {join}")
    item = Fed((batch, 1, height, width))
    yield model("SequenceInsert", x, position, item, steps=f"{split} t = SequenceInsert(s, x2, one1) {join}")
    body = "b (float[n, 1, h, w] p) => (float[n, 1, h, w] q) {q = Relu(p)}"
    yield model("SequenceMap", x, steps=f"{split} t = SequenceMap<body = {body}>(s) {join}")


FAMILIES = found_sizes, images, draws, control
