"""Extents that are formulas of the open dimensions or of found sizes."""

import re

import numpy as np

from tests.support import assert_agrees, make_model, node, onnxcc, random, save_model


def test_the_first_and_last_row_of_an_open_axis_broadcast():
    nodes = [
        node("Slice", "x minus_one end", "last"),
        node("Slice", "x zero one", "first"),
        node("Sub", "first x", "difference"),
        node("Mul", "difference last", "y"),
    ]
    bounds = {"minus_one": [-1], "end": [2**63 - 1], "zero": [0], "one": [1]}
    model = make_model(nodes, {"x": ["rows", 3]}, ["y"], bounds)
    assert_agrees(model, [{"x": random(rows, 3)} for rows in (0, 1, 5)], "--target=portable", sanitized=True)


def test_a_found_size_keeps_its_bound_through_reals(tmp_path):
    nodes = [
        node("NonZero", "x", "places"),
        node("Size", "places", "count"),
        node("Cast", "count", "real", to=1),
        node("Mul", "real factor", "limit"),
        node("Range", "start limit step", "y"),
    ]
    model = make_model(
        nodes, {"x": [6]}, ["y"], {"factor": np.float32(2.5), "start": np.float32(0), "step": np.float32(1)}
    )
    assert re.search(r"y: float \[at most 15\]", onnxcc("info", save_model(model, tmp_path)).stdout)
    assert_agrees(model, [{"x": np.float32([1] * count + [0] * (6 - count))} for count in (0, 3, 6)], sanitized=True)


def test_a_sequence_of_found_length_keeps_the_bound_of_its_data():
    nodes = [
        node("Compress", "x keep", "kept"),
        node("SplitToSequence", "kept", "pieces"),
        node("SequenceInsert", "pieces kept", "longer"),
        node("ConcatFromSequence", "longer", "y", axis=0),
    ]
    feeds = {"x": random(5000), "keep": random(5000, seed=1) < 2}
    assert_agrees(make_model(nodes, {"x": ["n"], "keep": (np.bool_, ["n"])}, ["y"]), [feeds], "--target=portable")
