"""Tree ensembles reach the same leaves as in ONNX Runtime, in each of their forms."""

import json

import numpy as np
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from tests.forests import FEATURES, MODES, THRESHOLDS, grown
from tests.kernels import fired
from tests.support import QUICK, assert_agrees, make_model, node, onnxcc, random, refusal, run_reference, save_model


def forest(operator, attributes, dtype=np.float32, outputs="y", version=3):
    step = node(operator, "x", outputs, domain="ai.onnx.ml", **attributes)
    model = make_model([step], {"x": (dtype, ["n", FEATURES])}, outputs.split())
    model.opset_import.add(domain="ai.onnx.ml", version=version)
    return model


def regressor(attributes, targets=1, dtype=np.float32, **more):
    return forest("TreeEnsembleRegressor", attributes | {"n_targets": targets} | more, dtype)


def feeds(dtype=np.float32, thresholds=THRESHOLDS, counts=(1, 7, 300)):
    """Values at each threshold and one ulp either side."""
    at = np.asarray(thresholds, dtype)
    values = np.concatenate([at, -at, np.nextafter(at, dtype(np.inf)), np.nextafter(at, dtype(-np.inf))])
    return [{"x": np.random.default_rng(count).choice(values, (count, FEATURES))} for count in counts]


MANY = np.concatenate([THRESHOLDS, random(3000)])


@pytest.mark.parametrize(
    ("form", "attributes", "targets", "dtype"),
    [
        ("mask a forest", {"trees": 21, "leaves": 40}, 1, np.float32),
        ("mask a forest", {"trees": 30, "leaves": 9, "each_for_one": True}, 3, np.float64),
        ("mask a forest", {"trees": 16, "leaves": 31, "thresholds": MANY}, 4, np.float32),
        ("sweep a forest", {"trees": 30, "leaves": 256, "modes": MODES[:4], "thresholds": MANY}, 1, np.float32),
        ("sweep a forest", {"trees": 30, "leaves": 250, "modes": MODES[:4]}, 2, np.float64),
        ("walk a forest abreast", {"trees": 9, "leaves": 300, "thresholds": MANY}, 3, np.float32),
    ],
)
def test_each_form_reaches_the_same_leaves(form, attributes, targets, dtype):
    model = regressor(grown(targets=targets, **attributes), targets, dtype, base_values=[0.5] * targets)
    given = feeds(dtype, attributes.get("thresholds", THRESHOLDS))
    assert fired(model)[f"rewrite: {form}"] == 1
    assert_agrees(model, given, "--rtol=0", "--atol=0", sanitized=True)
    assert_agrees(model, given, "--rtol=0", "--atol=0", *QUICK)
    if dtype == np.float32 and form != "walk a forest abreast":
        assert_agrees(model, given, "--rtol=0", "--atol=0", "--target=wasm", "--cflags=-O1")


@pytest.mark.parametrize("aggregate", ["AVERAGE", "MIN", "MAX"])
def test_aggregates_and_transforms(aggregate):
    attributes = grown(4, 6, 5) | {"aggregate_function": aggregate}
    for transform, goal in ("NONE", "speed"), ("SOFTMAX", "size"), ("LOGISTIC", "size"), ("SOFTMAX_ZERO", "size"):
        assert_agrees(regressor(attributes, 5, post_transform=transform), feeds(), *QUICK, f"--optimize={goal}")


def test_integer_features_and_trees_of_one_leaf():
    attributes = grown(5, 7, 3, votes="class", each_for_one=True) | {"classlabels_int64s": [4, 5, 6]}
    assert_agrees(
        forest("TreeEnsembleClassifier", attributes, np.int64, "label y"),
        [{"x": np.int64(random(50, FEATURES) * 4)}],
        *QUICK,
    )
    for goal in "speed", "size":
        assert_agrees(regressor(grown(5, 1)), feeds(), *QUICK, f"--optimize={goal}")


@pytest.mark.parametrize("goal", ["speed", "size"])
def test_sets_of_categories_and_shared_branches(goal):
    """The third tree starts inside the first. ONNX's evaluator, which answers here, gets a copy of that branch."""
    members = np.float32([*range(2, 90, 2), np.nan, -1, 3, np.nan])
    attributes = {
        "n_targets": 2,
        "nodes_featureids": [0, 1, 0, 2, 1],
        "nodes_modes": numpy_helper.from_array(np.uint8([6, 0, 6, 3, 0])),
        "nodes_splits": numpy_helper.from_array(np.float32([0, 40, 0, 20, 40])),
        "membership_values": numpy_helper.from_array(members),
        "nodes_missing_value_tracks_true": [1, 0, 0, 1, 0],
        "nodes_truenodeids": [1, 0, 2, 4, 0],
        "nodes_trueleafs": [0, 1, 1, 1, 1],
        "nodes_falsenodeids": [2, 1, 3, 5, 1],
        "nodes_falseleafs": [0, 1, 1, 1, 1],
        "leaf_targetids": [0, 1, 0, 1, 1, 1],
        "leaf_weights": numpy_helper.from_array(np.float32([1, 2, 4, 8, 16, 32])),
    }
    shared, copied = (forest("TreeEnsemble", attributes | {"tree_roots": [0, 3, last]}, version=5) for last in (1, 4))
    given = feeds(thresholds=[*range(90), np.nan])
    assert_agrees(
        shared,
        given,
        *QUICK,
        f"--optimize={goal}",
        expected_list=[ReferenceEvaluator(copied).run(None, feed) for feed in given],
    )


def test_classifiers():
    attributes = grown(9, 6, 3, votes="class", each_for_one=True) | {"post_transform": "SOFTMAX"}
    named = forest("TreeEnsembleClassifier", attributes | {"classlabels_strings": ["a", "b", "é"]}, outputs="label y")
    assert_agrees(named, feeds(), *QUICK)


@pytest.mark.parametrize(("transform", "low"), [("NONE", 0), ("NONE", -9), ("LOGISTIC", -9), ("LOGISTIC", 0)])
def test_one_score_for_two_classes(transform, low):
    """Training libraries take the logistic function of a margin, even where no leaf happens to be negative."""
    attributes = grown(4, 6, votes="class")
    attributes["class_weights"] = [max(weight, low) / 32 for weight in attributes["class_weights"]]
    as_targets = {name.replace("class_", "target_"): column for name, column in attributes.items()}
    attributes |= {"classlabels_int64s": [7, 5], "post_transform": transform}
    feed = feeds()[-1]
    score = run_reference(regressor(as_targets), feed)[0]
    second = 1 / (1 + np.exp(-score)) if transform == "LOGISTIC" else score
    scores = np.hstack([-second if (transform, low) == ("NONE", -9) else 1 - second, second])
    model = forest("TreeEnsembleClassifier", attributes, outputs="label y")
    assert_agrees(model, [feed], *QUICK, expected_list=[[np.int64([7, 5])[scores.argmax(1)], scores]])


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("nodes_truenodeids", 5, 0, "tree 1, node 0: it leads back to node 0, which makes a cycle"),
        ("nodes_falsenodeids", 5, 77, "tree 1, node 0: its child 77 is missing"),
        ("nodes_featureids", 5, 24, "tree 1, node 0: feature 24 is out of range"),
        ("nodes_featureids", 0, -1, "tree 0, node 0: feature -1 is out of range"),
        ("nodes_values", slice(8, None), [], "tree 1, node 3: nodes_values has 8 values, but nodes_treeids has 10"),
        ("nodes_nodeids", 9, 3, "tree 1, node 3: it is listed twice"),
        ("nodes_modes", 0, "BRANCH", 'tree 0, node 0: there is no mode "BRANCH"'),
        ("target_ids", 0, 1, "it votes for target 1, but there are 1"),
        ("target_nodeids", 0, 50, "tree 0, node 50: it has a weight, but is missing"),
    ],
)
def test_a_malformed_forest_is_refused_by_tree_and_node(name, place, value, message):
    attributes = grown(2, 3)
    attributes[name][place] = value
    assert message in refusal(regressor(attributes))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_small_forest_takes_eight_bytes_a_node_beside_its_leaves(tmp_path, dtype):
    trees, leaves = 20, 400
    path = save_model(regressor(grown(trees, leaves, modes=MODES[:4], thresholds=MANY), dtype=dtype), tmp_path)
    weights = json.loads(onnxcc("info", "--json", "--optimize=size", path).stdout)["weights"]
    assert weights <= trees * (8 * (2 * leaves - 1) + leaves * np.dtype(dtype).itemsize)
