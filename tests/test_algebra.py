"""Rewrites that save work keep the answer, also where they must hold back."""

import numpy as np
import pytest

from tests.kernels import fired
from tests.support import assert_agrees, make_model, node, random

LOOKUP = "rewrite: look up a one-hot product"
QUICK = "--target=native", "--cflags=-O1"


@pytest.mark.parametrize(("weight", "lookups"), [(1, 1), (np.inf, 0)])
def test_a_number_that_matches_no_label_picks_no_row(weight, lookups):
    nodes = [
        node("Equal", "x labels", "hot"),
        node("Cast", "hot", "ones", to=1),
        node("MatMul", "ones weights", "sums"),
        node("Add", "sums bias", "biased"),
        node("Tanh", "biased", "y"),
    ]
    constants = {"labels": np.arange(-2, 7, dtype=np.float32), "weights": random(9, 20), "bias": random(20)}
    constants["weights"][3, 4] = weight
    x = np.float32([-3, -2, -0.0, 0.5, 6, 7, np.nan, np.inf, -1e30]).reshape(-1, 1)
    model = make_model(nodes, {"x": x}, ["y"], constants)
    assert fired(model)[LOOKUP] == lookups
    assert_agrees(model, [{"x": x}], "--target=native", sanitized=True)


def test_one_hot_counts_negative_numbers_from_the_back():
    nodes = [node("OneHot", "x depth values", "ones"), node("MatMul", "ones weights", "y")]
    x = np.array([-(2**63), -8, -7, -1, 0, 6, 7, 2**63 - 1])
    model = make_model(nodes, {"x": x}, ["y"], {"depth": 7, "values": np.float32([0, 1]), "weights": random(7, 20)})
    assert fired(model)[LOOKUP] == 1
    assert_agrees(model, [{"x": x}], "--target=native", sanitized=True)


def test_only_the_token_that_is_read_is_computed():
    nodes = [node("MatMul", "x weights", "all"), node("Softmax", "all", "scores"), node("Gather", "scores zero", "y")]
    model = make_model(nodes, {"x": [50, 30]}, ["y"], {"weights": random(30, 40), "zero": 0})
    assert fired(model)["rewrite: crop a tensor"] >= 4
    assert_agrees(model, [{"x": random(50, 30)}], *QUICK)


def test_assignments_to_slices_become_pieces():
    def box(*ranges):
        return np.stack(np.meshgrid(*(np.arange(*each) for each in ranges), indexing="ij"), -1)

    nodes = [node("ScatterND", "x first a", "once"), node("ScatterND", "once second b", "y")]
    feeds = {"x": random(5, 9, 20), "a": random(2, 3, 20), "b": random(3, 9, 4)}
    model = make_model(
        nodes, feeds, ["once", "y"], {"first": box((1, 3), (6, 9)), "second": box((2, 5), (9,), (7, 11))}
    )
    counts = fired(model)
    assert counts["rewrite: scatter a box as pieces"] == 2 and not counts["schedule: scatter"]
    assert_agrees(model, [feeds], *QUICK)


def test_gates_scale_the_weights_of_each_item():
    nodes = [node("Mul", "x gates", "gated"), node("Conv", "gated weights", "y")]
    model = make_model(
        nodes, {"x": ["n", 24, 9, 11], "gates": ["n", 24, 1, 1]}, ["y"], {"weights": random(19, 24, 1, 1)}
    )
    assert (
        fired(model)["rewrite: scale the weights"] == 1
        and not fired(model, "--optimize=size")["rewrite: scale the weights"]
    )
    assert_agrees(model, [{"x": random(n, 24, 9, 11), "gates": random(n, 24, 1, 1)} for n in (1, 3)], *QUICK)


def test_softmax_divides_after_the_product_and_a_masked_row_stays_nan():
    scores, values = random(6, 40), random(40, 24)
    scores[1, 5:], scores[2] = -np.inf, -np.inf
    feeds = {"scores": scores, "values": values}
    model = make_model([node("Softmax", "scores", "shares"), node("MatMul", "shares values", "y")], feeds, ["y"])
    assert fired(model)["rewrite: scale after a product"] == 1
    with np.errstate(invalid="ignore"):
        powers = np.exp(scores - scores.max(1, keepdims=True))
    assert_agrees(model, [feeds], *QUICK, expected_list=[[powers / powers.sum(1, keepdims=True) @ values]])


@pytest.mark.parametrize(("is_constant", "between"), [(False, "Identity"), (False, "Neg"), (True, "Identity")])
def test_shuffles_that_never_cancel(is_constant, between):
    nodes, constants = [], {"shape0": [6, 35], "shape1": [10, 21]}
    for i in range(40):
        nodes += [node("Reshape", f"x{i} shape{i % 2}", f"r{i}"), node("Transpose", f"r{i}", f"t{i}")]
        nodes.append(node(between, f"t{i}", f"x{i + 1}"))
    fed = {"other": random(21, 10)}
    (constants if is_constant else fed)["x0"] = random(210)
    model = make_model([*nodes, node("Add", "x40 other", "y")], fed, ["y"], constants)
    assert_agrees(model, [fed], "--target=portable", "--cflags=-O0 -fsanitize=undefined -fno-sanitize-recover=all")
