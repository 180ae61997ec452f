"""Train the tabular models that are timed. NAME.onnx is the default export, NAME.rows.npy holds training rows, and
NAME.txt is LightGBM's own file."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxmltools
import skl2onnx
from lightgbm import LGBMModel, LGBMRegressor
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier, XGBModel

from models.tables import Array, classification, documents, regression

KEPT_ROWS = 4096


def forest(trees: int, leaves: int) -> Any:
    return LGBMRegressor(n_estimators=trees, num_leaves=leaves, n_jobs=1, deterministic=True, verbose=-1)


def scaled(estimator: Any) -> Any:
    return make_pipeline(StandardScaler(), estimator)


BUILDERS = {
    "forest_small": lambda: (forest(248, 28), regression(20000, 8)),
    "forest_large": lambda: (forest(500, 255), regression(30000, 50)),
    "random_forest": lambda: (RandomForestClassifier(random_state=0), classification(5000, 21, 3)),
    "xgboost_classes": lambda: (XGBClassifier(n_jobs=1), classification(8000, 27, 5)),
    "pipeline_linear": lambda: (scaled(LogisticRegression()), classification(KEPT_ROWS, 30, 3)),
    "pipeline_svm": lambda: (scaled(SVC(probability=True, random_state=0)), classification(2048, 20, 3)),
    "pipeline_neighbours": lambda: (scaled(KNeighborsClassifier()), classification(2048, 20, 3)),
    "pipeline_tfidf": lambda: (
        make_pipeline(TfidfVectorizer(), LogisticRegression()),
        documents(KEPT_ROWS, 10000, 80, 4),
    ),
}


def convert(estimator: Any, rows: Array) -> onnx.ModelProto:
    """Export a trained estimator as its converter does when it is given no option."""
    if isinstance(estimator, LGBMModel | XGBModel):
        converter = onnxmltools.convert_lightgbm if isinstance(estimator, LGBMModel) else onnxmltools.convert_xgboost
        model: onnx.ModelProto = converter(estimator, initial_types=[("X", FloatTensorType([None, rows.shape[1]]))])
    else:
        model = skl2onnx.to_onnx(estimator, rows[:1])
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help=f"NAME is one of {', '.join(BUILDERS)}")
    for path in parser.parse_args().paths:
        estimator, (rows, target) = BUILDERS[path.stem]()
        estimator.fit(rows, target)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path.with_suffix(".rows.npy"), rows[:KEPT_ROWS])
        if isinstance(estimator, LGBMModel):
            estimator.booster_.save_model(path.with_suffix(".txt"))
        onnx.save(convert(estimator, rows), path)


if __name__ == "__main__":
    main()
