"""What the model's names, constants and wiring become in C, and that the text is the same everywhere."""

import ctypes
import hashlib
import re

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from tests import samples
from tests.support import assert_agrees, compile_model, make_model, node, onnxcc, random, run, save_model

STRICT = "-O2 -std=c99 -trigraphs -Wall -Wextra -pedantic -Wdouble-promotion -Werror"
AWKWARD_NAMES = [
    *["a/b:0", "1234", "int", "class", "a.b", "a_b", "A_B", "_", "__x", "_Bool", "größe", "名前", "名字", "x" * 5000],
    *["workspace", "workspace_size", "run", "status", "size_t", "memcpy", "NULL", "MODEL_OK", "linux", "errno", "I"],
    *["*/ broken /*", "/* open", "what??/", 'a"quote', "it's", "turn\u202e", "slash\\", "two\nlines", "%s%n", "@NAME@"],
]


@pytest.mark.parametrize(("compiler", "cplusplus"), [("gcc", "g++"), ("clang", "clang++")])
def test_awkward_names(tmp_path, compiler, cplusplus):
    nodes = [node("Neg", [name], [f"{name}."], name=name) for name in AWKWARD_NAMES]
    inputs = {name: [name] for name in AWKWARD_NAMES}
    model = make_model(nodes, inputs, [f"{name}." for name in AWKWARD_NAMES], name="main")
    feeds = {name: random(position + 1) for position, name in enumerate(AWKWARD_NAMES)}
    assert_agrees(model, [feeds], "--target", "portable", "--cc", compiler, "--cflags", f"{STRICT} -O0")

    source = compile_model(model, tmp_path, "--target", "portable", sanitized=True)
    headers = ["-include", "errno.h", "-include", "stdio.h"]
    run(cplusplus, "-Wall", "-Werror", "-fsyntax-only", *headers, "-x", "c++", source.with_suffix(".h"))
    fields = dict(re.findall(r'(\w+); /\* input "(.*)":', source.with_suffix(".h").read_text()))
    assert len(fields) == len(AWKWARD_NAMES)
    assert "\u202e" not in source.read_text()


def test_identifiers_are_as_the_manual_says(tmp_path):
    names = {"a/b:0": "a_b_0", "1234": "tensor_1234", "class": "class_value", "a.b": "a_b_2", "a_b": "a_b"}
    model = make_model([node("Sum", list(names), "y")], {name: [1] for name in names}, ["y"])
    header = compile_model(model, tmp_path).with_suffix(".h").read_text()
    assert re.findall(r'(\w+); /\* input "(.*)":', header) == [(field, name) for name, field in names.items()]


def test_an_awkward_file_name_and_option_stay_text(tmp_path):
    model = samples.unary("Relu", ["*/ n"])
    path = save_model(model, tmp_path, "??=*\n\\.onnx")
    source = compile_model(path, tmp_path, "--dim", "*/ n=2", "--target", "portable")
    assert not run("cc", *STRICT.split(), "-fsyntax-only", source).stderr


CONSTANTS = {
    np.float32: [10.0, np.inf, -np.inf, np.nan, -0.0, 1e-45, 0.1, 3.4028235e38],
    np.float64: [10.0, np.inf, np.nan, -0.0, 5e-324, 0.1, 1.7976931348623157e308],
    np.float16: [10.0, np.inf, np.nan, -0.0, 6e-8],
    np.int64: [-(2**63), 2**63 - 1, -1],
    np.int32: [-(2**31), 2**31 - 1],
    np.uint64: [2**64 - 1, 2**63],
    np.int8: [-128, 127],
}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("dtype", CONSTANTS)
def test_constants_are_bit_exact(tmp_path, compiler, dtype):
    """Once as an array of weights, and once each as a literal in a kernel."""
    values = np.array(CONSTANTS[dtype], dtype)
    names = [f"value{position}" for position in range(len(values))]
    nodes = [node("Where", f"flag {name} x", f"chosen_{name}") for name in names]
    nodes.append(node("Concat", ["array", *(f"chosen_{name}" for name in names)], "y", axis=0))
    constants = dict(zip(names, values, strict=True)) | {"array": np.tile(values, 20)}
    model = make_model(nodes, {"flag": (np.bool_, [1]), "x": (dtype, [1])}, ["y"], constants)
    source = compile_model(model, tmp_path, "--target", "portable")
    run(compiler, *STRICT.split(), "-shared", "-fPIC", source, "-o", tmp_path / "model.so")

    library = np.ctypeslib.load_library("model.so", tmp_path)
    workspace, flag, x = np.empty(1 << 16, np.uint8), np.array([True]), np.ones(1, dtype)
    y = np.ones(21 * len(values), dtype)
    pointers = [np.ctypeslib.as_ctypes(array.view(np.uint8)) for array in (workspace, flag, x, y)]
    assert library.model_run(pointers[0], ctypes.c_size_t(workspace.size), *pointers[1:]) == 0
    assert y.tobytes() == np.tile(values, 21).tobytes()


def test_wiring(sanitized):
    nodes = [node("Relu", "x", "feeds"), node("Add", "feeds listed", "last")]
    constants = {"known": random(3), "listed": random(4)}
    inputs = {"x": ["n", 4], "unused": [2], "listed": [4]}
    model = make_model(nodes, inputs, ["feeds", "last", "x", "known", "last"], constants)
    feeds_list = [{"x": random(rows, 4), "unused": random(2)} for rows in (3, 0)]
    assert_agrees(model, feeds_list, sanitized=sanitized)


def test_nan_and_infinity_behave_as_in_the_reference():
    operators = ["Relu", "Exp", "Tanh", "Sigmoid", "Sqrt", "Abs", "Erf"]
    nodes = [node(operator, "x", operator) for operator in operators] + [node("Max", "x Sqrt", "Max")]
    model = make_model(nodes, {"x": [40]}, [*operators, "Max"])
    x = np.tile(np.float32([np.nan, np.inf, -np.inf, -0.0, 2]), 8)
    with np.errstate(all="ignore"):
        expected = ReferenceEvaluator(model).run(None, {"x": x})
    assert_agrees(model, [{"x": x}], expected_list=[expected])


def test_the_banner_and_the_kernels_say_where_they_came_from(tmp_path):
    path = save_model(samples.linear(), tmp_path, "linear.onnx")
    banner, rest = compile_model(path, tmp_path, "--dim", "batch=1..4").read_text().split("*/", 1)
    assert "linear.onnx" in banner
    assert hashlib.sha256(path.read_bytes()).hexdigest() in banner
    assert "--dim batch=1..4" in banner
    assert re.search(r"/\*[^/]*layer[^/]*\*/", rest)


def test_same_bytes_in_any_folder_build_and_locale(tmp_path):
    run("localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE")
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE"}
    assert run("locale", "decimal_point", env=german).stdout == ",\n"
    results = set()
    for position, keywords in enumerate([{}, {}, {"sanitized": True}, {"env": german}]):
        folder = tmp_path / str(position)
        folder.mkdir()
        onnxcc(save_model(samples.everything(), folder), "-o", folder / "model.c", **keywords)
        results.add(((folder / "model.c").read_bytes(), (folder / "model.h").read_bytes()))
    assert len(results) == 1
