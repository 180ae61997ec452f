"""Taking quantized models apart at their quantized tensors."""

import os
import re
import tempfile
from unittest.mock import patch

import numpy as np
import onnx

from onnxcc import backend
from tests.support import ONNXCC, declare, onnxcc, run_reference, save_model


def quantized_tensors(model):
    return [node.output[0] for node in model.graph.node if re.match("Q(uantize)?Linear|QGemm", node.op_type)]


def returning(model, names):
    result = onnx.ModelProto()
    result.CopyFrom(model)
    del result.graph.output[:], result.graph.value_info[:]
    result.graph.output.extend(declare(name, None) for name in names)
    return result


def prepare(model, *options, flags="-O1"):
    with patch.dict(os.environ, ONNXCC=str(ONNXCC), CFLAGS=flags):
        return backend.prepare(model, options=options)


def real_arithmetic(model, *options):
    """The kernels that hold or compute a real."""
    with tempfile.TemporaryDirectory() as folder:
        dump = onnxcc("info", save_model(model, folder), "--dump-after=fuse", *options).stderr
    return [
        line for line in dump.splitlines() if re.search("float|double", line.split("#")[0]) and " constant" not in line
    ]


def layer_differences(model, feeds_list, *options):
    """For each quantized tensor, the steps from ours to the definition, which is given our inputs to that layer.

    Also returns our tensors, for each feed.
    """
    names = quantized_tensors(model)
    compiled = prepare(returning(model, names), *options, flags="-O0")
    answers = [dict(zip(names, compiled.run(feeds), strict=True)) for feeds in feeds_list]
    cut = returning(model, names)
    for node in cut.graph.node:
        node.input[:] = [f"{name} as given" if name in names else name for name in node.input]
    cut.graph.input.extend(declare(f"{name} as given", answers[0][name]) for name in names)
    differences = {name: [] for name in names}
    for feeds, ours in zip(feeds_list, answers, strict=True):
        defined = run_reference(cut, feeds | {f"{name} as given": ours[name] for name in names})
        for name, expected in zip(names, defined, strict=True):
            differences[name].append(np.abs(ours[name].astype(np.int64) - expected))
    return {name: np.array(steps) for name, steps in differences.items()}, answers


def cut_at_dynamic_quantizers(model, feeds):
    """A value within an ulp of a rounding boundary may fall either way, and the layers after it magnify that step: ONNX
    Runtime with and without its optimiser then differs from itself by 0.07. So each quantizer gets ONNX Runtime's
    input, and what we would have given it is compared instead.

    Changes the transformer and its feeds, and returns the expected outputs."""
    rows = [size.dim_param or size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim]
    quantizers = [node for node in model.graph.node if node.op_type == "DynamicQuantizeLinear"]
    model.graph.output.extend(declare(node.input[0], None) for node in quantizers)
    expected = [run_reference(model, feed) for feed in feeds]
    for position, node in enumerate(quantizers, len(model.graph.output) - len(quantizers)):
        node.input[0] = f"given_{position}"
        shape = [*rows, expected[0][position].shape[2]]
        model.graph.input.append(declare(node.input[0], shape))
        for feed, answers in zip(feeds, expected, strict=True):
            feed[node.input[0]] = answers[position]
    return expected
