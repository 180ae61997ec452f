"""Normalisations, losses and running sums, where ONNX's own cases leave gaps."""

import numpy as np

from tests.bundle import Bundle
from tests.support import QUICK, random, run_reference

OPEN = {"x": ["n", 4, "length"], "labels": (np.int64, ["n", "length"])}
CHANNEL_PARAMETERS = [abs(random(4, seed=seed)) + np.float32(0.1) for seed in range(4)]


def test_open_dimensions():
    bundle = Bundle(21)
    bundle.add("BatchNormalization", "x", *CHANNEL_PARAMETERS, training_mode=1, momentum=0.7, results=3)
    bundle.add("MeanVarianceNormalization", "x", axes=[0, 2])
    bundle.add("GroupNormalization", "x", *CHANNEL_PARAMETERS[:2], num_groups=2)
    bundle.add("SoftmaxCrossEntropyLoss", "x", "labels", CHANNEL_PARAMETERS[0], ignore_index=-100, results=2)
    bundle.add("NegativeLogLikelihoodLoss", "x", "labels", ignore_index=-100, reduction="none")
    feeds = [
        {"x": random(n, 4, length), "labels": np.resize([3, -100, 0, 1], (n, length))}
        for n, length in [(1, 3), (3, 19)]
    ]
    bundle.check(*feeds, shapes=OPEN)


def test_batch_normalization_before_opset_14_trains_by_its_outputs():
    old, new = Bundle(9), Bundle()
    old.add("BatchNormalization", "x", *CHANNEL_PARAMETERS, results=5)
    new.add("BatchNormalization", "x", *CHANNEL_PARAMETERS, training_mode=1, results=3)
    x = random(2, 4, 3)
    expected = [*run_reference(new.model({"x": x}), {"x": x}), x.mean((0, 2)), x.var((0, 2))]
    old.check({"x": x}, expected_list=[expected], options=QUICK)


def test_masked_and_distant_values():
    bundle = Bundle(29)
    bundle.add("LogSoftmax", "x")
    bundle.add("LogCumSumExp", "x", axis=1)
    x = np.float32([[-np.inf, 1, 378], [0, -30, -np.inf], [-np.inf] * 3, [5, 5, 4]])
    with np.errstate(all="ignore"):
        bundle.check_with_evaluator({"x": x}, options=[*QUICK, "--rtol", "1e-5", "--atol", "0"])


def test_tile_in_the_first_opset():
    bundle = Bundle(1)
    bundle.add("Tile", "x", np.float32(3), np.float32(1))
    bundle.check({"x": random(2, 3)}, expected_list=[[np.tile(random(2, 3), (1, 3))]], options=QUICK)
