"""Axes and ranks that are not known from constants."""

import numpy as np

from tests.bundle import Bundle
from tests.support import QUICK, assert_agrees, make_model, node, onnxcc, random, refusal, save_model, write_data_sets


def test_axes_of_tensors_with_open_dimensions():
    bundle = Bundle(19)
    for operator in "ReduceMean", "ReduceLogSumExp":
        bundle.add(operator, "x", "pair", keepdims=0)
    bundle.add("Squeeze", bundle.add("ReduceMax", "x", "pair"), "pair")
    bundle.add("Unsqueeze", "x", "pair")
    bundle.add("CumSum", "x", "single", reverse=1)
    bundle.add("Slice", "x", [1, -1], [9, -9], "pair", [2, -1])
    bundle.add("Pad", "x", [1, 0, -1, 2], "", "pair", mode="edge")
    bundle.add("CenterCropPad", "x", [5, 2], axes=[-1, 0])
    feeds = [
        {"x": random(n, 3, 4), "pair": np.int64(pair), "single": np.array(pair[0])}
        for n, pair in [(2, [0, 2]), (5, [-1, 1]), (3, [1, 0])]
    ]
    bundle.check(*feeds, shapes={"x": ["n", 3, 4]}, options=["--target", "portable"], sanitized=True)


def test_the_declared_rank_fixes_an_open_length():
    nodes = [
        node("Reshape", "x shape", "reshaped"),
        node("ReduceSum", "x axes", "summed", keepdims=0),
        node("Unsqueeze", "x axes", "widened"),
        node("Squeeze", "x", "squeezed"),
        node("Tile", "x repeats", "tiled"),
    ]
    lists = {"shape": [-1, 2], "axes": [2], "repeats": [2, 1, 3]}
    inputs = {"x": ["n", 1, 4]} | {name: (np.int64, [None]) for name in lists}
    ranks = {"reshaped": 2, "summed": 2, "widened": 4, "squeezed": 2}
    model = make_model(nodes, inputs, {name: [None] * rank for name, rank in ranks.items()} | {"tiled": None})
    assert_agrees(model, [{"x": random(3, 1, 4)} | {name: np.int64(row) for name, row in lists.items()}], *QUICK)
    assert "the length of" in refusal(make_model(nodes[:1], inputs, ["reshaped"]))


def test_bad_arguments_give_a_status(tmp_path):
    nodes = [node("ReduceSum", "x axes", "y"), node("NegativeLogLikelihoodLoss", "x labels", "loss")]
    good = {"x": random(2, 3), "axes": np.int64([1]), "labels": np.int64([0, 2])}
    model = make_model(nodes, good, ["y", "loss"])
    for name, values, status in ("axes", [2], "sizes do not fit"), ("labels", [0, 3], "index"):
        data = write_data_sets(tmp_path / name, model, [good | {name: np.int64(values)}], [[random(2, 1), random()]])
        result = onnxcc("verify", save_model(model, tmp_path), "--data", data, *QUICK, status=1)
        assert status in result.stdout + result.stderr
