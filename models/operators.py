"""Each operator alone, at a small and a large size. As a program, it writes the models into a folder."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto

from models import operators_fused, operators_irregular, operators_tabular
from models.operators_builder import Fed, Models, Shape, codes, model, weights

SIZES = {"small": (1, 6, 10, 14), "large": (4, 40, 58, 66)}
UNARY = (
    "Abs Acos Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish Hardmax Identity "
    "IsInf IsNaN LeakyRelu LogSoftmax LpNormalization MeanVarianceNormalization Mish Neg Reciprocal Relu Round Selu "
    "Shrink Sigmoid Sign Sin Sinh Softmax Softplus Softsign Tan Tanh ThresholdedRelu Trilu Flatten "
    "GlobalAveragePool GlobalMaxPool"
)
BINARY = "Add Sub Mul Div Min Max Mean Sum Equal Greater GreaterOrEqual Less LessOrEqual"
REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"


def elementwise(shape: Shape) -> Models:
    x, positive, truth = Fed(shape), Fed(shape, kind="positive"), Fed(shape, TensorProto.BOOL)
    whole, byte = Fed(shape, TensorProto.INT32, "whole"), Fed(shape, TensorProto.UINT8)
    scale, zero = np.float32(0.01), np.uint8(128)
    families: list[tuple[str, list[Any]]] = [
        (UNARY, [x]),
        ("Acosh Log Sqrt", [positive]),
        (BINARY, [x, positive]),
        ("Pow", [positive, x]),
        ("And Or Xor", [truth, truth]),
        ("Not", [truth]),
        ("BitwiseAnd BitwiseOr BitwiseXor Mod", [whole, whole]),
        ("BitwiseNot", [whole]),
        ("Where", [truth, x, x]),
        ("Clip", [x, np.float32(0), np.float32(0.5)]),
        ("PRelu", [x, weights(shape[1], 1, 1)]),
        ("QuantizeLinear", [x, scale, zero]),
        ("DequantizeLinear", [byte, scale, zero]),
    ]
    for operators, arguments in families:
        yield from (model(operator, *arguments) for operator in operators.split())
    yield model("DynamicQuantizeLinear", x, results=3)
    yield model("BitShift", Fed(shape, TensorProto.UINT32, "whole"), np.uint32(3), direction="LEFT")
    for element in "INT64", "DOUBLE", "FLOAT16":
        yield model(f"Cast_{element.lower()}", positive, to=getattr(TensorProto, element))
        yield model(f"Add_{element.lower()}", *[Fed(shape, getattr(TensorProto, element))] * 2)


def movement(shape: Shape) -> Models:
    (batch, channels, height, width), x = shape, Fed(shape)
    index, rows = Fed(shape, TensorProto.INT64, "index"), Fed((height, 1), TensorProto.INT64, "index")
    table = Fed((channels, height, width))
    yield model("Transpose", x, perm=[0, 1, 3, 2])
    yield model("Transpose_channels", x, perm=[0, 2, 3, 1])
    yield model("Reshape", x, [batch, -1])
    yield model("Concat", x, x, axis=2)
    yield model("Split", x, axis=3, num_outputs=2, results=2)
    yield model("Slice", x, [1, 1], [-1, -1], [2, 3])
    yield model("Expand", Fed((batch, channels, 1, width)), shape)
    yield model("Tile", x, [1, 1, 2, 2])
    yield model("Pad", x, [0, 0, 1, 2, 0, 0, 2, 1])
    yield model("Pad_reflect", x, [0, 0, 1, 2, 0, 0, 2, 1], mode="reflect")
    yield model("SpaceToDepth", x, blocksize=2)
    yield model("DepthToSpace", Fed((batch, 2 * channels, height, width)), blocksize=2)
    yield model("Gather", x, rows, axis=2)
    yield model("GatherElements", x, index, axis=3)
    yield model("GatherND", table, rows)
    yield model("ScatterElements", x, index, x, axis=3, reduction="add")
    yield model("ScatterND", table, rows, Fed((height, height, width)), reduction="add")
    yield model("OneHot", Fed(shape[:3], TensorProto.INT64, "index"), width, np.array([0, 1], np.float32))
    lengths = Fed((height,), TensorProto.INT64, "positive")
    yield model("ReverseSequence", table, lengths)
    for mode in "nearest", "linear", "cubic":
        yield model(f"Resize_{mode}", x, None, np.array([1, 1, 2, 2], np.float32), mode=mode)
    yield model("GridSample", x, Fed((batch, height, width, 2)))


def layers(shape: Shape) -> Models:
    (batch, channels, height, width), x = shape, Fed(shape)
    each = weights(channels)
    for name in REDUCTIONS.split():
        yield model(f"Reduce{name}", Fed(shape, kind="positive" if name == "LogSum" else "x"), [3])
    yield model("ReduceSum_channels", x, [1])
    yield model("Softmax_channels", x, axis=1)
    yield from (model(operator, x, axis=3) for operator in ("ArgMax", "ArgMin"))
    yield from (
        model(operator, x, kernel_shape=[3, 3], strides=[2, 2]) for operator in ("MaxPool", "AveragePool", "LpPool")
    )
    yield model("CumSum", x, 3)
    yield model("TopK", x, [5], results=2)
    yield model("LRN", x, size=3)
    yield model("BatchNormalization", x, each, each, each, 1 + each)
    yield model("InstanceNormalization", x, each, each)
    yield model("GroupNormalization", x, each, each, num_groups=2)
    yield from (model(f"{name}Normalization", x, weights(width)) for name in ("Layer", "RMS"))
    yield from (model(name, x, weights(channels, channels, 3, 3)) for name in ("Conv", "ConvTranspose"))
    yield model("Conv_depthwise", x, weights(channels, 1, 3, 3), group=channels)
    yield model("MatMul", x, Fed((batch, channels, width, height)))
    yield model("Gemm", Fed((channels * height, width)), weights(height, width), weights(height), transB=1)
    yield model("Einsum", x, x, equation="bcik,bcjk->bcij")
    yield model("MatMulInteger", Fed(shape, TensorProto.UINT8), codes(width, height))
    yield model("Attention", x, x, x)
    yield model("RotaryEmbedding", x, *[weights(batch, height, width // 2)] * 2)
    yield model("DFT", Fed((batch * channels, width, 1)))
    yield model("STFT", Fed((batch, height * width, 1)), 16, weights(64))
    yield model("Det", Fed((channels * height, 4, 4)))
    for name, gates in {"RNN": 1, "GRU": 3, "LSTM": 4}.items():
        matrices = weights(1, gates * width, channels), weights(1, gates * width, width) / 4
        yield model(name, Fed((height, batch, channels)), *matrices, hidden_size=width)


def others(shape: Shape) -> Models:
    """Those that are rare, that have another's meaning, or that the standard has dropped."""
    (batch, channels, height, width), x = shape, Fed(shape)
    yield model("CastLike", x, np.float64(0))
    yield model("BitCast", x, to=TensorProto.INT32, version=26)
    yield model("CenterCropPad", x, [height - 2, width + 3], axes=[2, 3])
    yield model("Squeeze", Fed((1, *shape)), [0])
    yield model("Unsqueeze", x, [0])
    yield model("Swish", x, version=24)
    yield model("CumProd", x, 3, version=26)
    yield model("GlobalLpPool", x, version=21)
    yield model("Upsample", x, np.array([1, 1, 2, 2], np.float32), version=9)
    yield model("Scatter", x, Fed(shape, TensorProto.INT64, "index"), x, axis=3, version=10)
    starts = Fed((batch,), TensorProto.INT64, "index")
    yield model("TensorScatter", x, Fed((batch, channels, 4, width)), starts, version=24)
    yield model("EyeLike", Fed((batch * channels, height * width)))
    yield model("SimplifiedLayerNormalization", x, weights(width), stash_type=1)
    yield from (
        model(name, x, alpha=0.5, beta=2.0, version=9) for name in ("Affine", "ParametricSoftplus", "ScaledTanh")
    )
    yield model("Scale", x, scale=0.5, version=9)
    yield model("ImageScaler", x, scale=0.5, bias=weights(channels).tolist(), version=9)
    yield model("Crop", x, border=[1, 2, 2, 1], version=9)
    yield model("DynamicSlice", x, [1, 1], [-1, -1], [2, 3], version=9)


FAMILIES = [elementwise, movement, layers, others, *operators_irregular.FAMILIES]
FAMILIES += [*operators_tabular.FAMILIES, *operators_fused.FAMILIES]

if __name__ == "__main__":
    for size, extents in SIZES.items():
        for made in (each for family in FAMILIES for each in family(extents)):
            onnx.save(made, Path(sys.argv[1]) / f"{made.graph.name}_{size}.onnx")
