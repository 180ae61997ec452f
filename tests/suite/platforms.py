"""The float and int8 suites on other platforms. Slow, so pytest runs this file only when it is named."""

import onnx
import pytest

from bench.course import plan
from models import catalogue
from models.inputs import distance, draw_inputs
from tests.kernels import ON_ARM
from tests.quantized import cut_at_dynamic_quantizers, prepare
from tests.support import assert_agrees
from tests.webassembly import ON_WASM

each_platform = pytest.mark.parametrize("options", [ON_WASM, ON_ARM], ids=["wasm", "aarch64"])
DYNAMIC = ["minilm_int8_128"]


def names(selection):
    return [case.name for case in catalogue.SELECTIONS[selection] if case.name not in DYNAMIC]


def load(name, weights=False):
    """The case, its model and one feed."""
    case = catalogue.CASES[name]
    if (case in catalogue.TINY or case.path.parent == catalogue.PUBLISHED) and not case.path.exists():
        pytest.skip(f"{case.path.stem} is not in PUBLISHED_MODELS")
    model = onnx.load(case.path, load_external_data=weights)
    return case, model, draw_inputs(model.graph, case.shapes, case.ranges)


@each_platform
@pytest.mark.parametrize("name", names("suite"))
def test_floats_agree_with_onnx_runtime(name, options):
    case, _, feed = load(name)
    assert_agrees(case.path, [feed], "--weights=file", *options)


@each_platform
@pytest.mark.parametrize("name", names("int8"))
def test_integers_have_the_bits_of_this_machine_which_are_near_onnx_runtimes(name, options):
    case, model, _ = load(name, weights=True)
    course, here = plan(case, model.graph), prepare(model)
    for (output, theirs), ours in zip(course.outputs.items(), here.run(course.inputs), strict=True):
        assert distance(ours, theirs) <= course.leeway[output]
    feeds = [course.inputs, *(draw_inputs(model.graph, case.shapes, case.ranges, seed) for seed in (1, 2))]
    expected = [list(here.run(feed)) for feed in feeds]
    assert_agrees(case.path, feeds, "--weights=file", "--rtol=0", "--atol=0", *options, expected_list=expected)


@each_platform
@pytest.mark.parametrize("name", DYNAMIC)
def test_dynamic_quantization_agrees_with_onnx_runtime_from_each_quantizer_to_the_next(name, options):
    _, model, feed = load(name, weights=True)
    expected = cut_at_dynamic_quantizers(model, [feed])
    assert_agrees(model, [feed], "--weights=file", *options, expected_list=expected)
