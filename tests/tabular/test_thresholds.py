"""Rows on the edge of every split of trained forests reach the leaves that they reach in ONNX Runtime."""

import numpy as np
import pytest
from onnx import compose, helper
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from tests.support import assert_agrees, open_session
from tests.tabular.checks import booster, export, training_data

FORESTS = {
    "lightgbm_shallow": ("regression", booster("lightgbm", "regression", n_estimators=37, num_leaves=28)),
    "lightgbm_deep": (
        "regression",
        booster("lightgbm", "regression", n_estimators=9, num_leaves=255, min_child_samples=2),
    ),
    "xgboost": ("multiclass", booster("xgboost", "multiclass", n_estimators=6)),
    "catboost": ("regression", booster("catboost", "regression", n_estimators=20)),
    "random_forest": ("multiclass", RandomForestClassifier(5, random_state=0)),
}
SCALERS = {"raw": None, "standard": StandardScaler(), "min_max": MinMaxScaler()}
COMPARISONS = {
    b"BRANCH_LEQ": np.less_equal,
    b"BRANCH_LT": np.less,
    b"BRANCH_GT": np.greater,
    b"BRANCH_GTE": np.greater_equal,
}


def mark_leaves(forest):
    """Gives each leaf its own whole number. The sums are then exact in any order, and change with any one leaf."""
    for field in forest.attribute:
        if field.name in ("target_weights", "class_weights"):
            field.floats[:] = np.random.default_rng(0).permutation(len(field.floats)) + 1
        elif field.name == "base_values":
            field.floats[:] = [0] * len(field.floats)
        elif field.name == "post_transform":
            field.s = b"NONE"


def visits(forest, rows):
    """For each split that some row reaches: that row's place, the feature and the threshold."""
    lists = {field.name.removeprefix("nodes_"): helper.get_attribute_value(field) for field in forest.attribute}
    places = {key: place for place, key in enumerate(zip(lists["treeids"], lists["nodeids"], strict=True))}
    pending = [((tree, 0), np.arange(len(rows))) for tree in set(lists["treeids"])]
    while pending:
        key, arrived = pending.pop()
        place = places[key]
        if len(arrived) and lists["modes"][place] != b"LEAF":
            feature, threshold = lists["featureids"][place], np.float32(lists["values"][place])
            yield arrived[0], feature, threshold
            values = rows[arrived, feature]
            taken = COMPARISONS[lists["modes"][place]](values, threshold)
            taken |= np.isnan(values) & bool(lists["missing_value_tracks_true"][place])
            pending += [
                ((key[0], lists[side][place]), arrived[mask])
                for side, mask in (("truenodeids", taken), ("falsenodeids", ~taken))
            ]


def float_at(rank):
    """The floats in their order, with zero at rank 0."""
    return np.copysign(np.abs(rank).astype(np.int32).view(np.float32), rank.astype(np.float32))


def edge_rows(forest, rows, scale):
    """Each split's row, with the feature set to the last raw values that scale to below the threshold and to at most
    it, the floats beside those, and the special values."""
    visitors, features, thresholds = map(np.array, zip(*visits(forest, scale(rows)), strict=True))
    cells, infinity = (np.arange(len(visitors)), features), int(np.float32(np.inf).view(np.int32))

    def changed(values):
        copy = rows[visitors]
        copy[cells] = values
        return copy

    edges = [np.nan, np.inf, -np.inf]
    for is_before in np.less, np.less_equal:
        low, high = np.full(len(visitors), -infinity), np.full(len(visitors), infinity)
        for _ in range(32):
            middle = (low + high) // 2
            before = is_before(scale(changed(float_at(middle)))[cells], thresholds)
            low, high = np.where(before, middle, low), np.where(before, high, middle)
        edges += [float_at(low), float_at(high)]
    return np.concatenate([changed(values) for values in edges])


def behind(front, model):
    joint = (front.graph.output[0].name, model.graph.input[0].name)
    graph = compose.merge_graphs(front.graph, model.graph, [joint])
    opsets = {each.domain: each for each in (*front.opset_import, *model.opset_import)}
    return helper.make_model(graph, opset_imports=opsets.values(), ir_version=front.ir_version)


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("name", FORESTS)
def test_every_split(name, scaler):
    task, estimator = FORESTS[name]
    rows, target = training_data(task, 1000, missing=True)
    front = SCALERS[scaler] and compose.add_prefix(export(clone(SCALERS[scaler]).fit(rows), rows), "front_")
    session = front and open_session(front)

    def scale(raw):
        return session.run(None, {"front_X": raw})[0] if front else raw

    model = export(clone(estimator).fit(scale(rows), target), rows)
    (forest,) = (each for each in model.graph.node if each.op_type.startswith("TreeEnsemble"))
    mark_leaves(forest)
    edges = edge_rows(forest, rows, scale)
    assert len(edges) > 4000
    model = behind(front, model) if front else model
    # Single rows and short batches may take another path than long ones.
    feeds_list = [{model.graph.input[0].name: part} for part in (edges, edges[-5:], *edges[::97, None])]
    for goal in "speed", "size":
        assert_agrees(model, feeds_list, f"--optimize={goal}", "--rtol=0", "--atol=0")
