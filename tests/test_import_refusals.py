"""Bad input gets exit status 1 and a message with its cause and place, also under the sanitizers."""

import gzip
import io
import pickle
import zipfile

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from tests.support import make_graph, make_model, node, onnxcc, random, refusal

MOST = 2**63 - 1


def layer():
    return make_model([node("MatMul", "x w", "y", name="dense")], {"x": [2, 3]}, ["y"], {"w": random(3, 4)})


def zip_archive():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model/data.pkl"), "weights")
    return data.getvalue()


FOREIGN_FILES = {
    "empty": b"",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:1f\nsize 12\n",
    "web page": b"\n\n<!DOCTYPE html>\n<html><body>Sign in</body></html>",
    "cut off": layer().SerializeToString()[:60],
    "PyTorch .pt": zip_archive(),
    "pickle": pickle.dumps({"weight": [1.0]}, protocol=2),
    "TensorFlow Lite": b"\x1c\0\0\0TFL3" + bytes(32),
    ".ort model": b"\x14\0\0\0ORTM" + bytes(32),
    "gzip": gzip.compress(layer().SerializeToString()),
    "text": b"404: Not Found",
    "not an ONNX model": bytes(range(255, 0, -1)),
}


@pytest.mark.parametrize("description", FOREIGN_FILES)
def test_one_line_says_what_a_file_appears_to_be(tmp_path, description):
    path = tmp_path / "model.onnx"
    path.write_bytes(FOREIGN_FILES[description])
    (line,) = refusal(path).splitlines()
    assert description in line.replace(str(path), "")


def test_a_missing_file_and_a_folder(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.onnx")
    assert "it is a folder" in refusal(tmp_path)


def test_a_file_cut_off_anywhere_says_so(tmp_path):
    whole, path = layer().SerializeToString(), tmp_path / "model.onnx"
    for size in range(1, len(whole)):
        path.write_bytes(whole[:size])
        assert "cut off" in onnxcc("info", path, status=1).stderr.replace(str(path), "")


def length_prefixed(field, payload):
    """A protobuf field, written out because the protobuf package will not nest this deep."""
    size, prefix = len(payload), bytearray([field << 3 | 2])
    while size > 127:
        prefix.append(size & 127 | 128)
        size >>= 7
    return bytes([*prefix, size]) + payload


def test_graphs_nested_too_deep(tmp_path):
    outputs, holder = make_graph([], {}, ["y"]).SerializeToString(), node("If", [""], "y").SerializeToString()
    graph = b""
    for _ in range(5000):
        graph = outputs + length_prefixed(1, holder + length_prefixed(5, length_prefixed(6, graph)))
    path = tmp_path / "model.onnx"
    path.write_bytes(length_prefixed(7, graph))
    assert "nested more than" in refusal(path)


def test_every_unsupported_operator_is_listed_at_once():
    inner = make_graph([node("Hidden", "b", "r", name="deep")], {}, ["r"])
    nodes = [node("Strange", "x", "a", name="first"), node("Relu", "a", "b", domain="com.example")]
    nodes += [node("If", "x", "c", then_branch=inner, else_branch=inner), node("Strange", "c", "y")]
    listed = refusal(make_model(nodes, {"x": (np.bool_, [])}, ["y"])).splitlines()[1:]
    assert sorted(line.split()[0] for line in listed) == ["Hidden", "Strange", "com.example.Relu"]
    assert '  Hidden (opset 17, in node "deep")' in listed


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([node("Add", "x z", "y")], 'Add "y": the tensor "z" is not defined'),
        ([node("Relu", "x", "z")], 'the tensor "y" is not defined'),
        ([node("Relu", "x", "y"), node("Neg", "x", "y")], 'Neg "y": the tensor "y" is defined twice'),
        ([node("Relu", "z", "y"), node("Neg", "y", "z")], 'Relu "y": the graph has a cycle'),
    ],
)
def test_wrong_wiring(nodes, expected):
    assert expected in refusal(make_model(nodes, {"x": [2]}, ["y"]))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"dims": [3, 4], "raw_data": bytes(47)}, "holds 47 bytes of data, but its shape needs 48"),
        ({"dims": [3, 4], "float_data": [1.0]}, "holds 4 bytes"),
        ({"dims": [3, -4]}, "invalid extent -4"),
        ({"dims": [2**31 - 1] * 3}, "too many elements"),
        ({"dims": [1] * 17}, "rank 17"),
        ({"data_type": TensorProto.COMPLEX64}, "element type complex64"),
        ({"data_type": 99}, "unknown element type 99"),
    ],
)
def test_a_faulty_initializer(fields, cause):
    model = layer()
    model.graph.initializer[0].CopyFrom(TensorProto(**{"name": "w", "data_type": TensorProto.FLOAT} | fields))
    message = refusal(model)
    assert 'MatMul "dense": the initializer "w"' in message
    assert cause in message


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        (helper.make_tensor_value_info("x", TensorProto.FLOAT, None), "--shape"),
        (helper.make_tensor_value_info("x", TensorProto.FLOAT, [2**40]), "exceeds"),
        (helper.make_tensor_value_info("x", TensorProto.COMPLEX64, [2]), "complex64"),
        (helper.make_sparse_tensor_value_info("x", TensorProto.FLOAT, [2]), "a sparse tensor"),
        (onnx.ValueInfoProto(name="x"), "does not declare"),
    ],
)
def test_an_input_that_cannot_be_taken(declared, cause):
    model = layer()
    model.graph.input[0].CopyFrom(declared)
    message = refusal(model)
    assert 'input "x"' in message
    assert cause in message


CONSTANTS = {
    "w": random(4, 3, 3, 3),
    "vector": random(7),
    "matrix": random(7, 2),
    "whole": np.int64([9]),
    "zero": np.int64([0]),
    "huge": np.int64([MOST, MOST]),
    "unknowns": np.int64([-1, -1]),
}
BODY = make_graph([], {}, ["x"])


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes", "cause"),
    [
        ("Add", "x", {}, "input 1 is missing"),
        ("Relu", "x x", {}, "takes at most 1"),
        ("Add", "x whole", {}, "has the type int64, but needs: float"),
        ("Add", "x vector", {}, "5 and 7 cannot be broadcast"),
        ("Relu", "x", {"slope": 2.0}, 'attribute "slope" is not supported'),
        ("Softmax", "x", {"axis": 1.5}, "must be an integer"),
        ("Softmax", "x", {"axis": -MOST}, "out of range"),
        ("Concat", "x x", {}, '"axis" is missing'),
        ("Concat", "x w", {"axis": 0}, "do not match"),
        ("MatMul", "x matrix", {}, "inner extents do not match: 5 against 7"),
        ("Gemm", "x matrix", {}, "has rank 4"),
        ("Conv", "x w", {"group": 2}, "channels"),
        ("Conv", "x w", {"strides": [0, 1]}, "strides is 0"),
        ("Conv", "x w", {"pads": [1, 1]}, "pads has 2 values"),
        ("Conv", "x w", {"dilations": [3, 1]}, "larger than the padded input"),
        ("Conv", "x w vector", {}, "the bias has the shape [7], but needs [4]"),
        ("MaxPool", "x", {"kernel_shape": [2, MOST]}, "kernel_shape is"),
        ("MaxPool", "x", {"kernel_shape": [2, 2], "auto_pad": "FULL"}, '"FULL" is not supported'),
        ("Transpose", "x", {"perm": [0, 1, 1, 2]}, "named twice"),
        ("Reshape", "x unknowns", {}, "-1 more than once"),
        ("Reshape", "x huge", {}, "would exceed"),
        ("Expand", "x unknowns", {}, "negative"),
        ("Squeeze", "vector zero", {}, "to squeeze"),
        ("Slice", "x zero whole zero zero", {}, "a step is 0"),
        ("Split", "x whole", {}, "sum of the sizes"),
        ("Gather", "x whole", {}, "index is out of range"),
        ("Cast", "x", {"to": TensorProto.COMPLEX64}, "complex64"),
        ("LSTM", "x w w", {}, "has rank 4"),
        ("Loop", ["whole", ""], {"body": BODY}, "body has 0 inputs"),
        ("Loop", ["whole", "", ""], {"body": BODY}, "input 2 is missing"),
    ],
)
def test_a_malformed_node(operator, inputs, attributes, cause):
    faulty = node(operator, inputs, "y", name="culprit", **attributes)
    message = refusal(make_model([faulty], {"x": [1, 3, 5, 5]}, ["y"], CONSTANTS))
    assert f'{operator} "culprit" (opset 17; inputs ' in message
    assert cause in message
