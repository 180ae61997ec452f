"""Reading a model: its wiring, its stored tensors, its dimensions and its external data."""

import hashlib
import re
import time

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.support import (
    assert_agrees,
    compile_model,
    make_model,
    node,
    onnxcc,
    random,
    refusal,
    run_reference,
    save_model,
)


def test_every_output_is_delivered():
    nodes = [node("Relu", "x", "middle"), node("Neg", "middle", "y")]
    outputs = ["middle", "x", "k", "y", "y"]
    model = make_model(nodes, {"x": [3], "unused": [2]}, outputs, {"k": random(2, 2)})
    assert_agrees(model, [{"x": random(3), "unused": random(2)}], sanitized=True)


def test_nodes_may_be_unsorted_and_unneeded_ones_are_ignored():
    nodes = [node("Relu", "x", "a"), node("Exp", "a", "b"), node("Sub", "a b", "y")]
    feeds = {"x": random(4)}
    expected = run_reference(make_model(nodes, feeds, ["y"]), feeds)
    unneeded = [node("Unheard", "x", "c"), node("MatMul", "x", "d")]
    assert_agrees(make_model(unneeded + nodes[::-1], feeds, ["y"]), [feeds], expected_list=[expected])


def test_initializers_listed_as_inputs_are_constants_and_declared_shapes_may_lie():
    model = make_model([node("MatMul", "x w", "y")], {"w": [3, 2], "x": ["n", 3]}, {"y": ["n", 1]}, {"w": random(3, 2)})
    assert_agrees(model, [{"x": random(4, 3)}])


def test_tensors_stored_as_lists_of_numbers():
    names = (
        "bool",
        "int8",
        "uint8",
        "int16",
        "uint16",
        "int32",
        "uint32",
        "int64",
        "uint64",
        "float16",
        "float32",
        "float64",
    )
    model = make_model([node("Identity", name, f"{name}_out") for name in names], {}, [f"{name}_out" for name in names])
    for name in names:
        values = np.array([-100, 0, 1, 77]).astype(name)
        model.graph.initializer.append(
            helper.make_tensor(name, helper.np_dtype_to_tensor_dtype(values.dtype), [4], values)
        )
    assert_agrees(model, [{}], sanitized=True)


def test_the_first_file_format_has_no_opset_and_no_attribute_types():
    feeds, convolution = {"x": random(1, 2, 5, 5)}, node("Conv", "x w", "a", strides=[2, 1], group=1)
    constants, tail = {"w": random(4, 2, 3, 3)}, node("LeakyRelu", "b", "y", alpha=0.3)
    new = make_model([convolution, node("Reshape", "a shape", "b"), tail], feeds, ["y"], constants | {"shape": [4, 6]})
    old = make_model([convolution, node("Reshape", "a", "b", shape=[4, 6]), tail], feeds, ["y"], constants)
    old.ir_version = 1
    del old.opset_import[:]
    for each in old.graph.node:
        for attribute in each.attribute:
            attribute.ClearField("type")
    assert_agrees(old, [feeds], expected_list=[run_reference(new, feeds)])


def dimension_arguments(shapes, folder, *options):
    model = make_model([node("Relu", "a", "y")], shapes, ["y"])
    header = compile_model(model, folder, *options).with_suffix(".h").read_text()
    return re.findall(r"size_t (\w+)", re.search(r"size_t model_workspace_size\((.*?)\)", header, re.DOTALL)[1])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], ["n", "a_1", "a_2", "b_0", "b_2", "b_3"]),
        (["--dim", "n=2", "--dim", "a_2=3..3", "--dim", "b_0=1..4"], ["a_1", "b_0", "b_2", "b_3"]),
        (["--shape", "a=1x2", "--shape", "b=rows,3,rows,n"], ["rows", "n"]),
    ],
)
def test_named_dimensions_merge_and_unnamed_ones_do_not(tmp_path, options, expected):
    assert dimension_arguments({"a": ["n", "?", None], "b": ["?", "n", -1, "None"]}, tmp_path, *options) == expected


@pytest.mark.parametrize(
    ("option", "value", "listed"),
    [("--dim", "size=1", '"batch", "x_1"'), ("--shape", "image=1x3", '"x"'), ("--capacity", "z=9", '"y"')],
)
def test_an_unknown_name_is_a_usage_error_that_lists_the_real_ones(option, value, listed):
    message = refusal(make_model([node("Relu", "x", "y")], {"x": ["batch", None]}, ["y"]), option, value, status=2)
    assert value.split("=")[0] in message
    assert listed in message


def test_the_default_capacity_is_at_least_the_declared_size():
    constants = {"start": np.int64(0), "delta": np.int64(1)}
    model = make_model(
        [node("Range", "start n delta", "y")], {"n": (np.int64, [])}, {"y": (np.int64, [5000])}, constants
    )
    assert_agrees(model, [{"n": np.array(5000)}])


def test_a_long_chain_is_read_quickly_and_without_deep_recursion(tmp_path):
    count = 50_000
    nodes = [node("Identity", f"t{i}", f"t{i + 1}") for i in reversed(range(count))]
    path = save_model(make_model(nodes, {"t0": [4]}, [f"t{count}"]), tmp_path)
    start = time.monotonic()
    onnxcc("info", path)
    assert time.monotonic() - start < 10


def layer():
    bias = node("Constant", "", "b", value=numpy_helper.from_array(random(5)))
    return make_model([bias, node("Gemm", "x w b", "y", name="dense")], {"x": [2, 3]}, ["y"], {"w": random(3, 5)})


def save_external(folder, location="weights.data", **entries):
    """Saves `layer` with its tensors in folder/weights.data, after one byte that leaves them misaligned."""
    folder.mkdir(exist_ok=True)
    model, data = layer(), b"\0"
    for tensor in model.graph.node[0].attribute[0].t, model.graph.initializer[0]:
        for key, value in (
            {"location": location, "offset": len(data), "length": len(tensor.raw_data)} | entries
        ).items():
            tensor.external_data.add(key=key, value=str(value))
        data += tensor.raw_data
        tensor.ClearField("raw_data")
        tensor.data_location = TensorProto.EXTERNAL
    (folder / "weights.data").write_bytes(data)
    return save_model(model, folder)


def assert_is_the_layer(path):
    feeds = {"x": random(2, 3)}
    assert_agrees(path, [feeds], expected_list=[run_reference(layer(), feeds)], sanitized=True)


def test_external_data_is_read_beside_the_model_and_counts_in_its_hash(tmp_path):
    path = save_external(tmp_path / "model")
    assert_is_the_layer(path)
    digest = hashlib.sha256(path.read_bytes() + path.with_name("weights.data").read_bytes()).hexdigest()
    assert digest in compile_model(path, tmp_path).read_text()


def test_a_cache_of_links_into_one_folder(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    save_external(blobs)
    snapshot.mkdir()
    for name, blob in ("model.onnx", "1f"), ("weights.data", "2e"):
        (snapshot / name).symlink_to((blobs / name).rename(blobs / blob))
    assert_is_the_layer(snapshot / "model.onnx")


def test_external_data_may_not_leave_the_folder(tmp_path):
    outside = save_external(tmp_path / "model_other").with_name("weights.data")
    folder = tmp_path / "model"
    assert "outside the model's folder" in refusal(save_external(folder, "../model_other/weights.data"))
    assert "is absolute" in refusal(save_external(folder, outside))
    (folder / "link").symlink_to(outside)
    assert "outside the model's folder" in refusal(save_external(folder, "link"))


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "missing.data"}, "missing.data: No such file"),
        ({"location": ""}, "names no file"),
        ({"offset": 70}, "is cut off"),
        ({"offset": 2**63 - 1, "length": 2**63 - 1}, "is cut off"),
        ({"offset": -1}, "invalid offset"),
        ({"length": 4}, "holds 4 bytes of data, but its shape needs 20"),
    ],
)
def test_faulty_external_data(tmp_path, entries, cause):
    message = refusal(save_external(tmp_path, **entries))
    assert cause in message
    assert 'Constant "b"' in message


def test_the_onnx_package_s_own_external_data(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(layer(), path, save_as_external_data=True, size_threshold=0, convert_attribute=True)
    assert_is_the_layer(path)
