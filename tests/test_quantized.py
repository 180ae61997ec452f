"""Quantized graphs become integer code that is within a step of their definition, and the same on every target."""

import json
import logging
import re
from functools import partial
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

from tests.kernels import fired
from tests.quantized import layer_differences, quantized_tensors, real_arithmetic, returning
from tests.support import assert_agrees, declare, make_model, node, onnxcc, random, run_reference, save_model

SHAPE = 1, 8, 6, 7
# The nodes of each layer. All read x, and some also its convolution c or its reshaped self m.
LAYERS = [
    node("Conv", "x w bias", "c", pads=[1, 1, 1, 1]),
    node("Reshape", "x matrix", "m"),
    node("Conv", "x depthwise bias", "depthwise_y", group=8, strides=[2, 2], pads=[1, 1, 0, 1]),
    node("Conv", "x dead dead_bias", "dead_y"),
    node("ConvTranspose", "x taps bias", "spread", strides=[2, 2], pads=[1, 1, 0, 0]),
    node("ConvTranspose", "x tiles bias", "doubled", strides=[2, 2]),
    node("ConvTranspose", "x taps", "turned"),
    node("ConvTranspose", "x wide_taps", "overlapped", strides=[2, 2]),
    node("Gemm", "m dense bias", "gemm", transB=1),
    node("MatMul", "m columns", "product"),
    node("Transpose", "c", "transposed", perm=[0, 1, 3, 2]),
    node("MatMul", "x transposed", "scores"),
    *(node(name, "x c", name) for name in ("Add", "Sub", "Mul", "Max")),
    node("Add", "x per_channel", "shifted"),
    node("Mul", "x per_channel", "scaled"),
    node("Concat", "x c Add", "joined", axis=1),
    node("Conv", "joined narrow", "narrowed", pads=[1, 1, 1, 1]),
    node("Pad", "c margins", "padded"),
    node("Pad", "c margins half", "filled"),
    node("Pad", "c margins", "reflected", mode="reflect"),
    node("Resize", ["c", "", "twice"], "nearest"),
    node("Resize", ["c", "", "twice"], "linear", mode="linear"),
    node("Resize", ["c", "", "", "size"], "corners", mode="linear", coordinate_transformation_mode="align_corners"),
    node("Resize", ["c", "", "", "size"], "picked"),
    node("Resize", ["c", "", "twice"], "cubic", mode="cubic"),
    node("MaxPool", "c", "greatest", kernel_shape=[2, 2], strides=[2, 2]),
    node("MaxPool", "c", "padded_greatest", kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1], ceil_mode=1),
    node("MaxPool", "c", "strided_greatest", kernel_shape=[3, 3], strides=[2, 3], pads=[1, 1, 1, 1]),
    node("MaxPool", "c", "overhung_greatest", kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1),
    node("MaxPool", "c", "edge_greatest", kernel_shape=[2, 2], pads=[1, 0, 0, 1]),
    node("AveragePool", "c", "edge_mean", kernel_shape=[2, 2], pads=[1, 0, 0, 1]),
    node("AveragePool", "c", "mean", kernel_shape=[2, 2], strides=[2, 2]),
    node("AveragePool", "c", "inner_mean", kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
    node("AveragePool", "c", "padded_mean", kernel_shape=[3, 3], pads=[1, 1, 1, 1], count_include_pad=1),
    node("GlobalAveragePool", "c", "global_mean"),
    node("GlobalMaxPool", "c", "global_greatest"),
    node("ReduceMean", "c last", "row_mean"),
    node("Mul", "c global_mean", "excited"),
    node("Softmax", "gemm", "probabilities"),
    node("Softmax", "c", "channel_probabilities", axis=1),
    *(node(name, "c", name) for name in ("Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish", "Gelu")),
    node("Clip", "c low half", "clipped"),
    node("PRelu", "c per_channel", "PRelu"),
    node("BatchNormalization", "x bias bias bias variance", "normalised"),
]
# As BatchNorm leaves a channel that training has switched off.
LIFE = np.float32([1, 1e-7, 1, 1e-12, 1, 1e-4, 1, 0]).reshape(8, 1, 1, 1)
WEIGHTS = {
    "w": random(8, 8, 3, 3) / 8,
    "bias": random(8),
    "variance": random(8) ** 2 + 1,
    "depthwise": random(8, 1, 3, 3),
    "dead": random(8, 8, 1, 1) * LIFE,
    "dead_bias": random(8, seed=1) * 3,
    "taps": random(8, 8, 3, 3, seed=1),
    "wide_taps": random(8, 8, 5, 5),
    "tiles": random(8, 8, 2, 2),
    "narrow": random(5, 24, 3, 3),
    "dense": random(8, 42) / 4,
    "columns": random(42, 19),
    "per_channel": random(8, 1, 1),
    "matrix": [8, 42],
    "margins": [0, 0, 1, 2, 0, 0, 2, 1],
    "twice": np.float32([1, 1, 2, 2]),
    "size": [1, 8, 10, 13],
    "last": [3],
    "low": np.float32(-1),
    "half": np.float32(0.5),
}
WITHOUT_OPERATOR = {
    "ConvTranspose",
    "Sub",
    "Max",
    "GlobalMaxPool",
    "ReduceMean",
    "Tanh",
    "HardSwish",
    "Gelu",
    "PRelu",
    "BatchNormalization",
    "cubic",
}
FEEDS = [{"x": random(*SHAPE, seed=seed)} for seed in range(4)]


def float_model(layers):
    return onnx.shape_inference.infer_shapes(
        make_model(layers, {"x": SHAPE}, [layer.output[0] for layer in layers], WEIGHTS, opset=21)
    )


def by_onnx_runtime(layers, folder, form="QDQ", activations="QInt8", **options):
    from onnxruntime import quantization

    logging.disable(logging.WARNING)
    if form == "QOperator":
        layers = [layer for layer in layers if not {layer.op_type, *layer.output} & WITHOUT_OPERATOR]
    quantization.quantize_static(
        float_model(layers),
        folder / "quantized.onnx",
        SimpleNamespace(get_next=partial(next, iter(FEEDS[:2]), None)),
        quantization.QuantFormat[form],
        activation_type=quantization.QuantType[activations],
        **options,
    )
    return onnx.load(folder / "quantized.onnx")


def at_every_edge(layers, folder, dtype):
    """As tf2onnx and PyTorch write it: each tensor has a scale of its own, even around a Relu or a MaxPool."""
    model = float_model(layers)
    values = dict(zip((output.name for output in model.graph.output), run_reference(model, FEEDS[0]), strict=True))
    nodes, constants, limits = [], dict(WEIGHTS), np.iinfo(dtype)

    def requantize(name, value):
        low, high = min(value.min(), 0), max(value.max(), 0)
        scale = constants[f"{name}_scale"] = np.float32((high - low) / (limits.max - limits.min))
        constants[f"{name}_zero"] = dtype(limits.min - round(low / scale))
        nodes.append(node("QuantizeLinear", f"{name} {name}_scale {name}_zero", f"{name}_steps"))
        nodes.append(node("DequantizeLinear", f"{name}_steps {name}_scale {name}_zero", f"{name}_real"))

    requantize("x", FEEDS[0]["x"])
    weights = "w", "depthwise", "dead", "taps", "wide_taps", "tiles", "narrow", "dense", "columns"
    for name in weights:
        # The weights are quantized in the graph, and the biases stay floats.
        constants[f"{name}_scale"], constants[f"{name}_zero"] = np.abs(WEIGHTS[name]).max() / 127, np.int8(0)
        nodes.append(node("QuantizeLinear", f"{name} {name}_scale {name}_zero", f"{name}_steps"))
        nodes.append(node("DequantizeLinear", f"{name}_steps {name}_scale {name}_zero", f"{name}_real"))
    for layer in model.graph.node:
        layer.input[:] = [f"{name}_real" if f"{name}_scale" in constants else name for name in layer.input]
        nodes.append(layer)
        requantize(layer.output[0], values[layer.output[0]])
    return make_model(nodes, {"x": SHAPE}, [], constants, opset=21)


def from_integers(model):
    """The model without its first quantizer and its last dequantizers, and the feeds for that."""
    first = next(each for each in model.graph.node if each.input[0] == "x" and each.op_type == "QuantizeLinear")
    feeds = [{first.output[0]: run_reference(returning(model, first.output), feed)[0]} for feed in FEEDS]
    model.graph.node.remove(first)
    model.graph.input[0].CopyFrom(declare(*next(iter(feeds[0].items()))))
    return returning(model, quantized_tensors(model)), feeds


FORMS = {
    "signed per channel": partial(by_onnx_runtime, per_channel=True),
    "unsigned per tensor": partial(by_onnx_runtime, activations="QUInt8"),
    "operators": partial(by_onnx_runtime, form="QOperator", activations="QUInt8", per_channel=True),
    "16 bits": partial(by_onnx_runtime, activations="QUInt16", per_channel=True),
    "every edge": partial(at_every_edge, dtype=np.int8),
    "every edge in 16 bits": partial(at_every_edge, dtype=np.int16),
}


def assert_integer_and_exact(model, feeds, builds=(["--target=native"],)):
    assert real_arithmetic(model) == []
    differences, answers = layer_differences(model, feeds, "--target=portable")
    assert {name: steps.max() for name, steps in differences.items() if steps.max() > 1} == {}
    # Means are often ties, which the definition's own rounding errors break either way.
    assert {name: steps.mean() for name, steps in differences.items() if steps.mean() > 0.1} == {}
    for options in builds:
        expected = [list(answer.values()) for answer in answers]
        assert_agrees(model, feeds, "--cflags=-O0", *options, expected_list=expected)


@pytest.mark.parametrize("form", FORMS)
def test_layers_become_integer_code(form, tmp_path):
    builds = [["--target=native"]] if form == "every edge in 16 bits" else []
    if form == "signed per channel":
        builds = [["--target=auto"], ["--target=native", "--optimize=size"], ["--target=portable", "--optimize=speed"]]
        builds.append(["--target=wasm"])
    assert_integer_and_exact(*from_integers(FORMS[form](LAYERS, tmp_path)), builds)


def steps(*shape, seed=0, dtype=np.int8):
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max + 1, shape).astype(dtype)


def between_quantizers(nodes, constants, shape, dtype=np.int8, scale=0.1):
    """The nodes read x and the dequantized w, and write y."""
    nodes = [
        node("DequantizeLinear", "given x_scale zero", "x"),
        node("DequantizeLinear", "w_steps w_scale", "w", axis=0),
        *nodes,
        node("QuantizeLinear", "y y_scale zero", "result"),
    ]
    unit = np.float32(256 / 256 ** np.dtype(dtype).itemsize)
    constants |= {"x_scale": np.float32(0.023) * unit, "y_scale": np.float32(scale) * unit, "zero": dtype(-3)}
    feeds = [{"given": steps(*shape, seed=seed, dtype=dtype)} for seed in (1, 2)]
    return make_model(nodes, feeds[0], ["result"], constants, opset=21), feeds


@pytest.mark.parametrize("depth", [16, 2000])
@pytest.mark.parametrize("dtype", [np.int8, np.int16])
def test_dead_channels_with_huge_biases(depth, dtype):
    scales = np.float32([1e-3, 1e-6, 1e-7, 3e-8, 1e-8, 1e-12, 1e-30, 1e-3, 1e-9, 1e-9])
    biases = np.float32([0.3, 9, -11, 7, 5, -6, 3.3, 1e9, -1e5, 0])
    constants = {"w_steps": steps(10, depth), "w_scale": scales, "bias": biases}
    model, feeds = between_quantizers([node("Gemm", "x w bias", "y", transB=1)], constants, (10, depth), dtype)
    # Each row gives one channel the greatest sum that it can have, with the sign of its bias.
    extreme = np.sign(constants["w_steps"]) * np.sign(biases)[:, None] * np.iinfo(dtype).max
    assert_integer_and_exact(model, [*feeds, {"given": extreme.astype(dtype)}])


def test_a_sum_and_a_large_constant_need_no_quantizers_of_their_own():
    nodes = [node("MatMul", "x w", "product"), node("Add", "product x", "sum"), node("Add", "sum w", "shifted")]
    constants = {"w_steps": steps(300, 300), "w_scale": np.float32(0.002)}
    model, feeds = between_quantizers([*nodes, node("Relu", "shifted", "y")], constants, (300, 300))
    assert_integer_and_exact(model, feeds)


def test_layer_normalization_stays_real_and_the_products_around_it_do_not(tmp_path):
    layers = [
        node("Reshape", "x matrix", "m"),
        node("Gemm", "m dense bias", "gemm", transB=1),
        node("LayerNormalization", "gemm variance bias", "normalised"),
        node("MatMul", "normalised m", "y"),
    ]
    model, feeds = from_integers(at_every_edge(layers, tmp_path, np.int8))
    kernels = real_arithmetic(model)
    assert kernels and not any("MatMul" in kernel or "over [42]" in kernel for kernel in kernels)
    assert all(steps.max() <= 1 for steps in layer_differences(model, feeds, "--target=portable")[0].values())


def test_dynamic_products_sum_integers(tmp_path):
    from onnxruntime import quantization

    layers = [node("Reshape", "x matrix", "m"), node("MatMul", "m columns", "y")]
    quantization.quantize_dynamic(float_model(layers), path := tmp_path / "dynamic.onnx")
    dump = onnxcc("info", path, "--dump-after=fuse").stderr
    assert re.search(r"add over \[42\] of \(int32\(.* \* int32\(", dump)
    assert_agrees(path, FEEDS, "--target=native", "--cflags=-O0")


def verify_ties(layer, tmp_path, *options, status):
    """Many results are ties, which sums of floats miss on either side, since the scale is no power of two."""
    constants = {"w_steps": steps(16, 16) // 64, "w_scale": np.float32(0.5)}
    model, _ = between_quantizers([layer], constants, (1, 4, 16, 16), scale=0.023)
    words = save_model(model, tmp_path), "--target=portable", "--cflags=-O0", *options
    return onnxcc("verify", *words, status=status, sanitized=True).stdout


def test_verify_accepts_the_answer_of_onnx_runtimes_integer_kernels(tmp_path):
    report = json.loads(verify_ties(node("MatMul", "x w", "y"), tmp_path, "--json", status=0))
    assert report["reference"]["integer_kernels"] == report["trials"]


def test_verify_says_when_a_difference_is_one_step(tmp_path):
    pool = node("AveragePool", "x", "y", kernel_shape=[2, 2])
    assert "one step in a quantized tensor" in verify_ties(pool, tmp_path, status=1)


def test_verify_excuses_no_greater_difference(tmp_path):
    nodes = [node("Sin", "x", "wave"), node("QuantizeLinear", "wave scale", "y")]
    path = save_model(make_model(nodes, {"x": [50]}, ["y"], {"scale": np.float32(0.01)}), tmp_path)
    report = json.loads(onnxcc("verify", path, "--json", "--target=portable", "--cflags=-Dsinf=cosf", status=1).stdout)
    assert not report["reference"]["integer_kernels"] and not report["first_difference"]["one_step"]


@pytest.mark.parametrize("target", ["auto", "portable", "cortex-m4"])
def test_channels_that_only_meet_zeros_are_not_computed(target):
    """Scales are powers of two, so ONNX Runtime's floats are exact."""
    draw, nodes = np.random.default_rng(0), []
    constants = {"unit": np.float32(2**-4), "small": np.float32(2**-8), "zero": np.int8(-9)}
    shapes = {"a": (64, 8, 1, 1), "b": (64, 1, 3, 3), "c": (8, 64, 1, 1)}
    for source, name in zip("xab", shapes, strict=True):
        constants[f"{name}_bytes"] = draw.integers(-128, 128, shapes[name]).astype(np.int8)
        window = {"group": 64, "pads": [1, 1, 1, 1]} if name == "b" else {}
        nodes += [
            node("DequantizeLinear", f"{source} unit zero", f"{name}_data"),
            node("DequantizeLinear", f"{name}_bytes small", f"{name}_weights"),
            node("Conv", f"{name}_data {name}_weights", f"{name}_sums", **window),
            node("QuantizeLinear", f"{name}_sums unit zero", name),
        ]
    constants["c_bytes"][:, draw.random(64) < 0.7] = 0
    feed = {"x": draw.integers(-128, 128, SHAPE).astype(np.int8)}
    model = make_model(nodes, feed, ["c"], constants)
    assert fired(model, f"--target={target}")["rewrite: prune channels"] == 1
    assert_agrees(model, [feed], f"--target={target}")
