"""What the tests of tabular models share: training data, exports, and the comparison with ONNX Runtime."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from catboost import CatBoost, CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from xgboost import XGBClassifier, XGBRegressor

from models import tables, tabular
from models.inputs import dense
from tests.support import assert_agrees, run_reference

ROWS = 100
CLASSES = {"regression": None, "binary": 2, "multiclass": 4}
BOOSTERS = {
    "lightgbm": (LGBMRegressor, LGBMClassifier, {"n_jobs": 1, "verbose": -1}),
    "xgboost": (XGBRegressor, XGBClassifier, {"n_jobs": 1}),
    "catboost": (
        CatBoostRegressor,
        CatBoostClassifier,
        {"thread_count": 1, "verbose": 0, "allow_writing_files": False},
    ),
}


def training_data(task, rows=400, features=7, missing=False):
    table, target = tables.regression(rows, features)
    if missing:
        # In one column the gaps follow the target, so that the trees learn to send them both ways.
        table[np.random.default_rng(1).random(table.shape) < 0.05] = np.nan
        table[target > np.quantile(target, 0.9), 0] = np.nan
    return table, tables.classes_of(target, CLASSES[task]) if CLASSES[task] else target


def booster(library, task, **settings):
    regressor, classifier, quiet = BOOSTERS[library]
    return (classifier if CLASSES[task] else regressor)(**quiet, **settings)


def export(estimator, rows):
    if not isinstance(estimator, CatBoost):
        return tabular.convert(estimator, rows)
    with tempfile.TemporaryDirectory() as folder:
        estimator.save_model(f"{folder}/model.onnx", format="onnx")
        return onnx.load(Path(folder) / "model.onnx")


def assert_agrees_on_rows(model, columns, varies=True):
    """On one row and on many. Returns ONNX Runtime's answers to the many, with ZipMap's maps as rows."""
    feeds_list = [{name: column[:count] for name, column in columns.items()} for count in (1, ROWS)]
    outputs = [dense(output) for output in run_reference(model, feeds_list[-1])]
    assert varies == any((output != output[0]).any() for output in outputs)
    assert_agrees(model, feeds_list)
    return outputs
