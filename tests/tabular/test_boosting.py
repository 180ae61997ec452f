"""LightGBM, XGBoost and CatBoost, in their default exports, agree with ONNX Runtime and with the library."""

import numpy as np
import pytest

from models.inputs import agrees
from tests.tabular.checks import BOOSTERS, CLASSES, ROWS, assert_agrees_on_rows, booster, export, training_data

CATEGORY = 3


def trained(library, task):
    """With missing values, and a column of categories whose order says nothing of the target."""
    rows, target = training_data(task, 1500, missing=True)
    ranks = np.argsort(np.argsort(target + np.random.default_rng(0).normal(0, 1, len(target))))
    rows[:, CATEGORY] = np.random.default_rng(0).permutation(12)[ranks * 12 // len(ranks)]
    if library == "lightgbm":
        return booster(library, task, n_estimators=30).fit(rows, target, categorical_feature=[CATEGORY]), rows
    if library == "xgboost":
        kinds = ["c" if column == CATEGORY else "q" for column in range(rows.shape[1])]
        return booster(library, task, n_estimators=30, enable_categorical=True, feature_types=kinds).fit(
            rows, target
        ), rows
    # CatBoost refuses to export a model that was told of categories, so it gets their codes as numbers.
    return booster(library, task, n_estimators=30).fit(rows, target), rows


@pytest.mark.parametrize("task", CLASSES)
@pytest.mark.parametrize("library", BOOSTERS)
def test_categories_and_missing_values(library, task):
    estimator, rows = trained(library, task)
    model = export(estimator, rows)
    modes = {mode for each in model.graph.node for field in each.attribute for mode in field.strings}
    assert (b"BRANCH_EQ" in modes) == (library != "catboost")
    outputs = assert_agrees_on_rows(model, {model.graph.input[0].name: rows})
    assert agrees(outputs[0].ravel(), estimator.predict(rows[:ROWS]).ravel())
    if CLASSES[task]:
        assert agrees(outputs[1], estimator.predict_proba(rows[:ROWS]))
