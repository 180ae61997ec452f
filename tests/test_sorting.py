"""TopK, Unique and NonMaxSuppression: open dimensions, ties, NaN and empty tensors."""

import numpy as np

from tests.irregular import assert_safely_agrees, model_of, texts
from tests.support import node, random, refusal


def test_top_k_with_ties_nan_and_a_k_from_data():
    nodes = [
        node("TopK", "x k", "a a_at", axis=1),
        node("TopK", "x k", "b b_at", axis=-2, largest=0),
        node("TopK", "wide k", "c c_at", axis=1),
        node("TopK", "whole k", "d d_at", axis=1, largest=0),
    ]
    shape = ["rows", "length", 2]
    inputs = {"x": shape, "wide": (np.float64, shape), "whole": (np.int64, shape), "k": (np.int64, [1])}
    feeds = []
    for rows, length, k in (3, 40, 7), (1, 9, 9), (2, 5, 1), (2, 5, 0), (0, 4, 2):
        x = np.round(random(rows, length, 2) * 2)
        whole = x.astype(np.int64) << 59
        x[:, 1], x[:, 3, 0], x[:, 2, 1] = np.nan, np.inf, -np.inf
        feeds.append({"x": x, "wide": x.astype(np.float64), "whole": whole, "k": np.array([k])})
    assert_safely_agrees(model_of(nodes, inputs), feeds)


def test_top_k_of_the_first_opset():
    model = model_of([node("TopK", "x", "y at", k=3)], {"x": [2, 5]}, opset=1)
    assert_safely_agrees(model, [{"x": random(2, 5)}])
    assert "k exceeds" in refusal(model_of([node("TopK", "x", "y at", k=6)], {"x": [2, 5]}, opset=1))


def test_unique_numbers_rows_and_texts():
    cases = [("x", {}), ("x", {"axis": 0, "sorted": 0}), ("x", {"axis": -1}), ("words", {}), ("words", {"sorted": 0})]
    nodes = [
        node("Unique", name, [f"{kind}{i}" for kind in ("y", "first", "group", "count")], **attributes)
        for i, (name, attributes) in enumerate(cases)
    ]
    model = model_of(nodes, {"x": ["rows", "columns"], "words": (np.object_, ["count"])})
    feeds = [
        {"x": np.round(random(30, 2)) + 0, "words": texts("b", "", "é", "a", "ab", "", "z", "é", "日本")},
        {"x": np.round(random(1, 9)) + 0, "words": texts()},
    ]
    assert_safely_agrees(model, feeds)


def test_unique_counts_all_nans_as_one_value_that_comes_last():
    x = np.array([1, np.nan, 3, 0, -0.0, -np.nan, -np.inf], np.float32)
    model = model_of([node("Unique", "x", "y first group count")], {"x": ["length"]})
    inputs = [x, x[:0]]
    assert_safely_agrees(
        model, [{"x": x} for x in inputs], expected_list=[np.unique(x, True, True, True) for x in inputs]
    )


def test_suppression_of_thousands_of_boxes():
    nodes = [
        node("NonMaxSuppression", "boxes scores most overlap least", "corners"),
        node("NonMaxSuppression", "boxes scores most overlap", "centres", center_point_box=1),
        node("NonMaxSuppression", "boxes scores", "none"),
    ]
    inputs = {"boxes": ["images", "count", 4], "scores": ["images", "classes", "count"]}
    model = model_of(nodes, inputs | {"most": (np.int64, [1]), "overlap": [1]}, {"least": np.float32([-0.5])})
    feeds = []
    for images, classes, count, most, overlap in (1, 1, 3000, 2**63 - 1, 0.3), (2, 3, 50, 4, 0), (1, 2, 0, 5, 0.5):
        boxes, scores = np.abs(random(images, count, 4)), np.round(random(images, classes, count), 1)
        boxes[:, ::7, 2] = boxes[:, ::7, 0]
        feeds.append({"boxes": boxes, "scores": scores, "most": np.array([most]), "overlap": np.float32([overlap])})
    assert_safely_agrees(model, feeds)
