"""Real networks, compiled once each with their dimensions left open, agree with ONNX Runtime at several sizes."""

import numpy as np
import onnx
import pytest

from models import catalogue
from models.inputs import draw_inputs
from tests.support import assert_agrees

CASES = {case.path.stem: case for case in catalogue.SELECTIONS["core"]}
TOKEN_INPUTS = ("input_ids", "attention_mask", "token_type_ids")

# Keyed by the start of the file's name. The sizes fall on both sides of the register tiles' edges.
OPEN_SIZES = {
    "linear": [{"input": (batch, 10)} for batch in (1, 2, 7, 33, 1000)],
    "mlperf_resnet8": [{"input_1": (batch, 32, 32, 3)} for batch in (1, 3, 8)],
    "mlperf_vww": [{"input_1": (batch, 96, 96, 3)} for batch in (1, 3, 8)],
    "mtcnn_pnet": [{"input_1": shape} for shape in ((1, 50, 66, 3), (1, 12, 12, 3), (2, 13, 97, 3), (3, 121, 35, 3))],
    "mobilenet_v2": [{"input": (batch, 3, 224, 224)} for batch in (1, 2, 3)],
    "resnet": [{"input": (batch, 3, 224, 224)} for batch in (1, 3)],
    "minilm": [dict.fromkeys(TOKEN_INPUTS, shape) for shape in ((1, 16), (1, 1), (3, 7), (2, 33), (1, 128))],
}


def sizes_to_try(case):
    sizes = [sizes for prefix, sizes in OPEN_SIZES.items() if case.path.stem.startswith(prefix)]
    return sizes[0] if sizes else [case.shapes] * 3


def draw_feeds(case):
    graph = onnx.load(case.path, load_external_data=False).graph
    for seed, shapes in enumerate(sizes_to_try(case)):
        inputs = draw_inputs(graph, shapes, case.ranges, seed)
        if "attention_mask" in inputs:
            # Pad every row but the first, each more than the last.
            rows, length = inputs["attention_mask"].shape
            inputs["attention_mask"] *= np.arange(length) < length - 2 * np.arange(rows)[:, None]
        yield inputs


def required_options(case):
    """Silero's ranks depend on its sizes. Every other model must compile as it is."""
    if case.name != "silero_vad":
        return []
    return [f"--shape={name}={'x'.join(map(str, shape))}" for name, shape in case.shapes.items()]


@pytest.mark.parametrize("target", [[], ["--target", "portable"]], ids=["auto", "portable"])
@pytest.mark.parametrize("name", CASES)
def test_agrees_with_onnx_runtime(name, target):
    case = CASES[name]
    if case.path.parent == catalogue.PUBLISHED and not case.path.exists():
        pytest.skip(f"{case.path.name} is not in PUBLISHED_MODELS")
    assert_agrees(case.path, list(draw_feeds(case)), *required_options(case), *target)
