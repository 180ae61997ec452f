"""Openings for the rewrites that chance alone seldom reaches. Each makes its own input."""

from collections.abc import Callable
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from tests.forests import FEATURES, MODES, grown
from tests.fuzz import layers
from tests.irregular import vectorizer
from tests.support import make_graph, node


@dataclass
class Theme:
    opening: Callable
    options: tuple | None = None  # otherwise they take turns, as in any batch
    is_alone: bool = False  # the rewrite looks at the whole model, so graphs cannot share one


def rows(b, *rest, count=None):
    count = count or b.pick(1, 2, 7, 33)
    return b.input([count, *rest], [count + b.pick(0, 5), *rest])


def image(b, channels):
    return b.input(*[[b.pick(1, 1, 2), channels, b.pick(9, 12, 19), b.pick(5, 8, 13)]] * 2)


def large_image(b, _):
    shape = b.pick(1, 2), b.pick(3, 8), b.pick(16, 23, 32), b.pick(12, 19, 32)
    return layers.wide_convolution(b, b.partly_open_input(*shape))


def forest(b, trees, leaves, modes, count=None):
    targets, thresholds = b.pick(1, 1, 3), b.random.standard_normal(2000).astype(np.float32)
    attributes = grown(trees, leaves, targets, modes, thresholds=thresholds, seed=[b.below(1000)])
    attributes["target_weights"] = [weight / 8 for weight in attributes["target_weights"]]
    return b.apply(
        "TreeEnsembleRegressor", rows(b, FEATURES, count=count), domain="ai.onnx.ml", n_targets=targets, **attributes
    )


def small_trees(b, _):
    return forest(b, b.pick(16, 21, 40), b.pick(5, 17, 40), MODES)


def large_trees(b, _):
    return forest(b, b.pick(30, 33), b.pick(200, 250), MODES[:4], b.pick(150, 300))


def large_trees_with_equality(b, _):
    return forest(b, b.pick(8, 11), b.pick(300, 310), MODES)


def word_counts(b, _):
    width, counts = b.pick(12, 33), b.name()
    words = b.apply("Cast", b.apply("Mul", b.apply("Abs", rows(b, b.pick(1, 9, 40))), 9.0), to=7)
    step = vectorizer(words.name, counts, list(range(width)), [0], list(range(width)), (1, 1))
    x = b.add([step], [words], [counts])[0]
    x = b.apply("Sqrt", x) if b.below(2) else b.apply("Mul", x, b.weights(width))
    return b.apply("MatMul", x, b.weights(width, b.pick(*layers.CHANNELS), scale=0.2))


def narrow_table(b, dtype, *shape):
    limits, axis = ml_dtypes.iinfo(dtype), b.below(2)
    codes = b.random.integers(int(limits.min), int(limits.max), shape, endpoint=True).astype(dtype)
    return b.apply("DequantizeLinear", codes, b.weights(shape[axis], scale=0.5 / int(limits.max)), axis=axis)


def narrow_weights(b, _):
    count, width = b.pick(5, 11), b.pick(*layers.CHANNELS[3:])
    ids = b.apply("ArgMax", rows(b, count), axis=1, keepdims=0)
    x = b.apply("Gather", narrow_table(b, b.pick(ml_dtypes.int4, ml_dtypes.uint4), count, width), ids)
    dtype = b.pick(np.int8, np.uint8, ml_dtypes.int4, ml_dtypes.uint4)
    return b.apply("MatMul", x, narrow_table(b, dtype, width, b.pick(*layers.CHANNELS[3:])))


def independent_steps(b, _):
    width = b.pick(1, 3, 17)
    x, points = rows(b, width), b.weights(b.pick(1, 5, 21), width, scale=0.3)
    kept, point, following, mixed, result, last, collected = (b.name() for _ in range(7))
    nodes = [
        node("Identity", [kept], [following]),
        node(b.pick("Sub", "Mul", "Max"), [kept, point], [mixed]),
        node(b.pick("Tanh", "Softmax", "Abs"), [mixed], [result]),
    ]
    body = make_graph(nodes, {kept: [None] * 2, point: [None]}, {following: [None] * 2, result: [None] * 2})
    scan = node("Scan", [x.name, points.name], [last, collected], body=body, num_scan_inputs=1)
    return b.add([scan], [x, points], [last, collected])[1]


def quantized_windows(b, _):
    x = image(b, b.pick(16, 24, 40))
    for kind in "depthwise", "depthwise", "two products":
        x = layers.quantized_layer(b, x, kind)
    x = b.apply("MaxPool", x, kernel_shape=[b.pick(1, 2), 2]) if b.below(2) else b.apply("ReduceMin", x, [3])
    return layers.through_bytes(b, x, np.int8, 2.0**-4)


def odd_scales(b, _):
    """The sums are small enough that ONNX Runtime's floats hold them exactly, even times an odd scale."""
    depth, count, dtype = b.pick(3, 8, 16), b.pick(*layers.CHANNELS), b.pick(np.int8, np.uint8)
    x = layers.through_bytes(b, rows(b, depth), dtype, 2.0**-5)
    scales = np.float32((601 + 2 * b.random.integers(200, size=count)) * 2.0**-13)
    weights = b.apply("DequantizeLinear", b.random.integers(-3, 4, (depth, count)).astype(np.int8), scales, axis=1)
    return layers.through_bytes(b, b.apply("MatMul", x, weights), dtype, 2.0**-4)


def separable_layers(b, _):
    x = layers.convolve(b, image(b, b.pick(1, 3)), count := b.pick(5, 8, 12), [3, 3])
    for _ in range(b.pick(2, 3, 4)):
        x = b.apply("Relu", layers.convolve(b, x, count, [b.pick(3, 3, 5)] * 2, count))
        x = layers.activation(b, layers.convolve(b, x, count, [1, 1]))
    return b.apply("GlobalAveragePool", x)


def unequal_branches(b, _):
    """The first branch leaves a large result, and the second needs more room but leaves little."""
    x, wide = b.input([1, 8], [1, 8]), b.pick(300, 457, 600)
    kept = b.apply("Transpose", b.apply("MatMul", x, b.weights(8, wide, scale=0.3)))
    passing = layers.activation(b, b.apply("MatMul", x, b.weights(8, 2 * wide, scale=0.3)))
    return b.apply("MatMul", kept, b.apply("MatMul", passing, b.weights(2 * wide, b.pick(2, 5), scale=0.03)))


def single_rows(b, _):
    width, steps = b.pick(67, 80, 100), b.pick(1, 2, 5)
    x = b.input([steps, 1, 5], [steps + b.below(2), b.pick(1, 1, 2), 5])
    weights = b.weights(1, 4 * width, 5), b.weights(1, 4 * width, width, scale=0.1)
    x = b.apply("LSTM", x, *weights, outputs=2, hidden_size=width)[1]
    for count in b.pick(90, 128), b.pick(97, 144):
        x = b.apply("Relu", b.apply("MatMul", x, b.weights(x.shape[-1], count, scale=0.2)))
    return x


PORTABLE = ("--target=portable",)
THEMES = [
    Theme(large_image),
    Theme(small_trees, ()),
    Theme(quantized_windows, ()),
    Theme(separable_layers, PORTABLE, is_alone=True),
    Theme(word_counts),
    Theme(large_trees, ()),
    Theme(narrow_weights),
    Theme(large_image, ("--threads=3",)),
    Theme(independent_steps),
    Theme(odd_scales, PORTABLE),
    Theme(large_trees_with_equality, ()),
    Theme(unequal_branches, PORTABLE, is_alone=True),
    Theme(quantized_windows),
    Theme(single_rows, ("--target=native",)),
    Theme(large_image, ()),
]
