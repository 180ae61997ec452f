"""A short seeded run of the fuzzer, and inputs that are too particular for it to find."""

import numpy as np
import pytest

from tests.hostile.generated.cases import QUICK, case, loop
from tests.hostile.generated.fuzzing import NULL_TEXT, TEXT_IN_WORKSPACE, Case, Fuzzer, build_driver
from tests.support import make_model, node


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    driver = build_driver(tmp_path_factory.mktemp("driver"))
    return lambda given, variant="narrow": Fuzzer(driver, given, variant, tmp_path_factory.mktemp("model")).build()


@pytest.mark.parametrize(("name", "variant"), [*((name, "narrow") for name in QUICK), ("quantized", "native")])
def test_any_input_gives_an_answer_or_a_status(build, name, variant):
    counts = build(QUICK[name], variant).fuzz("-seed=1", "-runs=600")
    assert counts["OK"] > 10
    assert len(counts) > 1


def test_texts_and_bools_may_hold_anything(build):
    nodes = [node("StringConcat", "x x", "twice"), node("Cast", "flag", "index", to=7)]
    fuzzer = build(
        case([*nodes, node("Gather", "twice index", "y")], fixed=[2], x=np.array(["a", "b"], object), flag=True)
    )
    assert fuzzer.status_of(flag=-1) == "OK"
    assert fuzzer.status_of(x=[0, NULL_TEXT]) == "TEXT"
    assert fuzzer.status_of(x=[0, TEXT_IN_WORKSPACE]) == "OVERLAP"


@pytest.mark.parametrize(("variant", "shape"), [("narrow", [2**17, 2**15 + 1, 1, 1]), ("portable", [2**17] * 4)])
def test_a_shape_from_data_cannot_wrap(build, variant, shape):
    nodes = [node("Reshape", "x shape", "moved"), node("ReduceMax", "moved", "y", keepdims=0)]
    fuzzer = build(case(nodes, fixed=[2**17], x=np.zeros(2**17, np.uint8), shape=shape), variant)
    assert fuzzer.status_of(shape=[2**15, 2, 1, -1]) == "OK"
    assert fuzzer.status_of() == "SHAPE"


def test_extents_from_data_cannot_wrap_past_their_room(build):
    model = make_model([node("ConstantOfShape", "shape", "y")], {"shape": (np.int64, [3])}, ["y"])
    fuzzer = build(Case(model, options=("--capacity=4096",), most_bytes=1 << 25))
    assert fuzzer.status_of(shape=[0, 4096, 4096]) == "OK"
    assert fuzzer.status_of(shape=[1024, 4096, 1024]) == "CAPACITY"


@pytest.mark.parametrize(("variant", "large"), [("narrow", 2**11), ("portable", 2**21)])
def test_an_empty_input_cannot_hide_extents_that_overflow(build, variant, large):
    model = make_model([node("ReduceSum", "x axes", "y")], {"x": list("abcd")}, ["y"], {"axes": [1, 2, 3]})
    fuzzer = build(Case(model), variant)
    for empty in "abcd":
        assert fuzzer.status_of(**{empty: 0}) == "OK"
    assert fuzzer.status_of(a=0, b=large, c=large, d=large) == "DIMENSION"


def test_a_constant_past_32_bits_is_not_cut_short(build):
    model = make_model([node("Expand", "x shape", "y")], {"x": ["n", 1, 1]}, ["y"], {"shape": [1, 2**16, 2**16]})
    assert build(Case(model)).status_of(n=1) == "DIMENSION"


def test_a_carried_square_cannot_outgrow_its_room(build):
    nodes = [node("Concat", "side side", "shape", axis=0), node("Expand", "one shape", "x_out")]
    given = loop(nodes, "x", "go x_out", x=np.uint8([[1]]), side=[2], one=np.uint8(1))
    # As an output it would be checked again.
    given.model.graph.node.append(node("ReduceMax", "x_out_last", "y"))
    given.model.graph.output[0].name = "y"
    given.options, given.most_bytes = ("--capacity=3000",), 1 << 25
    fuzzer = build(given)
    assert fuzzer.status_of() == "OK"
    assert fuzzer.status_of(side=[2049], limit=1) == "CAPACITY"
