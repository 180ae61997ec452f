"""Products of one row read as few weights as they can, and still give ONNX Runtime's answers."""

import numpy as np
import pytest

from tests.kernels import fired
from tests.support import assert_agrees, make_model, node, random

SPARSE = "schedule: a sparse row"


def rectified_product(rows, weights):
    nodes = [node("Add", "x x", "doubled"), node("MatMul", "doubled first", "a"), node("Relu", "a", "b")]
    constants = {"first": np.eye(len(weights), dtype=np.float32), "weights": weights}
    return make_model([*nodes, node("MatMul", "b weights", "y")], {"x": [rows, len(weights)]}, ["y"], constants)


@pytest.mark.parametrize("rows", [1, "rows"])
def test_the_zeros_of_a_rectified_row_are_skipped(rows):
    model, x = rectified_product(rows, random(101, 131)), random(1, 101)
    feeds = [x, abs(x), -abs(x), np.where(x > 2, np.float32("nan"), x)]
    assert fired(model)[SPARSE]
    feeds += [random(0, 101), random(3, 101)] if rows == "rows" else []
    assert_agrees(model, [{"x": each} for each in feeds], sanitized=True)


def test_zero_times_an_infinite_weight_is_still_nan():
    weights = random(101, 131)
    weights[5, 7] = np.inf
    assert not fired(rectified_product(1, weights))[SPARSE]
    assert_agrees(rectified_product(1, weights), [{"x": -abs(random(1, 101))}], "--target=native")


def test_a_recurrent_product_turns_round_at_each_step():
    constants = {"w": random(1, 4 * 67, 3), "r": random(1, 4 * 67, 67) / 8}
    model = make_model([node("LSTM", "x w r", "y", hidden_size=67)], {"x": ["steps", 1, 3]}, ["y"], constants)
    assert fired(model)["schedule: columns there and back"]
    assert_agrees(model, [{"x": random(steps, 1, 3)} for steps in (1, 2, 5)], "--target=native", sanitized=True)
