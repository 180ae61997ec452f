"""What the end-to-end tests share: small models, ONNX Runtime's answers, and running onnxcc."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

# ONNX Runtime reads this as it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

# So that verify finds it, whichever python3 is on the path.
os.environ["ONNXCC_ONNXRUNTIME"] = str(next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*")))

ROOT = Path(__file__).resolve().parent.parent
ONNXCC = Path(os.environ.get("ONNXCC", ROOT / "build/onnxcc")).resolve()
ONNXCC_SANITIZED = Path(os.environ.get("ONNXCC_SANITIZED", ROOT / "build/sanitize/onnxcc")).resolve()
# Options of verify for tests of meaning, which is the same on every target.
QUICK = "--target=portable", "--cflags=-O0"
SANITIZER_FLAGS = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
# By default a sanitizer's finding exits with 1, which would pass for a refusal.
SANITIZER_SETTINGS = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}


def node(operator, inputs, outputs, **attributes):
    """A node. Inputs and outputs are lists of names, or one string of names with spaces between."""
    inputs, outputs = (names.split() if isinstance(names, str) else names for names in (inputs, outputs))
    return helper.make_node(operator, inputs, outputs, **attributes)


def random(*shape, dtype=np.float32, seed=0):
    """Normally distributed values, the same for the same shape and seed."""
    return np.asarray(np.random.default_rng([seed, *shape]).standard_normal(shape), dtype)


def declare(name, description):
    """`description` is a shape (of floats), a pair of element type and shape, an example array, a TypeProto or None."""
    if isinstance(description, onnx.TypeProto):
        return helper.make_value_info(name, description)
    if description is None:
        return helper.make_empty_tensor_value_info(name)
    if isinstance(description, np.ndarray | np.generic):
        dtype, shape = description.dtype, description.shape
    elif len(description) == 2 and isinstance(description[0], type | np.dtype):
        dtype, shape = description
    else:
        dtype, shape = np.float32, description
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def make_graph(nodes, inputs, outputs, initializers=None, name="graph"):
    """`inputs` maps names to what `declare` takes. So does `outputs`, or it only lists names."""
    described = outputs.items() if isinstance(outputs, dict) else [(output, None) for output in outputs]
    return helper.make_graph(
        nodes,
        name,
        [declare(*item) for item in inputs.items()],
        [declare(*item) for item in described],
        [numpy_helper.from_array(np.asarray(value), key) for key, value in (initializers or {}).items()],
    )


def make_model(nodes, inputs, outputs, initializers=None, opset=17, name="graph"):
    graph = make_graph(nodes, inputs, outputs, initializers, name)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def save_model(model, folder, name="model.onnx"):
    """The path of the model, which is written into the folder unless it is a path already."""
    if not isinstance(model, onnx.ModelProto):
        return Path(model)
    path = Path(folder) / name
    path.write_bytes(data := model.SerializeToString())
    # As seeds for make fuzz-compiler.
    if "KEEP_MODELS" in os.environ and len(data) < 8192:
        Path(os.environ["KEEP_MODELS"], hashlib.sha1(data).hexdigest()).write_bytes(data)
    return path


def open_session(model, integer_kernels=False):
    """ONNX Runtime on the graph as written, so that none of its rewrites colours the reference. It then sums floats
    between quantizers, unless `integer_kernels` lets it rewrite the graph."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if integer_kernels:
        options.add_session_config_entry("session.qdqisint8allowed", "1")
    else:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # Without it, products of bytes saturate on processors that lack VNNI. With the rewrites, it fails to load.
        options.add_session_config_entry("session.x64quantprecision", "1")
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def run_reference(model, feeds):
    """ONNX Runtime's outputs, in graph order."""
    return open_session(model).run(None, feeds)


def as_message(declared, value):
    if declared.type.HasField("optional_type"):
        return numpy_helper.from_optional(value)
    if isinstance(value, dict):
        return numpy_helper.from_dict(value)
    if declared.type.HasField("sequence_type") or (isinstance(value, list) and value and isinstance(value[0], dict)):
        return numpy_helper.from_list(value)
    return numpy_helper.from_array(np.asarray(value))


def write_data_sets(folder, model, feeds_list, expected_list=None):
    """Writes the ONNX test layout. The expected outputs are ONNX Runtime's unless they are given."""
    graph = model.graph if isinstance(model, onnx.ModelProto) else onnx.load(model, load_external_data=False).graph
    if expected_list is None:
        session = open_session(model)
        expected_list = [session.run(None, feeds) for feeds in feeds_list]
    for number, (feeds, expected) in enumerate(zip(feeds_list, expected_list, strict=True)):
        data_set = Path(folder) / f"test_data_set_{number}"
        data_set.mkdir(parents=True)
        inputs = [(value, feeds[value.name]) for value in graph.input if value.name in feeds]
        for kind, pairs in ("input", inputs), ("output", zip(graph.output, expected, strict=False)):
            for position, (declared, value) in enumerate(pairs):
                (data_set / f"{kind}_{position}.pb").write_bytes(as_message(declared, value).SerializeToString())
    return Path(folder)


def run(*command, status=0, env=None, **keywords):
    """Runs a program, and asserts its exit status unless that is None."""
    words = [str(word) for word in command]
    environment = os.environ | SANITIZER_SETTINGS | (env or {})
    result = subprocess.run(words, capture_output=True, text=True, errors="replace", env=environment, **keywords)
    assert status in (None, result.returncode), f"{words} gave {result.returncode}:\n{result.stdout}{result.stderr}"
    return result


def onnxcc(*arguments, sanitized=False, **keywords):
    """Runs onnxcc as `run` does."""
    return run(ONNXCC_SANITIZED if sanitized else ONNXCC, *arguments, **keywords)


def compile_model(model, folder, *options, name="model", **keywords):
    """Writes NAME.c and NAME.h into the folder, and returns the path of the first."""
    source = Path(folder) / f"{name}.c"
    onnxcc(save_model(model, folder, f"{name}.onnx"), "-o", source, *options, **keywords)
    return source


def assert_agrees(model, feeds_list, *options, sanitized=False, expected_list=None):
    """One build agrees with ONNX Runtime on every feed, in each variant that runs here. Returns verify's report.

    `sanitized` puts both the compiler and the generated C under AddressSanitizer and UBSan.
    """
    if sanitized:
        options = ("--cflags", " ".join(SANITIZER_FLAGS), *options)
    with tempfile.TemporaryDirectory() as folder:
        data = write_data_sets(Path(folder) / "data", model, feeds_list, expected_list)
        return onnxcc("verify", save_model(model, folder), "--data", data, *options, sanitized=sanitized).stdout


def refusal(model, *options, status=1):
    """What the sanitized compiler says as it refuses a model, which must leave no file behind."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as output:
        result = onnxcc(save_model(model, folder), "-o", f"{output}/model.c", *options, status=status, sanitized=True)
        assert not list(Path(output).iterdir())
        return result.stderr


def sanitized_verify(model, folder, *options, env=None, **keywords):
    """Runs the sanitized verify, which must leave no temporary file."""
    scratch = Path(folder) / "scratch space"
    scratch.mkdir(exist_ok=True)
    variables = {"TMPDIR": str(scratch)} | (env or {})
    result = onnxcc("verify", save_model(model, folder), *options, sanitized=True, env=variables, **keywords)
    assert not list(scratch.iterdir())
    return result
