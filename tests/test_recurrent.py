"""RNN, GRU and LSTM in the options that ONNX's own cases leave out."""

import numpy as np
import pytest

from tests.bundle import Bundle
from tests.support import QUICK, make_model, node, random, refusal

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
BATCH, FEATURES, WIDTH = 2, 3, 5


def add_layer(bundle, operator, direction="forward", x="x", lengths="lengths", **attributes):
    sides, gates = 1 + (direction == "bidirectional"), GATES[operator] * WIDTH
    weights = random(sides, gates, FEATURES), random(sides, gates, WIDTH) / 2, random(sides, 2 * gates)
    state = (BATCH, sides, WIDTH) if attributes.get("layout") else (sides, BATCH, WIDTH)
    rest = [random(*state), *([random(*state, seed=1), random(sides, 3 * WIDTH)] if operator == "LSTM" else [])]
    attributes |= {"results": 2 + (operator == "LSTM"), "hidden_size": WIDTH, "direction": direction}
    bundle.add(operator, x, *weights, lengths, *rest, **attributes)


def sequences(*lengths):
    return [{"x": random(max(pair), BATCH, FEATURES), "lengths": np.int32(pair)} for pair in lengths]


@pytest.mark.parametrize(("steps", "options"), [(1, QUICK), ("steps", ())])
def test_directions_and_lengths(steps, options):
    bundle = Bundle()
    add_layer(bundle, "LSTM", clip=0.7)
    add_layer(bundle, "LSTM", "reverse", input_forget=1)
    add_layer(bundle, "LSTM", "bidirectional")
    add_layer(bundle, "GRU", "reverse", clip=0.7)
    add_layer(bundle, "GRU", "bidirectional", linear_before_reset=1)
    add_layer(bundle, "RNN", "bidirectional", clip=0.7)
    feeds = sequences([1, 1], [0, 1]) if steps == 1 else sequences([1, 1], [4, 2], [3, 6], [0, 2])
    bundle.check(*feeds, shapes={"x": [steps, BATCH, FEATURES]}, options=options)


def test_activations_take_their_parameters_in_order():
    bundle = Bundle()
    names = ["HardSigmoid", "Softsign", "LeakyRelu", "Sigmoid", "ScaledTanh", "Affine"]
    alpha, beta = [0.3, 0.1, 1.5, 0.8], [0.4, 0.7, 0.2]
    add_layer(bundle, "LSTM", "bidirectional", activations=names, activation_alpha=alpha, activation_beta=beta)
    add_layer(bundle, "LSTM", activations=["HardSigmoid", "Relu", "Elu"])
    add_layer(bundle, "GRU", activations=["Sigmoid", "ThresholdedRelu"], activation_alpha=[0.25])
    add_layer(bundle, "RNN", "bidirectional", activations=["Softplus", "Elu"], activation_alpha=[0.5])
    add_layer(bundle, "RNN", activations=["Relu", "Relu"])
    bundle.check(*sequences([3, 2]), options=QUICK)


def test_batch_first_layout():
    bundle = Bundle()
    for operator in GATES:
        add_layer(bundle, operator, "bidirectional", lengths="", layout=1)
    bundle.check_with_evaluator({"x": random(BATCH, 4, FEATURES)}, options=QUICK)


def test_scaled_tanh_has_no_defaults():
    layer = node("RNN", "x w w", "y", activations=["ScaledTanh"])
    assert "needs activation_alpha" in refusal(make_model([layer], {"x": [2, 1, 3]}, ["y"], {"w": random(1, 3, 3)}))
