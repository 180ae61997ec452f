"""onnxcc.InferenceSession answers as ONNX Runtime's does, and says what is wrong with wrong arguments."""

import contextlib
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import onnx
import pytest
from onnx import helper

import onnxcc
from tests import samples
from tests.sessions import assert_same, session_of
from tests.support import ONNXCC, make_model, node, onnxruntime, open_session, random, run, save_model

pytestmark = pytest.mark.usefixtures("quick_sessions")


def classifier(labels):
    kind = "strings" if isinstance(labels[0], str) else "int64s"
    zipped = node("ZipMap", "scores", "probability", domain="ai.onnx.ml", **{f"classlabels_{kind}": labels})
    nodes = [node("Softmax", "x", "scores"), node("ArgMax", "x", "label", axis=1, keepdims=0), zipped]
    model = make_model(nodes, {"x": [None, 3]}, {"label": (np.int64, ["rows"]), "probability": None})
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 1))
    return model


def words():
    nodes = [node("StringConcat", "a b", "joined"), node("StringSplit", "joined", "pieces count")]
    return make_model(nodes, {"a": (object, ["n"]), "b": (object, [1])}, ["joined", "pieces", "count"], opset=20)


def counting():
    return make_model([node("Range", "zero n one", "y")], {"n": (np.int64, [])}, ["y"], {"zero": 0, "one": 1})


def filling():
    return make_model([node("ConstantOfShape", "shape", "y")], {"shape": (np.int64, [3])}, ["y"])


def from_map():
    model = make_model([node("DictVectorizer", "x", "y", domain="ai.onnx.ml", string_vocabulary=["a", "b"])], {}, ["y"])
    scalar = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [])
    model.graph.input.append(helper.make_value_info("x", helper.make_map_type_proto(onnx.TensorProto.STRING, scalar)))
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 1))
    return model


IRREGULAR = {
    "values": np.float32([4, 1, 9]),
    "indices": np.int64([2]),
    "flag": np.array(True),
    "unused": np.uint8([0, 0]),
}
ROWS = [random(3, 10), random(0, 10), random(10, 200).T, random(1, 10).tolist(), random(4, 20)[:, ::2], [[1] * 10]]
CASES = {
    "linear": (samples.linear(), [{"x": x} for x in ROWS]),
    "unnamed": (samples.linear(None), [{"x": np.frombuffer(b"\0" + random(10).tobytes(), "f", offset=1)[None]}]),
    "irregular": (samples.irregular(), [IRREGULAR]),
    "numbered": (classifier([7, 3, 5]), [{"x": random(rows, 3)} for rows in (1, 40)]),
    "named": (classifier(["é", "b", ""]), [{"x": random(2, 3)}]),
    "text": (words(), [{"a": a, "b": ["ß x"]} for a in (np.array(["a b", ""]), ["é"], np.array([1.5, None]))]),
    "containers": (samples.containers(), [{"items": [random(2, 2)], "maybe": random(3, 2), "x": random(1, 2)}]),
    "map": (from_map(), [{"x": {"b": 2.5}}]),
}


@pytest.mark.parametrize("name", CASES)
def test_values_and_their_descriptions_are_those_of_onnx_runtime(name):
    model, feeds_list = CASES[name]
    ours, theirs = session_of(model), open_session(model)
    for feeds in feeds_list:
        assert_same(ours.run(None, feeds), theirs.run(None, feeds))
    for mine, other in zip(
        ours.get_inputs() + ours.get_outputs(), theirs.get_inputs() + theirs.get_outputs(), strict=True
    ):
        assert (mine.name, mine.type) == (other.name, other.type)
        # ONNX Runtime does not infer the width of DictVectorizer's output.
        assert mine.shape == other.shape or (name, mine.name) == ("map", "y")


def test_an_optional_input_may_be_left_out():
    x = random(1, 2)
    assert_same(session_of(samples.containers()).run(None, {"items": [], "x": x}), [[x], np.array(False), None])


def test_output_names_choose_and_order_the_outputs():
    ours, theirs, feeds = session_of(classifier([7, 3, 5])), open_session(classifier([7, 3, 5])), {"x": random(2, 3)}
    for names in [], ["probability"], ("probability", "label"), ["label", "probability"]:
        assert_same(ours.run(names, feeds, onnxcc.RunOptions()), theirs.run(names, feeds))


def test_metadata_and_a_path_like(tmp_path):
    plain, model = samples.linear(), samples.linear()
    model.producer_name, model.domain, model.model_version, model.doc_string = "pröducer", "a.b", 3, '"*/\\\n' * 2000
    model.graph.doc_string = "about"
    helper.set_model_props(model, {"names": "{0: 'cat'}", "": ""})
    for each in plain, model:
        ours, theirs = asdict(onnxcc.InferenceSession(save_model(each, tmp_path)).get_modelmeta()), open_session(each)
        assert ours == {key: getattr(theirs.get_modelmeta(), key) for key in ours}


@pytest.mark.parametrize(
    ("names", "feeds", "error", "message"),
    [
        (None, {"x": np.zeros((1, 10))}, TypeError, "input 'x' is float64, but must be float32"),
        (None, {"x": np.zeros((1, 10), ">f4")}, TypeError, "input 'x' is >f4"),
        (None, {"x": random(2, 9)}, ValueError, "input 'x' has the shape (2, 9), but must be ('batch', 10)"),
        (None, {"x": random(10)}, ValueError, "another number of axes"),
        (None, {}, ValueError, "input 'x' is missing"),
        (None, {"x": None}, ValueError, "input 'x' is missing"),
        (None, {"x": random(1, 10), "z": 1}, ValueError, "there is no input 'z'; the inputs are ['x']"),
        (None, (random(1, 10),), TypeError, "must be a dict"),
        (["q"], {"x": random(1, 10)}, ValueError, "there is no output 'q'; the outputs are ['y']"),
        ("y", {"x": random(1, 10)}, TypeError, "must be a list"),
    ],
)
def test_wrong_arguments(names, feeds, error, message):
    with pytest.raises(error, match=re.escape(message)):
        session_of(samples.linear()).run(names, feeds)


def test_other_errors(tmp_path):
    with pytest.raises(ValueError, match="same extent in every input"):
        model = make_model([node("Add", "a b", "c")], {"a": ["n"], "b": ["n"]}, ["c"])
        session_of(model).run(None, {"a": random(2), "b": random(3)})
    for texts, error, message in (["a\0"], ValueError, "NUL"), (random(1), TypeError, "must be text"):
        with pytest.raises(error, match=message):
            session_of(words()).run(None, {"a": texts, "b": [""]})
    with pytest.raises(onnxcc.RunError, match="index"):
        session_of(samples.irregular()).run(None, IRREGULAR | {"indices": [3]})
    with pytest.raises(onnxcc.RunError, match="terminate"):
        session_of(samples.linear()).run(None, {}, onnxcc.RunOptions(terminate=True))
    with pytest.raises(onnxcc.CompileError, match="Lunch"):
        session_of(samples.unary("Lunch"))
    (tmp_path / "empty.onnx").touch()
    with pytest.raises(onnxcc.CompileError, match=r"onnxcc: empty\.onnx"):
        onnxcc.InferenceSession(tmp_path / "empty.onnx")
    with pytest.raises(FileNotFoundError):
        onnxcc.InferenceSession(tmp_path / "absent.onnx")


@pytest.mark.parametrize(
    ("model", "feeds"),
    [
        (counting(), {"n": np.array(100_000)}),
        (filling(), {"shape": np.array([2, 300, 2])}),
        (samples.doubling_loop(), {"steps": np.array(5000), "x": np.zeros(3, "f")}),
        (words(), {"a": ["x" * 2_000_000], "b": ["y"]}),
    ],
    ids=["range", "axes", "loop", "text"],
)
def test_a_capacity_grows_with_the_data_even_after_the_file_has_gone(model, feeds, tmp_path):
    path = save_model(model, tmp_path)
    session = onnxcc.InferenceSession(path)
    path.unlink()
    assert_same(session.run(None, feeds), open_session(model).run(None, feeds))


def test_growth_has_an_end():
    with pytest.raises(onnxcc.CapacityError, match="--capacity"):
        session_of(counting()).run(None, {"n": 10**9})


def test_options_have_the_names_and_defaults_of_onnx_runtime():
    for name in "SessionOptions", "RunOptions":
        ours, theirs = getattr(onnxcc, name)(), getattr(onnxruntime, name)()
        for key in dir(theirs):
            if not key.startswith("_") and not callable(value := getattr(theirs, key)):
                assert getattr(ours, key) == getattr(value, "value", value)
    for name in "GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder":
        members = getattr(onnxruntime, name).__members__
        assert getattr(onnxcc, name).__members__ == {key: value.value for key, value in members.items()}
    options = onnxcc.SessionOptions()
    options.add_free_dimension_override_by_name("batch", 4)
    assert onnxcc.InferenceSession(samples.linear().SerializeToString(), options).get_outputs()[0].shape == [4, 5]
    assert run(ONNXCC, "--version").stdout == f"onnxcc {onnxcc.__version__}\n"


@pytest.mark.skipif(onnxcc.get_device() == "GPU", reason="this machine has a GPU")
def test_providers_that_are_absent_are_passed_over():
    model = samples.linear().SerializeToString()
    with pytest.warns(UserWarning, match="is passed over") as caught:
        session = onnxcc.InferenceSession(model, providers=["TensorrtExecutionProvider", ("CUDAExecutionProvider", {})])
    assert len(caught) == 2
    assert session.get_providers() == onnxcc.get_available_providers() == ["CPUExecutionProvider"]


def test_random_draws_differ_between_runs_and_sessions():
    first, second = (session_of(samples.unary("RandomNormalLike")) for _ in range(2))
    assert len({session.run(None, {"x": random(4)})[0].tobytes() for session in (first, first, second)}) == 3


def test_threads_share_a_session():
    model = samples.network()
    session, reference = session_of(model), open_session(model)
    feeds_list = [{"image": random(1 + number % 3, 3, 14, 14, seed=number)} for number in range(24)]
    with ThreadPoolExecutor(4) as pool:
        for feeds, outputs in zip(
            feeds_list, pool.map(lambda feeds: session.run(None, feeds), feeds_list), strict=True
        ):
            assert_same(outputs, reference.run(None, feeds))


def test_another_thread_runs_during_a_call():
    """With so long a switch interval, a thread only gets its turn when the other gives up the GIL."""
    session, feeds, turns = session_of(samples.linear()), {"x": random(1000, 10)}, []
    gate, interval = threading.Event(), sys.getswitchinterval()
    other = threading.Thread(target=lambda: turns.append(gate.wait()))
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.set()
        assert any(session.run(None, feeds) and turns for _ in range(20_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("name", ["linear", "named", "text", "irregular"])
def test_calls_keep_no_object(name):
    model, (feeds, *_) = CASES[name]
    session, counts = session_of(model), []
    wrong = {key: np.asarray(value)[None] for key, value in feeds.items()}
    for _ in range(2):
        for _ in range(1000):
            session.run(None, feeds)
            with contextlib.suppress(ValueError):
                session.run(None, wrong)
        counts.append([sys.getallocatedblocks(), *map(sys.getrefcount, [*feeds.values(), *wrong.values()])])
    assert counts[1][0] - counts[0][0] < 500 and counts[1][1:] == counts[0][1:]
