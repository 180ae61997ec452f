"""Small models that the tests of the command line, of verify and of the generated code share."""

import numpy as np
from onnx import TensorProto, helper

from tests.support import make_graph, make_model, node, random


def linear(batch="batch"):
    """x[batch, 10] to y[batch, 5]."""
    weights = {"weight": random(5, 10), "bias": random(5)}
    return make_model([node("Gemm", "x weight bias", "y", transB=1, name="layer")], {"x": [batch, 10]}, ["y"], weights)


def unary(operator, description=(4,), **attributes):
    return make_model([node(operator, "x", "y", **attributes)], {"x": description}, ["y"], opset=18)


def network(batch="batch"):
    """image[batch, 3, 14, 14] to scores[batch, 10], through every kind of vector kernel."""
    shapes = {"stem": (16, 3, 3, 3), "expand": (40, 16, 1, 1), "depthwise": (40, 1, 3, 3), "project": (24, 40, 1, 1)}
    shapes |= {"stem_bias": (16,), "dense": (24, 10), "gain": (10,)}
    nodes = [
        node("Conv", "image stem stem_bias", "a", pads=[1, 1, 1, 1]),
        node("Relu", "a", "b"),
        node("Conv", "b expand", "c"),
        node("Sigmoid", "c", "d"),
        node("Conv", "d depthwise", "e", group=40, pads=[1, 1, 1, 1]),
        node("Conv", "e project", "f"),
        node("MaxPool", "f", "g", kernel_shape=[2, 2], strides=[2, 2]),
        node("ReduceMean", "g", "h", axes=[2, 3], keepdims=0),
        node("MatMul", "h dense", "i"),
        node("LayerNormalization", "i gain", "j"),
        node("Softmax", "j", "scores"),
    ]
    weights = {name: random(*shape) / 4 for name, shape in shapes.items()}
    return make_model(nodes, {"image": [batch, 3, 14, 14]}, ["scores"], weights)


def doubling_loop():
    """Doubles x[3] `steps` times and collects each value in history, whose length only the data decides."""
    body = make_graph(
        [node("Identity", "go", "go_on"), node("Add", "value value", "twice"), node("Identity", "twice", "seen")],
        {"step": (np.int64, []), "go": (np.bool_, []), "value": [3]},
        {"go_on": (np.bool_, []), "twice": [3], "seen": [3]},
    )
    nodes = [node("Loop", ["steps", "", "x"], "last history", body=body)]
    return make_model(nodes, {"steps": (np.int64, []), "x": [3]}, ["last", "history"])


def branches(if_true, if_false, operand):
    """The attributes of an If that applies one of two operators."""
    return {
        f"{branch}_branch": make_graph([node(operator, operand, branch)], {}, [branch])
        for branch, operator in (("then", if_true), ("else", if_false))
    }


def irregular():
    """Branches, found sizes, checked indices, an unused input and the less usual element types."""
    nodes = [
        node("Gather", "values indices", "picked"),
        node("If", "flag", "bent", **branches("Sin", "Erf", "picked")),
        node("NonZero", "values", "places"),
        node("Cast", "values", "half", to=TensorProto.FLOAT16),
        node("Cast", "values", "wide", to=TensorProto.DOUBLE),
        node("Sqrt", "wide", "root"),
        node("Cast", "values", "whole", to=TensorProto.INT32),
        node("Div", "whole whole", "ratio"),
        node("ArgMax", "values", "label"),
    ]
    inputs = {"values": ["length"], "indices": (np.int64, ["picks"]), "flag": (np.bool_, []), "unused": (np.uint8, [2])}
    return make_model(nodes, inputs, ["bent", "places", "half", "root", "ratio", "label"])


def everything():
    """The models above side by side, so that one build shows all kinds of code."""
    model = network()
    for part in irregular(), doubling_loop():
        for field in "node", "input", "output":
            getattr(model.graph, field).extend(getattr(part.graph, field))
    return model


def stateful():
    """Adds the rows of x to a total and appends them to a cache as columns. `index` picks a column, and may fail."""
    nodes = [
        node("ReduceSum", "x first", "sum", keepdims=0),
        node("Add", "total_in sum", "total_out"),
        node("Transpose", "x", "columns"),
        node("Concat", "cache_in columns", "cache_out", axis=1),
        node("Gather", "cache_out index", "picked", axis=1),
        node("Add", "picked total_out", "y"),
    ]
    inputs = {"x": ["rows", 2], "index": (np.int64, []), "total_in": [2], "cache_in": [2, "past"]}
    return make_model(nodes, inputs, ["y", "total_out", "cache_out"], {"first": [0]})


def containers():
    """Appends x to a sequence, and hands an optional through."""
    nodes = [node("SequenceInsert", "items x", "longer"), node("OptionalHasElement", "maybe", "has")]
    model = make_model([*nodes, node("Identity", "maybe", "same")], {"x": [1, 2]}, ["longer", "has", "same"])
    tensor = helper.make_tensor_type_proto(TensorProto.FLOAT, [None, 2])
    model.graph.input.insert(0, helper.make_value_info("items", helper.make_sequence_type_proto(tensor)))
    model.graph.input.insert(1, helper.make_value_info("maybe", helper.make_optional_type_proto(tensor)))
    return model


HOSTILE_NAMES = ["</script><script>window.broken=1</script>", "<!--<script>", "\"'`${x}\\", "a\n\x1b\u202e\u2028@DATA@"]


def hostile():
    """A chain whose nodes, tensors and dimension have such names. BAD stands for bytes that are not UTF-8."""
    names = [*HOSTILE_NAMES, "<img src=x onerror='window.broken=1'>BAD"]
    tensors = [f"{name}." for name in names] + ["y"]
    nodes = [node("Softmax", [tensors[i]], [tensors[i + 1]], name=name) for i, name in enumerate(names)]
    model = make_model(nodes, {tensors[0]: [names[0], 4]}, ["y"], name=names[0])
    return model.SerializeToString().replace(b"BAD", b"\xff\xc0\xfe")
