"""Exports a layer and runs it, as a user of ONNX Runtime would."""

import pickle
from pathlib import Path

import numpy as np
import onnxruntime as ort
import torch

torch.manual_seed(0)
layer = torch.nn.Linear(10, 5).eval()
torch.onnx.export(layer, (torch.randn(2, 10),), "linear.onnx", input_names=["x"], dynamic_shapes=[{0: "batch"}])

options = ort.SessionOptions()
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
session = ort.InferenceSession("linear.onnx", options, providers=["CPUExecutionProvider"])
results = [[value.name, value.type, value.shape] for value in session.get_inputs() + session.get_outputs()]
results += [session.get_providers(), session.get_modelmeta().producer_name]
for batch in 1, 64:
    x = torch.randn(batch, 10)
    results.append(session.run(None, {session.get_inputs()[0].name: x.numpy()}))
    np.testing.assert_allclose(results[-1][0], layer(x).detach().numpy(), atol=1e-5)
Path("results.pickle").write_bytes(pickle.dumps(results))
