"""Random operators: what they draw, and that the caller's seed alone decides it."""

import ctypes

import numpy as np
import pytest
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

from tests.irregular import STRICT, assert_safely_agrees, model_of
from tests.support import compile_model, make_graph, node, onnxcc, random, run, save_model

COUNT = 20000
CHANCES = np.array([0.1, 0, 0.6, 0.3])
OUTPUTS = {
    "uniform": np.float32,
    "twin": np.float32,
    "half": np.float16,
    "normal": np.float64,
    "normal_like": np.float32,
    "coin": np.bool_,
    "classes": np.int64,
    "dropped": np.float32,
    "mask": np.bool_,
    "passes": np.float32,
}


def drawing_model():
    step = [node("RandomUniform", "", "drawn", shape=[COUNT // 2]), node("Identity", "go", "go_on")]
    body = make_graph(step, {"i": (np.int64, []), "go": (np.bool_, [])}, ["go_on", "drawn"])
    nodes = [
        node("RandomUniform", "", "uniform", shape=[COUNT], low=-1.0, high=3.0),
        node("RandomUniform", "", "twin", shape=[COUNT], low=-1.0, high=3.0),
        node("RandomUniformLike", "x", "half", dtype=TensorProto.FLOAT16),
        node("RandomNormal", "", "normal", shape=[2, COUNT // 2], mean=5.0, scale=2.0, dtype=TensorProto.DOUBLE),
        node("RandomNormalLike", "x", "normal_like", seed=1.0),
        node("Bernoulli", "x", "coin", dtype=TensorProto.BOOL),
        node("Multinomial", "logits", "classes", sample_size=COUNT, dtype=TensorProto.INT64),
        node("Dropout", "x ratio yes", "dropped mask"),
        node("Loop", "two yes", "passes", body=body),
    ]
    with np.errstate(divide="ignore"):
        logits = np.float32([np.log(CHANCES) + 300])
    return model_of(nodes, {"x": ["count"]}, {"logits": logits, "ratio": np.float32(0.75), "yes": True, "two": 2})


@pytest.fixture(scope="module")
def draw(tmp_path_factory):
    folder = tmp_path_factory.mktemp("random")
    source = compile_model(drawing_model(), folder, "--target", "portable", "--dim", f"count={COUNT}")
    run("cc", *STRICT, "-shared", "-fPIC", source, "-lm", "-o", folder / "model.so")
    library = ctypes.CDLL(str(folder / "model.so"))
    library.model_workspace_size.restype = ctypes.c_size_t

    def call(seed):
        workspace = ctypes.create_string_buffer(library.model_workspace_size())
        outputs = {name: np.zeros(COUNT, dtype) for name, dtype in OUTPUTS.items()}
        arrays = [np.full(COUNT, 0.2, np.float32), *outputs.values()]
        size = ctypes.c_size_t(len(workspace))
        assert library.model_run(workspace, size, ctypes.c_uint64(seed), *(array.ctypes for array in arrays)) == 0
        return outputs

    return call


def assert_share(happened, chance):
    """Within five standard deviations."""
    assert abs(happened.mean() - chance) <= 5 * np.sqrt(chance * (1 - chance) / happened.size)


def test_distributions(draw):
    drawn = draw(0)
    for unit in (drawn["uniform"] + 1) / 4, drawn["half"], drawn["passes"]:
        assert unit.min() >= 0
        assert unit.max() < 1
        for point in 0.01, 0.3, 0.5, 0.9:
            assert_share(unit < point, point)
    for standard in (drawn["normal"] - 5) / 2, drawn["normal_like"]:
        for point, chance in (-2, 0.02275), (0, 0.5), (1, 0.84134), (3, 0.99865):
            assert_share(standard < point, chance)
    assert_share(drawn["coin"], 0.2)
    for number, chance in enumerate(CHANCES):
        assert_share(drawn["classes"] == number, chance)
    assert_share(drawn["mask"], 0.25)
    np.testing.assert_allclose(drawn["dropped"], drawn["mask"] * 0.8, 1e-6)


def test_the_seed_decides(draw):
    first, again, other = draw(1), draw(1), draw(2)
    for name in OUTPUTS:
        assert np.array_equal(first[name], again[name])
        assert not np.array_equal(first[name], other[name])


def test_nodes_passes_neighbours_and_seeds_are_independent(draw):
    drawn = draw(3)
    uniform = drawn["uniform"]
    pairs = (
        (uniform, drawn["twin"]),
        drawn["passes"].reshape(2, -1),
        (uniform[1:], uniform[:-1]),
        (uniform, draw(4)["uniform"]),
    )
    for first, second in pairs:
        assert_share((first < np.median(first)) == (second < np.median(second)), 0.5)


def test_every_variant_draws_what_the_evaluator_does(tmp_path):
    model = save_model(drawing_model(), tmp_path)
    onnxcc("verify", model, "--reference", "builtin", "--dim", "count=37", "--cflags", "-O0")


def test_dropout_with_a_seed_draws_as_the_reference_does():
    inputs = {"x": ["rows", 5], "ratio": [], "training": (np.bool_, [])}
    model = model_of([node("Dropout", "x ratio training", "y mask", seed=77)], inputs)
    feeds = [
        {"x": random(rows, 5), "ratio": np.array(0.5, np.float32), "training": np.array(training)}
        for rows, training in ((400, True), (3, False), (0, True))
    ]
    assert_safely_agrees(model, feeds, expected_list=[ReferenceEvaluator(model).run(None, feed) for feed in feeds])


@pytest.mark.parametrize(("opset", "attributes"), [(1, {"is_test": 1}), (6, {}), (7, {}), (10, {})])
def test_old_dropout_passes_its_input_on(tmp_path, opset, attributes):
    model, x = model_of([node("Dropout", "x", "y", ratio=0.3, **attributes)], {"x": [4]}, opset=opset), random(4)
    assert_safely_agrees(model, [{"x": x}], expected_list=[[x]])
    assert "seed" not in compile_model(model, tmp_path).with_suffix(".h").read_text()
