"""Real networks, compiled once each with their dimensions left open, agree with ONNX Runtime at several sizes."""

import numpy as np
import onnx
import pytest

from models import catalogue
from models.inputs import draw_inputs
from tests.support import assert_agrees, make_model, node, run_reference

# Files from exporters that are long gone, and two with unusual layers.
FURTHER = [
    catalogue.published("winml_candy", ranges={"inputImage": (0, 255)}),
    catalogue.published("caffe2_squeezenet_f16"),
    catalogue.published("nnsplit_bilstm", ranges={"input": (0, 255)}),
    catalogue.CASES["magika_v3_3"],
]
CASES = {case.path.stem: case for case in [*catalogue.SELECTIONS["core"], *FURTHER]}
TOKEN_INPUTS = ("input_ids", "attention_mask", "token_type_ids")

# Keyed by the start of the file's name. The sizes fall on both sides of the register tiles' edges.
OPEN_SIZES = {
    "linear": [{"input": (batch, 10)} for batch in (1, 2, 7, 33, 1000)],
    "mlperf_resnet8": [{"input_1": (batch, 32, 32, 3)} for batch in (1, 3, 8)],
    "mlperf_vww": [{"input_1": (batch, 96, 96, 3)} for batch in (1, 3, 8)],
    "mtcnn_pnet": [{"input_1": shape} for shape in ((1, 50, 66, 3), (1, 12, 12, 3), (2, 13, 97, 3), (3, 121, 35, 3))],
    "mobilenet_v2": [{"input": (batch, 3, 224, 224)} for batch in (1, 2, 3)],
    "silero_vad": [{"input": (batch, 576), "state": (2, batch, 128)} for batch in (1, 1, 3)],
    "nnsplit": [{"input": shape} for shape in ((1, 40), (1, 2), (3, 126))],
    "winml_candy": [{"inputImage": (1, 3, 720, 720)}],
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


@pytest.mark.parametrize("target", [[], ["--target", "portable"]], ids=["auto", "portable"])
@pytest.mark.parametrize("name", CASES)
def test_agrees_with_onnx_runtime(name, target):
    case = CASES[name]
    if case.path.parent == catalogue.PUBLISHED and not case.path.exists():
        pytest.skip(f"{case.path.name} is not in PUBLISHED_MODELS")
    assert_agrees(case.path, list(draw_feeds(case)), *target)


def upgraded(old):
    """The same network in a current opset. Only a bias along `axis` and a shape as an attribute need rewriting."""
    nodes, constants = [], {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in old.initializer}
    for each in old.node:
        inputs, settings = list(each.input), {field.name: list(field.ints) or field.i for field in each.attribute}
        if each.op_type == "Add":
            assert (settings.pop("broadcast"), settings.pop("axis")) == (1, 1)
            constants[inputs[1]] = constants[inputs[1]].reshape(-1, 1, 1)
        if each.op_type == "Reshape":
            inputs.append(f"shape_{each.output[0]}")
            constants[inputs[1]] = np.int64(settings.pop("shape"))
        nodes.append(node(each.op_type, inputs, list(each.output), **settings))
    model = make_model(nodes, {}, [old.output[0].name], constants)
    model.graph.input.append(old.input[0])
    return model


def test_a_file_of_ir_version_1_that_onnx_runtime_refuses():
    path = catalogue.published("torch02_superres").path
    if not path.exists():
        pytest.skip(f"{path.name} is not in PUBLISHED_MODELS")
    graph = onnx.load(path).graph
    feeds = draw_inputs(graph, {}, {})
    assert_agrees(path, [feeds], expected_list=[run_reference(upgraded(graph), feeds)])
