"""Model-local functions and sparse tensors."""

import numpy as np
import pytest
from onnx import AttributeProto, helper, numpy_helper

from tests.support import QUICK, assert_agrees, make_graph, make_model, node, random, refusal, run_reference


def call(name, inputs, outputs, **attributes):
    return node(name, inputs, outputs, domain="local", **attributes)


def referring(made, kind=AttributeProto.FLOAT, **names):
    made.attribute.extend(AttributeProto(name=own, ref_attr_name=outer, type=kind) for own, outer in names.items())
    return made


def function(name, inputs, outputs, nodes, opset=17, **keywords):
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, inputs.split(), outputs.split(), nodes, imports, **keywords)


def with_functions(nodes, inputs, outputs, *functions):
    model = make_model(nodes, inputs, outputs, {"low": np.float32(-0.5)})
    model.opset_import.append(helper.make_opsetid("local", 1))
    model.functions.extend(functions)
    return model


def test_nesting_references_defaults_overloads_and_absent_inputs():
    leaky = referring(node("LeakyRelu", "x", "t"), alpha="slope")
    inner = function("Inner", "x low", "y t", [leaky, node("Clip", "t low", "y")], attributes=["slope"])
    branches = {
        "then_branch": make_graph([referring(call("Inner", "x", "a u"), slope="gain")], {}, ["a"]),
        "else_branch": make_graph([referring(node("Elu", "x", "b"), alpha="gain")], {}, ["b"]),
    }
    choice = [node("If", "flag", "y", **branches)]
    outer = function("Outer", "x flag", "y", choice, attribute_protos=[helper.make_attribute("gain", 3.0)])
    other = function("Inner", "x", "y", [node("Neg", "x", "y")], overload="negated")
    nodes = [call("Outer", "x flag", "a"), call("Outer", "x flag", "b", gain=0.25), call("Inner", "x", "c t")]
    nodes += [call("Inner", "x low", "d v", slope=2.0), call("Inner", "x", "e", overload="negated")]
    model = with_functions(nodes, {"x": ["n"], "flag": (np.bool_, [])}, list("abctde"), inner, outer, other)
    assert_agrees(model, [{"x": random(9), "flag": np.array(flag)} for flag in (True, False)], *QUICK)


def test_a_function_keeps_its_own_opset_and_runs_the_graph_that_it_is_given():
    old = function("Old", "x", "y", [node("Softmax", "x", "y")], opset=11)
    either = referring(node("If", "flag", "y"), AttributeProto.GRAPH, then_branch="work", else_branch="work")
    runner = function("Run", "flag", "y", [either], attributes=["work"])
    nodes = [call("Run", "flag", "y", work=make_graph([call("Old", "x", "r")], {}, ["r"]))]
    model = with_functions(nodes, {"x": [2, 3, 4], "flag": (np.bool_, [])}, ["y"], old, runner)
    x = random(2, 3, 4)
    expected = run_reference(make_model(old.node, {"x": x}, ["y"], opset=11), {"x": x})
    assert_agrees(model, [{"x": x, "flag": np.array(True)}], *QUICK, expected_list=[expected])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (call("First", "x", "y"), '"First" calls itself'),
        (node("Add", "x low", "y"), '"low" is not defined'),
        (node("Strange", "x", "y"), 'Strange (opset 17, in node "y/y/y")'),
        (call("Third", "x", "y"), "local.Third"),
    ],
)
def test_a_faulty_function(body, cause):
    functions = function("First", "x", "y", [call("Second", "x", "y")]), function("Second", "x", "y", [body])
    assert cause in refusal(with_functions([call("First", "x", "y")], {"x": [2]}, ["y"], *functions))


def sparse_model(positions):
    values = numpy_helper.from_array(np.float32([1.5, -2, 3]), "w")
    flat, coordinates = (
        helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])
        for indices in (positions, [[0, 0], [0, 2], [1, 1]])
    )
    nodes = [node("Constant", [], "c", sparse_value=coordinates), node("Mul", "x w", "t"), node("Add", "t c", "y")]
    model = make_model(nodes, {"x": [2, 3]}, ["y"])
    model.graph.sparse_initializer.append(flat)
    return model


def test_sparse_tensors_by_position_and_by_coordinates():
    assert_agrees(sparse_model([1, 3, 5]), [{"x": random(2, 3)}], *QUICK)
    assert "index 6, which is out of range" in refusal(sparse_model([1, 3, 6]))
