"""Published int8 networks agree with ONNX Runtime's integer kernels."""

import onnx
import pytest

from models import catalogue
from models.inputs import draw_inputs
from tests.support import assert_agrees, open_session


@pytest.mark.parametrize("name", ["mlperf_ad_int8", "mlperf_kws_int8", "microkws_qoperator"])
def test_agrees_with_onnx_runtime(name):
    path = catalogue.published(name).path
    if not path.exists():
        pytest.skip(f"{path.name} is not in PUBLISHED_MODELS")
    graph, session = onnx.load(path).graph, open_session(path, integer_kernels=True)
    feeds = [draw_inputs(graph, {}, {}, seed) for seed in range(10)]
    assert_agrees(path, feeds, expected_list=[session.run(None, feed) for feed in feeds])
