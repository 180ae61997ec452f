"""Published int8 networks are integer code, within a step of ONNX's definition, and agree with ONNX Runtime."""

from collections import Counter

import numpy as np
import onnx
import pytest

from models import catalogue
from models.inputs import declared_shape, draw_inputs
from tests.quantized import layer_differences, prepare, real_arithmetic
from tests.support import assert_agrees, open_session

TINY = {case.name: case.path for case in catalogue.TINY}
INPUTS, MOST_OF_A_CLASS = 1000, 800


def load(path):
    if not path.exists():
        pytest.skip(f"{path.stem} is not in PUBLISHED_MODELS")
    return onnx.load(path)


def smooth_image(shape, seed):
    """Waves of random lengths and directions in each channel, around a random level."""
    generator = np.random.default_rng(seed)
    _, height, width, channels = shape
    waves = 6
    rates = generator.normal(size=(2, waves)) * np.exp(generator.uniform(-3, 0.5, waves))
    phases = rates[0] * np.arange(height)[:, None, None] + rates[1] * np.arange(width)[:, None]
    colours = generator.normal(size=(waves, 1)) + 0.4 * generator.normal(size=(waves, channels))
    image = np.sin(phases + generator.uniform(0, 7, waves)) @ colours * generator.uniform(5, 40)
    return np.clip(image + generator.uniform(-60, 90), -128, 127).astype(np.int8)[None]


@pytest.mark.parametrize("name", ["mlperf_ad_int8", "mlperf_kws_int8", "microkws_qoperator"])
def test_agrees_with_onnx_runtime(name):
    path = catalogue.published(name).path
    graph, session = load(path).graph, open_session(path, integer_kernels=True)
    feeds = [draw_inputs(graph, {}, {}, seed) for seed in range(10)]
    assert_agrees(path, feeds, expected_list=[session.run(None, feed) for feed in feeds])


@pytest.mark.parametrize("name", TINY)
def test_each_layer_is_within_a_step_of_the_definition(name):
    model = load(TINY[name])
    (given,) = model.graph.input
    feeds = [draw_inputs(model.graph, {}, {}, seed) for seed in range(10)]
    if len(shape := declared_shape(given)) == 4:
        feeds += [{given.name: smooth_image(shape, seed)} for seed in range(20)]
    assert real_arithmetic(model) == []
    differences, answers = layer_differences(model, feeds)
    assert {layer: steps.max() for layer, steps in differences.items() if steps.max() > 1} == {}
    # Returning every layer changes how they are fused, which must not change a bit.
    assert_agrees(TINY[name], feeds, expected_list=[[answer[model.graph.output[0].name]] for answer in answers])


@pytest.mark.parametrize("integer_kernels", [False, True], ids=["as written", "integer kernels"])
@pytest.mark.parametrize("name", [name for name in TINY if name != "mlperf_ad_int8"])
def test_the_top_class_is_onnx_runtimes(name, integer_kernels):
    model = load(TINY[name])
    (given,) = model.graph.input
    session, compiled = open_session(model, integer_kernels), prepare(model)
    winners, agreed = Counter(), 0
    # Only the reference's answer decides which inputs count.
    for seed in range(50 * INPUTS):
        feed = {given.name: smooth_image(declared_shape(given), seed)}
        theirs = session.run(None, feed)[0][0]
        if winners[theirs.argmax()] < MOST_OF_A_CLASS:
            winners[theirs.argmax()] += 1
            agreed += theirs[compiled.run(feed)[0].argmax()] == theirs.max()
        if winners.total() == INPUTS:
            break
    print(f"{agreed} of {winners.total()} agree, from {seed + 1} drawn; the winners: {sorted(winners.values())}")
    assert winners.total() == INPUTS and agreed >= 0.98 * INPUTS
