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
