"""Trains and converts a classifier and runs it, as a user of ONNX Runtime would."""

import pickle
from pathlib import Path

import numpy as np
import onnxruntime as ort
from lightgbm import LGBMClassifier
from onnxmltools import convert_lightgbm
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.datasets import load_wine

rows, classes = load_wine(return_X_y=True)
rows = rows.astype(np.float32)
classifier = LGBMClassifier(verbose=-1, n_jobs=1).fit(rows, classes)
model = convert_lightgbm(classifier, initial_types=[("row", FloatTensorType([None, rows.shape[1]]))])

session = ort.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
name, (label, probabilities) = session.get_inputs()[0].name, session.get_outputs()
results = [[value.name, value.type] for value in (label, probabilities)]
results += [session.get_inputs()[0].shape, session.run(None, {name: rows[:1]})]
results += [session.run([probabilities.name], {name: rows}), session.run([label.name], {name: rows})]
np.testing.assert_array_equal(results[-1][0], classifier.predict(rows))
Path("results.pickle").write_bytes(pickle.dumps(results))
