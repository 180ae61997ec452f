"""Published int8 networks agree with ONNX Runtime."""

import onnx
import pytest

from models import catalogue
from models.inputs import draw_inputs
from tests.support import assert_agrees


@pytest.mark.parametrize("name", ["mlperf_ad_int8", "mlperf_kws_int8", "microkws_qoperator"])
def test_agrees_with_onnx_runtime(name):
    """The MLPerf models sum floats between their quantizers, so the order of a sum can move a rare input by a step."""
    path = catalogue.published(name).path
    if not path.exists():
        pytest.skip(f"{path.name} is not in PUBLISHED_MODELS")
    graph = onnx.load(path).graph
    assert_agrees(path, [draw_inputs(graph, {}, {}, seed) for seed in range(10)])
