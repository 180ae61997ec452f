"""Seeded inputs for a model, and ONNX Runtime's answers to them."""

import itertools
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

Shapes = Mapping[str, tuple[int, ...]]
Ranges = Mapping[str, tuple[Any, Any]]
Tensors = dict[str, NDArray[Any]]

SYLLABLES = "ba", "de", "ki", "lon", "mu", "nar", "o", "pel", "si", "tru"
WORDS = list(map("".join, itertools.product(SYLLABLES, repeat=3)))


def fed_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    constants = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in constants]


def declared_shape(value: onnx.ValueInfoProto) -> tuple[int, ...]:
    """Open dimensions become 1."""
    return tuple(max(dimension.dim_value, 1) for dimension in value.type.tensor_type.shape.dim)


def natural_range(dtype: np.dtype[Any]) -> tuple[int, int]:
    """Bytes are quantized values and fill their type; wider integers may be indices, for which 0 and 1 are safe."""
    if dtype.kind == "f":
        return -1, 1
    if dtype in (np.int8, np.uint8):
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return 0, 1


def draw_inputs(graph: onnx.GraphProto, shapes: Shapes, ranges: Ranges, seed: int = 0) -> Tensors:
    generator = np.random.default_rng(seed)
    inputs: Tensors = {}
    for value in fed_inputs(graph):
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        shape = shapes.get(value.name, declared_shape(value))
        low, high = ranges.get(value.name, natural_range(dtype))
        drawn = generator.uniform(low, high, shape) if dtype.kind == "f" else generator.integers(low, high + 1, shape)
        if dtype.kind == "O":
            picks = (generator.integers(len(WORDS), size=int(count)) for count in np.ravel(drawn))
            drawn = np.reshape([" ".join(WORDS[pick] for pick in text) for text in picks], shape)
        inputs[value.name] = np.asarray(drawn, dtype)
    return inputs


def training_rows(model: Path) -> NDArray[Any]:
    """What models/tabular.py kept beside the model."""
    rows: NDArray[Any] = np.load(model.with_suffix(".rows.npy"))
    return rows.astype(object) if rows.dtype.kind == "U" else rows


def provide_locale(folder: Path) -> None:
    """ONNX Runtime cannot load a StringNormalizer without this locale, which many machines lack."""
    locale = folder / "en_US.UTF-8"
    if not locale.exists():
        folder.mkdir(exist_ok=True)
        subprocess.run(["localedef", "-i", "en_US", "-f", "UTF-8", locale], check=True)
    os.environ["LOCPATH"] = str(folder)


def dense(value: Any) -> Any:
    """ZipMap's list of dictionaries as the rows that the generated C returns. Other values stay as they are."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return np.array([list(row.values()) for row in value], np.float32)
    return value


class Reference:
    """A model loaded in ONNX Runtime, on one thread."""

    def __init__(self, path: Path, is_optimised: bool = True) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        if not is_optimised:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def answer(self, inputs: Tensors) -> Tensors:
        names = [output.name for output in self.session.get_outputs()]
        return dict(zip(names, map(dense, self.session.run(names, inputs)), strict=True))


def distance(answer: NDArray[Any], reference: NDArray[Any]) -> float:
    return float(np.max(np.abs(answer.astype(np.float64) - reference), initial=0))


def agrees(answer: NDArray[Any], reference: NDArray[Any]) -> bool:
    """The rule of `onnxcc verify`: floats are close relative to the largest finite one, and all else is equal."""
    if reference.dtype.kind != "f":
        return np.array_equal(answer, reference)
    largest = float(np.max(np.abs(reference), where=np.isfinite(reference), initial=0))
    tolerance = (1e-2 if reference.itemsize == 2 else 1e-4) * largest + 1e-6
    return np.allclose(answer, reference, rtol=0, atol=tolerance, equal_nan=True)
