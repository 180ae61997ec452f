"""Real networks agree with ONNX Runtime through the stand-in. Slow, so pytest runs this file only when it is named."""

import onnx
import pytest

from models import catalogue
from models.inputs import draw_inputs, training_rows
from tests.cuda.support import needs_toolkit, stand_in
from tests.support import assert_agrees, open_session

pytestmark = needs_toolkit

FURTHER = [catalogue.published("caffe2_squeezenet_f16"), *catalogue.named("mlperf_kws_int8 forest_small_1024")]
CASES = {case.name: case for case in [*catalogue.SELECTIONS["suite"], *FURTHER]}
# These pool over the whole image, so they take any size.
REDUCED = [case.name for case in catalogue.IMAGE_NETWORKS if case.path.parent == catalogue.SCRIPTED]
SIDE = 96


def reduced(path):
    model = onnx.load(path)
    del model.graph.value_info[:]
    for dimension in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        dimension.dim_value = SIDE
    return model


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_onnx_runtime(name, tmp_path):
    case = CASES[name]
    if case.path.parent == catalogue.PUBLISHED and not case.path.exists():
        pytest.skip(f"{case.path.name} is not in PUBLISHED_MODELS")
    model = reduced(case.path) if name in REDUCED else case.path
    graph = model.graph if name in REDUCED else onnx.load(case.path, load_external_data=False).graph
    feeds = draw_inputs(graph, case.shapes, case.ranges)
    if case.batch:
        feeds = dict.fromkeys(feeds, training_rows(case.path)[: case.batch])
    expected = open_session(model, integer_kernels="int8" in name).run(None, feeds)
    shapes = [f"--shape={key}={'x'.join(map(str, value.shape))}" for key, value in feeds.items()]
    with stand_in(tmp_path):
        options = "--target=cuda", "--weights=file", "--cflags=-O0", *shapes
        assert_agrees(model, [feeds], *options, expected_list=[expected])
