"""Sequences and optionals whose lengths, positions and shapes only the run decides."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.support import QUICK, assert_agrees, make_graph, make_model, node, onnxcc, random, refusal, save_model
from tests.test_boundary_options import call, library
from tests.test_control_flow import BOOL, COUNT, if_node, loop_node, status_text

CHECKED = "--target=portable", "--cflags=-fsanitize=address,undefined -fno-sanitize-recover=all"


def tensor(shape=None, kind=TensorProto.FLOAT):
    return helper.make_tensor_type_proto(kind, shape)


def sequence(shape=None, kind=TensorProto.FLOAT):
    return helper.make_sequence_type_proto(tensor(shape, kind))


def pieces(*lengths):
    return [random(2, length, 3, seed=seed) for seed, length in enumerate(lengths)]


def test_inserting_erasing_reading_and_joining_at_any_position():
    nodes = [
        node("SequenceInsert", "s x at", "longer"),
        node("SequenceErase", "longer gone", "shorter"),
        node("SequenceErase", "longer", "front"),
        node("SequenceAt", "longer gone", "item"),
        node("SequenceLength", "shorter", "length"),
        node("ConcatFromSequence", "longer", "joined", axis=-2),
        node("SequenceConstruct", "x item x", "listed"),
        node("SequenceErase", "listed gone", "two"),
    ]
    inputs = {"s": sequence([2, "n", 3]), "x": [2, "m", 3], "at": COUNT, "gone": COUNT}
    outputs = dict.fromkeys(["longer", "shorter", "front", "two"], sequence()) | dict.fromkeys(
        ["item", "length", "joined"]
    )
    cases = [((), 2, 0, 0), ((1, 4, 2), 3, 1, -2), ((5, 0, 1), 0, -3, 2), ((2, 3), 1, 2, 0)]
    feeds = [
        {"s": pieces(*lengths), "x": random(2, m, 3), "at": np.array(at), "gone": np.array(gone)}
        for lengths, m, at, gone in cases
    ]
    assert_agrees(make_model(nodes, inputs, outputs), feeds, *CHECKED)


def test_splitting_an_open_extent_and_stacking_the_pieces():
    nodes = [
        node("SplitToSequence", "x", "slices", axis=1, keepdims=0),
        node("SplitToSequence", "x size", "chunks", axis=1),
        node("SplitToSequence", "x sizes", "uneven", axis=-2),
        node("SplitToSequence", "x two", "known", axis=2),
        node("ConcatFromSequence", "slices", "stacked", axis=-1, new_axis=1),
        node("ConcatFromSequence", "slices", "joined", axis=1),
        node("ConcatFromSequence", "uneven", "whole", axis=1),
    ]
    inputs = {"x": [2, "n", 3], "size": COUNT, "sizes": (np.int64, ["count"])}
    outputs = dict.fromkeys(["slices", "chunks", "uneven", "known"], sequence())
    model = make_model(nodes, inputs, outputs | dict.fromkeys(["stacked", "joined", "whole"]), {"two": np.int64(2)})
    cases = [([1], 1), ([2, 0, 5], 3), ([3, 1], 9)]
    feeds = [{"x": random(2, sum(sizes), 3), "size": np.array(size), "sizes": np.int64(sizes)} for sizes, size in cases]
    assert_agrees(model, feeds, *CHECKED)


def test_mapping_over_tensors_of_different_shapes():
    inner = [
        node("Transpose", "item", "turned"),
        node("ReduceMax", "item", "top", axes=[1]),
        node("Add", "top x", "sum"),
    ]
    body = make_graph(inner, {"item": [2, None, 3], "x": [3]}, {"turned": [3, None, 2], "sum": [2, 1, 3]})
    nodes = [node("SequenceMap", "s bias", "a b", body=body), node("SequenceConstruct", "y y", "listed")]
    nodes += [node("SequenceMap", "listed bias", "c d", body=body)]
    inputs = {"s": sequence([2, "n", 3]), "bias": [3], "y": [2, 4, 3]}
    feeds = [{"s": pieces(*lengths), "bias": random(3), "y": random(2, 4, 3)} for lengths in ((3,), (1, 7, 2))]
    assert_agrees(make_model(nodes, inputs, dict.fromkeys("abcd", sequence())), feeds, *CHECKED)


def test_a_loop_that_only_appends_needs_no_more_room_than_its_steps(tmp_path):
    """As TorchScript exports a list that is filled in a loop and then stacked."""
    nodes = [
        node("SequenceAt", "rows i", "row"),
        node("Add", "row sum", "next"),
        node("SequenceInsert", "list next", "more"),
    ]
    loop = loop_node(["count", "", "start", "empty"], "last all", nodes, {"sum": [5], "list": sequence()}, "next more")
    nodes = [node("SplitToSequence", "x", "rows", keepdims=0), node("SequenceLength", "rows", "count")]
    nodes += [node("SequenceEmpty", [], "empty"), loop, node("ConcatFromSequence", "all", "y", axis=1, new_axis=1)]
    model = make_model(nodes, {"x": ["n", 5], "start": [5]}, ["y"])
    assert_agrees(model, [{"x": random(n, 5), "start": random(5)} for n in (1, 5000)], *QUICK)
    assert "y: float [5, n]" in onnxcc("info", save_model(model, tmp_path)).stdout


def test_a_loop_reads_and_changes_its_sequence_in_branches():
    grow = [node("SequenceAt", "list last", "end"), node("Concat", "end x", "long", axis=0)]
    grow += [node("SequenceInsert", "list long", "r")]
    nodes = [
        node("Equal", "i three", "drops"),
        if_node("drops", "next", [node("SequenceErase", "list first", "r")], grow),
    ]
    loop = loop_node(["count", "", "start"], "y", nodes, {"list": sequence()}, "next")
    constants = {"last": np.int64(-1), "first": np.int64(0), "three": np.int64(3)}
    nodes = [node("SequenceConstruct", "x", "start"), loop]
    model = make_model(nodes, {"x": [2, 3], "count": COUNT}, {"y": sequence()}, constants)
    assert_agrees(model, [{"x": random(2, 3), "count": np.array(count)} for count in (0, 2, 6)], *CHECKED)


def test_an_optional_tensor_starts_empty_and_is_carried():
    maybe = helper.make_optional_type_proto(tensor([None]))
    more = [node("OptionalGetElement", "held", "old"), node("Concat", "old x", "r", axis=0)]
    nodes = [node("OptionalHasElement", "held", "has"), if_node("has", "new", more, [node("Neg", "x", "r")])]
    loop = loop_node(["count", "", "none"], "y", [*nodes, node("Optional", "new", "next")], {"held": maybe}, "next")
    nodes = [node("Optional", [], "none", type=tensor([None])), loop, node("Identity", "given", "z")]
    model = make_model(nodes, {"x": [3], "count": COUNT, "given": maybe}, {"y": maybe, "z": maybe})
    x = random(3)
    feeds = [{"x": x, "count": np.array(count), "given": given} for count, given in ((0, x), (1, None), (3, x))]
    assert_agrees(model, feeds, *QUICK, expected_list=[[None, x], [-x, None], [np.concatenate([-x, x, x]), x]])


def test_a_sequence_of_texts():
    texts = sequence([None], TensorProto.STRING)
    model = make_model(
        [node("SequenceInsert", "s x at", "y")], {"s": texts, "x": (np.str_, [1]), "at": COUNT}, {"y": texts}
    )
    words = [np.array(["één", ""], object), np.array(["b"], object)]
    assert_agrees(model, [{"s": words, "x": np.array(["c"], object), "at": np.array(1)}], *QUICK)


def test_a_table_that_lies_gives_a_status(tmp_path):
    nodes = [node("SequenceAt", "s zero", "item"), node("ReduceSum", "item", "y", keepdims=0)]
    loaded = library(make_model(nodes, {"s": sequence(["n", "m", 2])}, ["y"], {"zero": np.int64(0)}), tmp_path)
    data, y = np.arange(8, dtype=np.float32), np.zeros(1, np.float32)
    assert call(loaded, [8, 2], data, np.int64([[1, 3, 2], [1, 1, 2]]), y)[0] == 0 and y == 15
    for first in [1, 4, 2], [1, 2, 3], [-1, 3, 2], [-1, -3, 2], [2**62 + 1, 3, 2], [2**31 - 1, 2**31 - 1, 2]:
        assert call(loaded, [8, 2], data, np.int64([first, [1, 1, 2]]), y)[0] == 3


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (node("SequenceAt", "s at", "y"), "index"),
        (node("ConcatFromSequence", "s", "y", axis=0), "do not fit"),
    ],
)
def test_what_does_not_fit_gives_a_status(tmp_path, last, cause):
    model = make_model([last], {"s": sequence([2, "n", 3]), "at": COUNT}, ["y"])
    assert cause in status_text(model, {"s": pieces(1, 2), "at": np.array(2)}, tmp_path)


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        (node("SequenceAt", "s at", "y"), "--shape"),
        (node("SequenceAt", "at at", "y"), "must be a sequence"),
        (node("Relu", "s", "y"), "must be a tensor"),
        (node("SequenceInsert", "s at", "y"), "float and int64"),
        (if_node("flag", "y", [node("Identity", "s", "r")], [node("Identity", "at", "r")]), "only one of the branches"),
    ],
)
def test_refusals(faulty, cause):
    assert cause in refusal(make_model([faulty], {"s": sequence(), "at": COUNT, "flag": BOOL}, ["y"]))
