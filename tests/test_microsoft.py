"""The fused and quantized operators of ONNX Runtime agree with it. Those for attention are in test_attention.py."""

import ml_dtypes
import numpy as np
import pytest

from tests.microsoft import Nodes, integers
from tests.support import random, run_reference

SIZES = [(2, 5), (1, 1), (3, 18)]


def test_fused_layers():
    nodes = Nodes(x=["b", "s", 6], rows=["s", 6], image=["b", 4, "s", 5])
    nodes.add("Gelu", "x")
    nodes.add("BiasGelu", "x", random(6))
    nodes.add("FastGelu", "x")
    nodes.add("FastGelu", "x", random(6))
    nodes.add("QuickGelu", "x")
    nodes.add("QuickGelu", "x", alpha=1.0)
    layer, window = ("FusedConv", "image", random(4, 2, 3, 3), random(4)), {"pads": [1] * 4, "group": 2}
    nodes.add(*layer, "image", activation="Relu", **window)
    for name, values in ("Clip", [-1.0, 2.0]), ("LeakyRelu", [0.3]), ("HardSigmoid", [0.1, 0.4]), ("Tanh", [0.0]):
        nodes.add(*layer, activation=name, activation_params=values, **window)
    layer = "FusedGemm", "rows", random(3, 6), random(3)
    nodes.add(*layer, transB=1, alpha=0.5, beta=2.0, activation="Tanh")
    for name in "HardSigmoid", "ScaledTanh", "ParametricSoftplus":
        nodes.add(*layer, transB=1, activation=name, activation_alpha=0.1, activation_beta=0.4)
    nodes.add(*layer, transB=1, activation="Celu", activation_alpha=0.3)
    nodes.add("FusedMatMul", "x", "x", transB=1, alpha=0.25)
    nodes.add("FusedMatMul", "x", "rows", transA=1)
    nodes.add("FusedMatMul", "image", "image", transBatchA=1, transBatchB=1, transB=1)
    nodes.check([{"x": random(b, s, 6), "rows": random(s, 6), "image": random(b, 4, s, 5)} for b, s in SIZES])


def test_bias_split_gelu():
    x, bias = random(2, 3, 8), random(8)
    nodes, gate = Nodes(x=["b", "s", 8]), Nodes()
    nodes.add("BiasSplitGelu", "x", bias)
    gate.add("Gelu", (x + bias)[..., 4:])
    nodes.check([{"x": x}], expected_list=[[(x + bias)[..., :4] * run_reference(gate.model(), {})[0]]])


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_normalizations(dtype):
    ids = np.int32, ["b", "s"]
    nodes = Nodes(14, x=(dtype, ["b", "s", 6]), skip=(dtype, [1, "s", 6]), words=ids, flags=ids)
    gamma, beta, bias = (random(6, dtype=dtype, seed=seed) for seed in range(3))
    nodes.add("LayerNormalization", "x", gamma, beta, domain="", epsilon=0.1, results=range(3))
    nodes.add("SimplifiedLayerNormalization", "x", gamma, domain="", stash_type=1)
    nodes.add("SkipLayerNormalization", "x", "skip", gamma, beta, bias, results=(0, 3))
    nodes.add("SkipLayerNormalization", "x", "x", gamma, epsilon=0.1)
    nodes.add("SkipSimplifiedLayerNormalization", "x", "skip", gamma, bias, results=(0, 3))
    if dtype == np.float32:
        tables = random(9, 6), random(20, 6), random(2, 6)
        nodes.add("EmbedLayerNormalization", "words", "flags", *tables, gamma, beta, "flags", results=range(3))
        nodes.add(
            "EmbedLayerNormalization", "words", None, *tables[:2], None, gamma, beta, None, "words", results=(0, 1)
        )
        tables = [integers(np.uint8, *shape) for shape in ((9, 6), (20, 6), (2, 6), (6,), (6,))]
        parameters = 0.01, 0.02, 0.03, 0.04, 0.05, *np.uint8([100, 110, 120, 130, 140])
        nodes.add("QEmbedLayerNormalization", "words", "flags", *tables, "flags", *parameters, results=(0, 1))
    nodes.check(
        [
            {
                "x": random(b, s, 6, dtype=dtype),
                "skip": random(1, s, 6, dtype=dtype, seed=1),
                "words": integers(np.int32, b, s) % 9,
                "flags": (np.arange(s) < s - np.arange(b)[:, None]).astype(np.int32),
            }
            for b, s in SIZES
        ]
    )


def test_block_weights():
    nodes = Nodes(x=["b", "s", 40], ids=(np.int64, ["b", "s"]))
    scales = random(5, 3)
    for bits in 2, 4, 8:
        layer = "MatMulNBits", "x", integers(np.uint8, 5, 3, 2 * bits)
        sizes = {"K": 40, "N": 5, "block_size": 16, "bits": bits}
        zero_points = integers(np.uint8, 5, (3 * bits + 7) // 8)
        nodes.add(*layer, scales.ravel(), **sizes)
        nodes.add(*layer, scales, zero_points, None, random(5), **sizes)
        if bits == 4:
            nodes.add(*layer, scales, random(5, 3, seed=1) + 8, **sizes)
            nodes.add(*layer, scales, None, np.arange(40, dtype=np.int32) % 3, **sizes)
        table = "GatherBlockQuantized", integers(np.uint8, 5, 6 * bits), "ids", scales
        nodes.add(*table, bits=bits, block_size=16)
        nodes.add(*table, zero_points, bits=bits, block_size=16)
    table, zero_points = ((integers(np.int8, *shape) >> 4).astype(ml_dtypes.int4) for shape in ((40, 5), (3, 5)))
    nodes.add(
        "GatherBlockQuantized", table, "ids", random(3, 5), zero_points, block_size=16, gather_axis=1, quantize_axis=0
    )
    nodes.add("GatherBlockQuantized", random(7, 5).astype(ml_dtypes.float8_e5m2), "ids", random(1, 1), bits=16)
    nodes.check([{"x": random(b, s, 40), "ids": integers(np.int8, b, s).astype(np.int64) % 14 - 7} for b, s in SIZES])


def test_packed_zero_points_count_beside_listed_blocks():
    """ONNX Runtime drops them there, but takes the same ones as floats."""
    packed, plain, x = Nodes(x=[2, 32]), Nodes(x=[2, 32]), random(2, 32)
    layer, zeros = ("MatMulNBits", "x", integers(np.uint8, 5, 2, 8), random(5, 2)), integers(np.uint8, 5, 1)
    for nodes, zero_points in (packed, zeros), (plain, np.float32(np.hstack([zeros % 16, zeros // 16]))):
        nodes.add(*layer, zero_points, np.arange(32, dtype=np.int32) % 2, K=32, N=5, block_size=16)
    packed.check([{"x": x}], like=plain)


def test_quantized_products():
    nodes = Nodes(x=["b", "s", 9], bytes=(np.uint8, ["s", 9]), image=(np.uint8, ["b", "s", 5, 4]))
    weights, scales, zero = integers(np.int8, 9, 7), abs(random(7)) / 100, np.uint8(120)
    nodes.add("DynamicQuantizeMatMul", "x", weights, 0.02)
    nodes.add("DynamicQuantizeMatMul", "x", weights, scales, integers(np.int8, 7), random(7))
    nodes.add("MatMulIntegerToFloat", "bytes", weights, 0.03, scales, zero, None, random(7))
    square, rows = integers(np.uint8, 7, 9), random(7, 1)
    for pair in (scales, 0.03), (0.03, rows), (scales, rows), (rows, scales):
        nodes.add("MatMulIntegerToFloat", square, weights, *pair)
    left, addend = ("QGemm", "bytes", 0.03, zero), integers(np.int16, 7).astype(np.int32)
    nodes.add(*left, weights, 0.02, np.int8(3), addend, alpha=0.5)
    nodes.add(*left, weights.T, scales, np.zeros(7, np.int8), addend, 0.07, np.uint8(101), transB=1)
    nodes.add(*left, "bytes", 0.02, zero, None, 0.3, zero, transA=1)
    kernel = integers(np.int8, 7, 4, 3, 2), scales, np.int8(0)
    nodes.add("QLinearConv", "image", 0.03, zero, *kernel, 0.1, zero, addend, channels_last=1, pads=[1, 0, 1, 1])
    quantized = nodes.add("QuantizeLinear", "x", abs(random(9)), integers(np.int8, 9), axis=2)
    nodes.add("DequantizeLinear", quantized, 0.5, np.int8(3))
    nodes.check(
        [
            {"x": random(b, s, 9), "bytes": integers(np.uint8, s, 9), "image": integers(np.uint8, b, s, 5, 4)}
            for b, s in SIZES
        ]
    )


def test_quantized_lstm():
    nodes = Nodes(x=["s", "b", 5], state=[2, "b", 3])
    weights = integers(np.int8, 2, 5, 12), integers(np.int8, 2, 3, 12)
    for shape in (2,), (2, 12):
        parameters = abs(random(*shape)) / 100, np.zeros(shape, np.int8)
        inputs = "x", *weights, random(2, 24), None, "state", "state", None, *parameters, *parameters
        nodes.add("DynamicQuantizeLSTM", *inputs, results=range(3), hidden_size=3, direction="bidirectional")
    nodes.check([{"x": random(s, b, 5), "state": random(2, b, 3)} for b, s in SIZES])


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_quantized_layers(dtype):
    """Every pair of bytes meets. Scales that are powers of two make ties, and odd zero points show who breaks them."""
    nodes = Nodes(a=(dtype, ["n", 256]), b=(dtype, ["n", 256]), image=(dtype, ["m", 6, "h", 4]))
    low = np.iinfo(dtype).min
    for scales in (0.25, 0.125, 0.5), (0.0371, 0.0213, 0.0467):
        first, second, result = ((scale, dtype(low + zero)) for scale, zero in zip(scales, (120, 99, 131), strict=True))
        a, b, image = ("a", *first), ("b", *second), ("image", *first)
        nodes.add("QLinearAdd", *a, *b, *result)
        nodes.add("QLinearMul", *a, *b, *result)
        nodes.add("QLinearAdd", *image, integers(dtype, 4), *second, *result)
        nodes.add("QLinearSigmoid", *a, 1 / 256, dtype(low))
        nodes.add("QLinearLeakyRelu", *a, *result, alpha=0.2)
        nodes.add("QLinearConcat", *result, *a, *b, "a", *result, axis=0)
        nodes.add("QLinearWhere", random(256) > 0, *a, *b, *result)
        for opset in 11, 13:
            nodes.add("QLinearSoftmax", "image", 0.02, first[1], 1 / 256, dtype(low), axis=1, opset=opset)
        for last in 0, 1:
            nodes.add("QLinearGlobalAveragePool", *image, *result, channels_last=last)
            window = {"kernel_shape": [2, 3], "pads": [1, 0, 0, 1], "strides": [1, 2], "count_include_pad": last}
            # With one scale on both sides half-way means are common, and only exact floats show where they belong.
            scaling = first if scales[0] == 0.25 else result
            nodes.add("QLinearAveragePool", *image, *scaling, channels_last=last, **window)
        window = {"kernel_shape": [2, 3], "pads": [1, 0, 0, 0], "strides": [2, 2], "count_include_pad": 1}
        nodes.add("QLinearAveragePool", *image, *scaling, ceil_mode=1, **window)
    a, b = np.meshgrid(*[np.arange(low, low + 256).astype(dtype)] * 2)
    nodes.check(
        [{"a": a[:n], "b": b[:n], "image": integers(dtype, m, 6, h, 4)} for n, m, h in ((256, 2, 9), (1, 1, 3))]
    )


def test_quantized_mean():
    """ONNX Runtime has no kernel for it, but has one for the same mean as a pooling."""
    image = integers(np.uint8, 2, 3, 4, 5)
    mean, pool = Nodes(image=image), Nodes(image=image)
    inputs = "image", 0.03, np.uint8(120), 0.01, np.uint8(131)
    mean.add("QLinearReduceMean", *inputs, axes=[-1, 2], keepdims=1)
    pool.add("QLinearGlobalAveragePool", *inputs)
    mean.check([{"image": image}], like=pool)
