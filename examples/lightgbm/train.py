"""Train a LightGBM classifier on scikit-learn's wine data, and write wine.onnx into the working directory."""

import onnx
from lightgbm import LGBMClassifier
from onnxmltools import convert_lightgbm
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.datasets import load_wine

rows, classes = load_wine(return_X_y=True)
classifier = LGBMClassifier(verbose=-1).fit(rows, classes)
model = convert_lightgbm(classifier, initial_types=[("row", FloatTensorType([None, rows.shape[1]]))])
onnx.save(model, "wine.onnx")
