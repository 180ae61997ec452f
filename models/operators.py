"""Each operator alone, at a small and a large size. As a program, it writes the models into a folder."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SIZES = {"small": (1, 6, 10, 14), "large": (4, 40, 58, 66)}
# An input's name gives the range of its values.
RANGES = {
    f"{kind}{place}": limits
    for kind, limits in {"positive": (1, 3), "index": (0, 3), "whole": (1, 99)}.items()
    for place in range(8)
}
UNARY = (
    "Abs Acos Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish Hardmax Identity "
    "IsInf IsNaN LeakyRelu LogSoftmax LpNormalization MeanVarianceNormalization Mish Neg Reciprocal Relu Round Selu "
    "Shrink Sigmoid Sign Sin Sinh Softmax Softplus Softsign Tan Tanh ThresholdedRelu Trilu Flatten "
    "GlobalAveragePool GlobalMaxPool"
)
BINARY = "Add Sub Mul Div Min Max Mean Sum Equal Greater GreaterOrEqual Less LessOrEqual"
REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"


@dataclass(frozen=True)
class Fed:
    shape: tuple[int, ...]
    element: int = TensorProto.FLOAT
    kind: str = "x"


def model(operator: str, *arguments: Any, results: int = 1, **attributes: Any) -> onnx.ModelProto:
    """Arguments other than `Fed` are constants, and None is absent."""
    names = ["" if each is None else f"{getattr(each, 'kind', 'c')}{i}" for i, each in enumerate(arguments)]
    named = [(name, each) for name, each in zip(names, arguments, strict=True) if name]
    outputs = [f"y{i}" for i in range(results)]
    graph = helper.make_graph(
        [helper.make_node(operator, names, outputs, **attributes)],
        operator,
        [
            helper.make_tensor_value_info(name, each.element, each.shape)
            for name, each in named
            if isinstance(each, Fed)
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(each), name) for name, each in named if not isinstance(each, Fed)],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=10)


def weights(*shape: int) -> Any:
    return np.random.default_rng(shape).uniform(-0.3, 0.3, shape).astype(np.float32)


def elementwise(shape: tuple[int, ...]) -> Iterator[tuple[str, onnx.ModelProto]]:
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
        yield from ((operator, model(operator, *arguments)) for operator in operators.split())
    yield "DynamicQuantizeLinear", model("DynamicQuantizeLinear", x, results=3)
    yield "BitShift", model("BitShift", Fed(shape, TensorProto.UINT32, "whole"), np.uint32(3), direction="LEFT")
    for element in "INT64", "DOUBLE", "FLOAT16":
        yield f"Cast_{element.lower()}", model("Cast", positive, to=getattr(TensorProto, element))
        yield f"Add_{element.lower()}", model("Add", *[Fed(shape, getattr(TensorProto, element))] * 2)


def movement(shape: tuple[int, ...]) -> Iterator[tuple[str, onnx.ModelProto]]:
    (batch, channels, height, width), x = shape, Fed(shape)
    index, rows = Fed(shape, TensorProto.INT64, "index"), Fed((height, 1), TensorProto.INT64, "index")
    table = Fed((channels, height, width))
    yield "Transpose", model("Transpose", x, perm=[0, 1, 3, 2])
    yield "Transpose_channels", model("Transpose", x, perm=[0, 2, 3, 1])
    yield "Reshape", model("Reshape", x, [batch, -1])
    yield "Concat", model("Concat", x, x, axis=2)
    yield "Split", model("Split", x, axis=3, num_outputs=2, results=2)
    yield "Slice", model("Slice", x, [1, 1], [-1, -1], [2, 3])
    yield "Expand", model("Expand", Fed((batch, channels, 1, width)), shape)
    yield "Tile", model("Tile", x, [1, 1, 2, 2])
    yield "Pad", model("Pad", x, [0, 0, 1, 2, 0, 0, 2, 1])
    yield "Pad_reflect", model("Pad", x, [0, 0, 1, 2, 0, 0, 2, 1], mode="reflect")
    yield "SpaceToDepth", model("SpaceToDepth", x, blocksize=2)
    yield "DepthToSpace", model("DepthToSpace", Fed((batch, 2 * channels, height, width)), blocksize=2)
    yield "Gather", model("Gather", x, rows, axis=2)
    yield "GatherElements", model("GatherElements", x, index, axis=3)
    yield "GatherND", model("GatherND", table, rows)
    yield "ScatterElements", model("ScatterElements", x, index, x, axis=3, reduction="add")
    yield "ScatterND", model("ScatterND", table, rows, Fed((height, height, width)), reduction="add")
    yield "OneHot", model("OneHot", Fed(shape[:3], TensorProto.INT64, "index"), width, np.array([0, 1], np.float32))
    lengths = Fed((batch,), TensorProto.INT64, "positive")
    yield "ReverseSequence", model("ReverseSequence", x, lengths, batch_axis=0, time_axis=1)
    for mode in "nearest", "linear", "cubic":
        yield f"Resize_{mode}", model("Resize", x, None, np.array([1, 1, 2, 2], np.float32), mode=mode)
    yield "GridSample", model("GridSample", x, Fed((batch, height, width, 2)))


def layers(shape: tuple[int, ...]) -> Iterator[tuple[str, onnx.ModelProto]]:
    (batch, channels, height, width), x = shape, Fed(shape)
    each = weights(channels)
    for name in REDUCTIONS.split():
        yield f"Reduce{name}", model(f"Reduce{name}", Fed(shape, kind="positive" if name == "LogSum" else "x"), [3])
    yield "ReduceSum_channels", model("ReduceSum", x, [1])
    yield "Softmax_channels", model("Softmax", x, axis=1)
    yield from ((operator, model(operator, x, axis=3)) for operator in ("ArgMax", "ArgMin"))
    yield from (
        (operator, model(operator, x, kernel_shape=[3, 3], strides=[2, 2]))
        for operator in ("MaxPool", "AveragePool", "LpPool")
    )
    yield "CumSum", model("CumSum", x, 3)
    yield "TopK", model("TopK", x, [5], results=2)
    yield "LRN", model("LRN", x, size=3)
    yield "BatchNormalization", model("BatchNormalization", x, each, each, each, 1 + each)
    yield "InstanceNormalization", model("InstanceNormalization", x, each, each)
    yield "GroupNormalization", model("GroupNormalization", x, each, each, num_groups=2)
    yield from ((f"{name}Normalization", model(f"{name}Normalization", x, weights(width))) for name in ("Layer", "RMS"))
    yield from ((name, model(name, x, weights(channels, channels, 3, 3))) for name in ("Conv", "ConvTranspose"))
    yield "Conv_depthwise", model("Conv", x, weights(channels, 1, 3, 3), group=channels)
    yield "MatMul", model("MatMul", x, Fed((batch, channels, width, height)))
    yield "Gemm", model("Gemm", Fed((channels * height, width)), weights(height, width), weights(height), transB=1)
    yield "Einsum", model("Einsum", x, x, equation="bcik,bcjk->bcij")
    codes = (weights(width, height) * 200).astype(np.int8)
    yield "MatMulInteger", model("MatMulInteger", Fed(shape, TensorProto.UINT8), codes)
    yield "Attention", model("Attention", x, x, x)
    yield "RotaryEmbedding", model("RotaryEmbedding", x, *[weights(batch, height, width // 2)] * 2)
    yield "DFT", model("DFT", Fed((batch * channels, width, 1)))
    yield "STFT", model("STFT", Fed((batch, height * width, 1)), 16, weights(64))
    yield "Det", model("Det", Fed((channels * height, 4, 4)))
    for name, gates in {"RNN": 1, "GRU": 3, "LSTM": 4}.items():
        matrices = weights(1, gates * width, channels), weights(1, gates * width, width) / 4
        yield name, model(name, Fed((height, batch, channels)), *matrices, hidden_size=width)


def every_model() -> Iterator[tuple[str, onnx.ModelProto]]:
    for size, shape in SIZES.items():
        for family in elementwise, movement, layers:
            yield from ((f"{name}_{size}", made) for name, made in family(shape))


if __name__ == "__main__":
    for stem, each_model in every_model():
        onnx.save(each_model, Path(sys.argv[1]) / f"{stem}.onnx")
