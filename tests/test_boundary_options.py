"""--bind, --output, --state and --assume-newest-opset, as the importer applies them."""

import ctypes

import numpy as np
import pytest

from tests.support import (
    QUICK,
    assert_agrees,
    compile_model,
    make_model,
    node,
    onnxcc,
    random,
    refusal,
    run,
    run_reference,
    save_model,
)


def library(model, folder, *options):
    source = compile_model(model, folder, "--target=portable", *options)
    run("cc", "-shared", "-fPIC", source, "-o", folder / "model.so", "-lm")
    return ctypes.CDLL(str(folder / "model.so"))


def call(loaded, dimensions, *arrays):
    """The status, and the workspace."""
    sizes = [ctypes.c_size_t(size) for size in dimensions]
    # As an int, the size for invalid dimensions is -1.
    workspace = np.empty(max(loaded.model_workspace_size(*sizes), 1), np.uint8)
    pointers = (array.ctypes for array in arrays)
    return loaded.model_run(workspace.ctypes, ctypes.c_size_t(workspace.size), *sizes, *pointers), workspace


def four_inputs():
    nodes = [node("Mul", "x mask", "masked"), node("MatMul", "masked w", "product"), node("Tile", "product times", "y")]
    inputs = {"mask": ["batch", "width"], "x": ["batch", "width"], "w": ["width", 2], "times": (np.int64, [2])}
    return make_model(nodes, inputs, ["y"])


def test_bound_values_lists_and_files_leave_the_arguments(tmp_path):
    x, w = random(5, 3), random(3, 2)
    np.save(tmp_path / "w.npy", w.astype(np.float64))
    loaded = library(four_inputs(), tmp_path, "--bind=mask=0.5", "--bind=times=1,2", f"--bind=w={tmp_path}/w.npy")
    y = np.empty((5, 4), np.float32)
    assert call(loaded, [5], x, y)[0] == 0
    feeds = {"x": x, "w": w, "mask": np.full_like(x, 0.5), "times": np.int64([1, 2])}
    np.testing.assert_allclose(y, run_reference(four_inputs(), feeds)[0], atol=1e-6)


def test_chosen_outputs_drop_what_they_do_not_need(tmp_path):
    nodes = [node("Neg", "x", "inner"), node("Strange", "inner", "y")]
    loaded = library(make_model(nodes, {"x": [3]}, ["y"]), tmp_path, "--output=inner", "--output=x")
    x, inner, same = random(3), np.empty(3, np.float32), np.empty(3, np.float32)
    assert call(loaded, [], x, inner, same)[0] == 0
    assert (inner == -x).all() and (same == x).all()


def cache():
    nodes = [node("Concat", "past.key x", "present.key", axis=1), node("Add", "past.sum x", "present.sum")]
    nodes += [node("ReduceSumSquare", "present.key", "y", axes=[1])]
    inputs = {"x": [2, 1], "past.key": [2, "past"], "past.sum": [2, 1]}
    return make_model(nodes, inputs, ["present.sum", "y", "present.key"])


def test_a_growing_state_lies_at_its_bound_and_survives_a_failed_call(tmp_path):
    loaded = library(cache(), tmp_path, "--state=past.*=present.*", "--dim=past=0..3", "--output=y")
    steps = random(4, 2, 1)
    keys, total, y = np.full((2, 3), np.nan, np.float32), np.zeros((2, 1), np.float32), np.empty((2, 1), np.float32)
    assert [call(loaded, [past], x, keys, total, y)[0] == 0 for past, x in enumerate(steps)] == [True] * 3 + [False]
    assert (keys == steps[:3, :, 0].T).all()
    np.testing.assert_allclose(total, steps[:3].sum(0), atol=1e-6)
    np.testing.assert_allclose(y, np.square(steps[:3]).sum(0), atol=1e-6)


@pytest.mark.parametrize(
    ("model", "option", "cause"),
    [
        (four_inputs, "--bind=z=1", '"mask", "x", "w", "times"'),
        (four_inputs, "--bind=times=1.5", "value of the type int64"),
        (four_inputs, "--bind=times=1,2,3", "not the one that the model declares"),
        (four_inputs, "--bind=w=1,2,3", "do not fill"),
        (four_inputs, "--output=z", '"masked", "product"'),
        (cache, "--state=past.*=present.*", "needs a bound"),
        (cache, "--state=past.*=next.*", 'no output "next.key"'),
        (cache, "--state=old.*=present.*", 'no input "old.*"'),
        (cache, "--state=past.*=y", "as many *"),
    ],
)
def test_wrong_usage(model, option, cause):
    assert cause in refusal(model(), option, status=2)


def test_output_texts_do_not_point_into_the_inputs(tmp_path):
    loaded = library(make_model([node("Identity", "x", "y")], {"x": (np.str_, [1])}, ["y"]), tmp_path)
    text = ctypes.create_string_buffer("naïve".encode())
    x, y = np.uintp([ctypes.addressof(text)]), np.uintp([0])
    status, workspace = call(loaded, [], x, y)
    assert status == 0 and 0 <= int(y[0]) - workspace.ctypes.data < workspace.size
    assert ctypes.string_at(int(y[0])) == text.value


def test_a_newer_opset_is_read_as_the_newest_only_on_request(tmp_path):
    def softmax(opset):
        return make_model([node("Softmax", "x", "y")], {"x": [2, 3, 4]}, ["y"], opset=opset)

    assert "--assume-newest-opset" in onnxcc("info", save_model(softmax(999), tmp_path), status=1).stderr
    feeds = {"x": random(2, 3, 4)}
    expected = [run_reference(softmax(17), feeds)]
    assert_agrees(softmax(999), [feeds], "--assume-newest-opset", *QUICK, expected_list=expected)
