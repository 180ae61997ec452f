"""The quantized operators, and the fused ones that ONNX Runtime's own tools write."""

import numpy as np
from onnx import TensorProto

from models.operators_builder import Attributes, Fed, Models, Shape, codes, microsoft, model, weights

UINT8, INT32 = TensorProto.UINT8, TensorProto.INT32
HEADS = 4
# Scales and zero points.
DATA, OTHER, RESULT = (
    (np.float32(scale), np.uint8(zero)) for scale, zero in ((0.0371, 120), (0.0213, 99), (0.0467, 131))
)
WEIGHT, SUM, SHARE = (
    (np.float32(0.0017), np.int8(0)),
    (np.float32(0.11), np.uint8(128)),
    (np.float32(1 / 256), np.uint8(0)),
)


def quantized(shape: Shape) -> Models:
    (batch, channels, height, width), x = shape, (Fed(shape, UINT8), *DATA)
    kernel, matrix, rows = codes(channels, channels, 3, 3), codes(width, height), Fed((channels * height, width), UINT8)
    yield model("ConvInteger", x[0], codes(channels, channels, 3, 3, dtype=np.uint8), DATA[1])
    yield model("QLinearConv", *x, kernel, *WEIGHT, *SUM)
    yield model("QLinearMatMul", *x, matrix, *WEIGHT, *SUM)
    last = Fed((batch, height, width, channels), UINT8)
    yield microsoft("QLinearConv_microsoft", last, *DATA, kernel, *WEIGHT, *SUM, channels_last=1)
    yield microsoft("QuantizeLinear_microsoft", Fed(shape), *DATA)
    yield microsoft("DequantizeLinear_microsoft", *x)
    yield microsoft("QGemm", rows, *DATA, matrix, *WEIGHT, None, *SUM)
    yield microsoft("MatMulIntegerToFloat", x[0], matrix, DATA[0], WEIGHT[0], DATA[1])
    yield microsoft("DynamicQuantizeMatMul", Fed(shape), matrix, WEIGHT[0])
    yield from (microsoft(f"QLinear{name}", *x, x[0], *OTHER, *RESULT) for name in ("Add", "Mul"))
    yield microsoft("QLinearAveragePool", *x, *RESULT, kernel_shape=[3, 3], strides=[2, 2])
    yield microsoft("QLinearGlobalAveragePool", *x, *RESULT)
    yield microsoft("QLinearConcat", *RESULT, *x, x[0], *OTHER, axis=2)
    yield microsoft("QLinearLeakyRelu", *x, *RESULT)
    yield microsoft("QLinearSigmoid", *x, *SHARE)
    yield microsoft("QLinearSoftmax", *x, *SHARE, opset=13)
    yield microsoft("QLinearWhere", Fed(shape, TensorProto.BOOL), *x, x[0], *OTHER, *RESULT)
    matrices, scaling = (
        (codes(1, channels, 4 * width), codes(1, width, 4 * width)),
        (np.array([0.001], np.float32), np.array([0], np.int8)),
    )
    steps = Fed((height, batch, channels))
    yield microsoft("DynamicQuantizeLSTM", steps, *matrices, *[None] * 5, *scaling, *scaling, hidden_size=width)


def fused(shape: Shape) -> Models:
    (batch, channels, height, width), x = shape, Fed(shape)
    yield from (microsoft(f"{name}Gelu", x, weights(width)) for name in ("Bias", "Fast"))
    yield from (microsoft(name, x) for name in ("Gelu_microsoft", "QuickGelu"))
    yield microsoft("FusedConv", x, weights(channels, channels, 3, 3), weights(channels), activation="Relu")
    yield microsoft(
        "FusedGemm", Fed((channels * height, width)), weights(width, height), weights(height), activation="Relu"
    )
    yield from (microsoft(f"{name}MatMul", x, x, transB=1, alpha=0.5) for name in ("Fused", "Transpose"))
    rows = Fed((batch, channels * height, width))
    yield from (microsoft(f"Skip{name}LayerNormalization", rows, rows, weights(width)) for name in ("", "Simplified"))


def language(shape: Shape) -> Models:
    batch, channels, length, _ = shape
    head = -(-channels // 16) * 16
    width, words = HEADS * head, Fed((batch, length), INT32, "whole")
    x, each = Fed((batch, length, width)), weights(width)
    yield microsoft("Attention_microsoft", x, weights(width, 3 * width) / 4, weights(3 * width), num_heads=HEADS)
    layer = Fed(x.shape, UINT8), codes(width, 3 * width), weights(3 * width), np.float32(0.01), WEIGHT[0]
    yield microsoft("QAttention", *layer, None, DATA[1], num_heads=HEADS)
    yield microsoft("MultiHeadAttention", x, x, x, num_heads=HEADS)
    keys, lengths = Fed((batch, length, width // 2)), (np.full(batch, length - 1, np.int32), np.int32(length))
    heads: Attributes = {"num_heads": HEADS, "kv_num_heads": HEADS // 2}
    yield microsoft("GroupQueryAttention", x, keys, keys, None, None, *lengths, results=3, **heads)
    gates = Fed((batch, length, HEADS), kind="share")
    rule: Attributes = {"q_num_heads": HEADS, "kv_num_heads": HEADS, "update_rule": "delta", "version": 27}
    yield model("LinearAttention", x, Fed(x.shape, kind="slight"), x, None, None, gates, results=2, **rule)
    yield model("CausalConvWithState", x, weights(length, 1, 4), results=2, activation="silu", version=27)
    positions = Fed(words.shape, TensorProto.INT64, "whole")
    yield microsoft("RotaryEmbedding_microsoft", x, positions, *[weights(100, head // 2)] * 2)
    yield microsoft("EmbedLayerNormalization", words, None, *[weights(100, width)] * 2, None, each, each, results=2)
    tables = *[codes(100, width, dtype=np.uint8)] * 2, None, *[codes(width, dtype=np.uint8)] * 2, None
    scaling = (argument for part in DATA for argument in (part, part, None, part, part))
    yield microsoft("QEmbedLayerNormalization", words, None, *tables, *scaling, results=2)
    sizes: Attributes = {"K": width, "N": width, "block_size": 32}
    scales = weights(width, width // 32)
    yield microsoft("MatMulNBits", x, codes(width, width // 32, 16).view(np.uint8), scales, **sizes)
    table = codes(100, width // 2).view(np.uint8)
    yield microsoft("GatherBlockQuantized", table, words, weights(100, width // 32), block_size=32)


FAMILIES = quantized, fused, language
