"""The MLPerf Tiny int8 networks give the same bits on both emulated boards as on this machine."""

import onnx
import pytest

from models import catalogue
from models.inputs import draw_inputs
from tests.cortex import CORES, assert_equals_host, floating_point, linked_assembly


@pytest.fixture(params=catalogue.SELECTIONS["tiny"], ids=lambda case: case.name)
def model(request):
    if not request.param.path.exists():
        pytest.skip(f"the source of {request.param.path.name} is not in PUBLISHED_MODELS")
    loaded = onnx.load(request.param.path)
    loaded.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    return loaded


def test_the_boards_equal_the_host(model, tmp_path):
    assert_equals_host(model, [draw_inputs(model.graph, {}, {}, seed) for seed in range(4)], tmp_path, *CORES)


def test_no_floating_point(model, tmp_path):
    for core in CORES:
        assert not floating_point(linked_assembly(model, tmp_path, core), core)
