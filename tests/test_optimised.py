"""A small transformer, as ONNX Runtime's own optimiser and quantizers write it."""

import numpy as np
import onnx
import pytest

from tests.microsoft import Nodes
from tests.support import QUICK, assert_agrees, make_model, onnxruntime, random, save_model

WIDTH, HEADS = 16, 2
SIZES = [(2, 5), (1, 1), (3, 9)]


def transformer():
    """One encoder layer, spelled as PyTorch exports BERT."""
    ids = np.int64, ["batch", "tokens"]
    nodes = Nodes(ids=ids, mask=ids)

    def apply(operator, *arguments, **attributes):
        return nodes.add(operator, *arguments, domain="", **attributes)

    def weights(*shape):
        return random(*shape, seed=len(nodes.nodes)) / 4

    def dense(x, rows=WIDTH, columns=WIDTH):
        return apply("Add", apply("MatMul", x, weights(rows, columns)), weights(columns))

    def normalize(x):
        centred = apply("Sub", x, apply("ReduceMean", x, axes=[-1]))
        variance = apply("ReduceMean", apply("Pow", centred, 2.0), axes=[-1])
        standard = apply("Div", centred, apply("Sqrt", apply("Add", variance, 1e-5)))
        return apply("Add", apply("Mul", standard, weights(WIDTH) + 1), weights(WIDTH))

    def split(x, order):
        return apply("Transpose", apply("Reshape", dense(x), np.int64([0, 0, HEADS, WIDTH // HEADS])), perm=order)

    x = normalize(apply("Gather", weights(11, WIDTH), "ids"))
    mask = apply("Cast", apply("Unsqueeze", apply("Unsqueeze", "mask", axes=[1]), axes=[2]), to=onnx.TensorProto.FLOAT)
    scores = apply("Div", apply("MatMul", split(x, [0, 2, 1, 3]), split(x, [0, 2, 3, 1])), (WIDTH / HEADS) ** 0.5)
    shares = apply("Softmax", apply("Add", scores, apply("Mul", apply("Sub", 1.0, mask), -10000.0)), axis=3)
    mixed = apply("Transpose", apply("MatMul", shares, split(x, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
    x = normalize(apply("Add", dense(apply("Reshape", mixed, np.int64([0, 0, WIDTH]))), x))
    wide = dense(x, columns=2 * WIDTH)
    gelu = apply("Mul", apply("Mul", wide, apply("Add", apply("Erf", apply("Div", wide, 2**0.5)), 1.0)), 0.5)
    result = normalize(apply("Add", dense(gelu, rows=2 * WIDTH), x))
    return make_model(nodes.nodes, nodes.inputs, {result: ["batch", "tokens", WIDTH]}, nodes.constants, opset=12)


def feeds(batch, tokens):
    ids = np.random.default_rng(tokens).integers(0, 11, (batch, tokens))
    return {"ids": ids, "mask": (np.arange(tokens) < tokens - np.arange(batch)[:, None]).astype(np.int64)}


def optimised(path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path.with_stem(f"{path.stem}_optimised"))
    onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return path.with_stem(f"{path.stem}_optimised")


def dynamically_quantized(path):
    from onnxruntime import quantization

    result = path.with_stem("dynamic")
    types = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantization.quantize_dynamic(optimised(path), result, per_channel=True, extra_options=types)
    return optimised(result)


def statically_quantized(path):
    from onnxruntime import quantization

    class Samples(quantization.CalibrationDataReader):
        rest = iter([feeds(1, 9), feeds(1, 7)])

        def get_next(self):
            return next(self.rest, None)

    result = path.with_stem("static")
    quantization.quantize_static(
        path, result, Samples(), quantization.QuantFormat.QOperator, activation_type=quantization.QuantType.QUInt8
    )
    return result


@pytest.mark.parametrize(
    ("rewrite", "operators"),
    [
        (optimised, {"Attention", "BiasGelu", "LayerNormalization", "SkipLayerNormalization"}),
        (dynamically_quantized, {"QAttention", "DynamicQuantizeMatMul"}),
        (statically_quantized, {"QLinearAdd", "QLinearMatMul", "QLinearMul", "QLinearSoftmax"}),
    ],
)
def test_transformer(tmp_path, rewrite, operators):
    path = rewrite(save_model(transformer(), tmp_path))
    assert operators <= {node.op_type for node in onnx.load(path).graph.node}
    assert_agrees(path, [feeds(*sizes) for sizes in SIZES], *QUICK)
