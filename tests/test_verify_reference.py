"""onnxcc verify with ONNX Runtime as its reference, its JSON, and the first node that differs."""

import json
import os
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests import samples
from tests.support import QUICK, make_model, node, random, run, sanitized_verify, write_data_sets

LIBRARY = Path(os.environ["ONNXCC_ONNXRUNTIME"])
WRONG_SINE = "--cflags=-O0 -Dsin=cos"


@pytest.fixture
def verify(tmp_path):
    """Returns the JSON report of the sanitized verify."""

    def run_verify(model, *options, status=0, env=None):
        result = sanitized_verify(model, tmp_path, "--json", *QUICK, *options, status=status, env=env)
        return result.stderr if status == 3 else json.loads(result.stdout)

    return run_verify


def against_runtime(verify, model, *options):
    report = verify(model, "--reference=onnxruntime", *options)
    assert report["agrees"] and report["reference"]["kind"] == "onnxruntime"
    return report


def test_it_is_found_through_pip_or_as_a_library_or_done_without(verify, tmp_path):
    tools, libraries = tmp_path / "tools", tmp_path / "libraries"
    for folder in tools, libraries:
        folder.mkdir()
    (tools / "python3").symlink_to("/bin/false")
    (libraries / "libonnxruntime.so.1").symlink_to(LIBRARY)

    def kind(first_on_path, **more):
        env = {"ONNXCC_ONNXRUNTIME": "", "PATH": f"{first_on_path}:{os.environ['PATH']}", **more}
        return verify(samples.linear(1), env=env)["reference"]["kind"]

    assert kind(Path(sys.executable).parent) == "onnxruntime"
    assert kind(tools, LD_LIBRARY_PATH=str(libraries)) == "onnxruntime"
    absent = {"ONNXCC_ONNXRUNTIME": str(tmp_path / "absent.so")}
    assert "absent.so" in verify(samples.linear(1), env=absent)["reference"]["note"]
    assert "absent.so" in verify(samples.linear(1), "--reference=onnxruntime", status=3, env=absent)


def test_its_telemetry_is_off_before_it_loads(verify, tmp_path):
    source, seen = tmp_path / "spy.c", tmp_path / "seen"
    source.write_text(f"""#include <stdio.h>
        #include <stdlib.h>
        __attribute__((constructor)) static void note(void) {{
            FILE *file = fopen("{seen}", "w");
            fputs(getenv("ORT_DISABLE_TELEMETRY"), file);
            fclose(file);
        }}""")
    run("cc", "-shared", "-fPIC", source, "-o", tmp_path / "spy.so")
    verify(samples.linear(1), env={"ONNXCC_ONNXRUNTIME": str(tmp_path / "spy.so"), "ORT_DISABLE_TELEMETRY": "0"})
    assert seen.read_text() == "1"


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (samples.unary("Erf", (ml_dtypes.bfloat16, [3])), "cannot load the model"),
        (samples.unary("RandomUniformLike"), "other random numbers"),
    ],
)
def test_a_model_that_it_cannot_judge_goes_to_the_evaluator(verify, model, cause):
    reference = verify(model)["reference"]
    assert reference["kind"] == "builtin" and cause in reference["note"]
    assert cause in verify(model, "--reference=onnxruntime", status=3)


def test_element_types_pass_both_ways(verify):
    types = [np.bool_, np.int8, np.uint64, np.float16, np.float64, object, ml_dtypes.bfloat16, ml_dtypes.float8_e5m2]
    inputs = {f"x{i}": (dtype, ["n", 3]) for i, dtype in enumerate([*types, ml_dtypes.int4])}
    nodes = [node("Transpose", name, f"y{name}") for name in inputs]
    model = make_model(nodes, inputs, [f"y{name}" for name in inputs], opset=21)
    report = against_runtime(verify, model, "--dim=n=0..40")
    assert not report["unvarying_outputs"]
    assert [output["error"] for output in report["variants"][0]["outputs"]] == [0] * len(inputs)


def test_it_follows_the_options_and_finds_external_data(verify, tmp_path):
    nodes = [node("Mul", "x gain", "scaled"), node("Add", "scaled bias", "inner"), node("Exp", "inner", "y")]
    model = make_model(nodes, {"x": [1, 300], "gain": [1, 300]}, {"y": [1, 300]}, {"bias": random(300)})
    onnx.save(model, tmp_path / "apart.onnx", save_as_external_data=True, location="weights")
    options = ["--shape=x=3,300", "--bind=gain=2.5", "--output=inner", "--weights=file"]
    report = against_runtime(verify, tmp_path / "apart.onnx", *options)
    assert [output["name"] for output in report["variants"][0]["outputs"]] == ["inner"]


@pytest.mark.parametrize("reference", ["onnxruntime", "builtin"])
def test_states_are_carried_from_step_to_step(verify, reference):
    options = ["--state=*_in=*_out", "--dim=past=0..12", f"--reference={reference}"]
    report = verify(samples.stateful(), *options)
    assert any("step 4" in trial and "past=6" in trial for trial in report["trials"])
    assert all(status["excused"] for status in report["variants"][0]["statuses"])


def test_a_data_set_without_a_state_continues_the_one_before(verify, tmp_path):
    first = {"x": random(1, 2), "index": np.array(0), "total_in": random(2), "cache_in": random(2, 0)}
    for number, feeds in enumerate([first, {"x": random(3, 2), "index": np.array(1)}]):
        (tmp_path / f"test_data_set_{number}").mkdir()
        for name, array in feeds.items():
            np.save(tmp_path / f"test_data_set_{number}/{name}.npy", array)
    options = ["--state=*_in=*_out", "--dim=past=0..4", "--data", tmp_path]
    assert len(against_runtime(verify, samples.stateful(), *options)["trials"]) == 2
    np.save(tmp_path / "test_data_set_1/total_out.npy", random(3, 2).sum(0))
    assert not verify(samples.stateful(), *options, status=1)["agrees"]


@pytest.mark.parametrize("reference", ["onnxruntime", "builtin"])
def test_seeded_sequences_and_optionals(verify, reference):
    report = verify(samples.containers(), f"--reference={reference}")
    assert report["agrees"] and not report["unvarying_outputs"]


def test_sequences_and_optionals_in_files(verify, tmp_path):
    items, x = [random(2, 2), random(0, 2)], random(1, 2)
    absent = onnx.OptionalProto()
    messages = {
        "input": [numpy_helper.from_list(items), absent, numpy_helper.from_array(x)],
        "output": [numpy_helper.from_list([*items, x]), numpy_helper.from_array(np.array(False)), absent],
    }
    for kind, values in messages.items():
        for position, value in enumerate(values):
            (tmp_path / f"{kind}_{position}.pb").write_bytes(value.SerializeToString())
    assert verify(samples.containers(), "--data", tmp_path)["reference"]["kind"] == "data"
    (tmp_path / "output_0.pb").write_bytes(numpy_helper.from_list([items[0], x, items[1]]).SerializeToString())
    outputs = verify(samples.containers(), "--data", tmp_path, status=1)["variants"][0]["outputs"]
    assert [output["name"] for output in outputs if not output["agrees"]] == ["longer.shapes"]


def chain():
    nodes = [
        node("Exp", "x", "a"),
        node("Sin", "a", "b", name="culprit"),
        node("Tanh", "b", "c"),
        node("Neg", "c", "y"),
    ]
    return make_model(nodes, {"x": (np.float64, ["n"])}, ["y"])


@pytest.mark.parametrize("reference", ["onnxruntime", "builtin"])
def test_the_first_node_that_differs_is_named(verify, reference):
    report = verify(chain(), WRONG_SINE, f"--reference={reference}", status=1)
    assert not report["agrees"] and report["variants"][0]["result"] == "differs"
    assert report["first_difference"]["node"] == 'Sin "culprit"'
    assert report["first_difference"]["tensor"] == "b"


def test_no_node_is_blamed_for_wrong_expected_outputs(verify, tmp_path):
    data = write_data_sets(tmp_path / "data", chain(), [{"x": np.ones(2)}], [[np.full(2, np.nan)]])
    report = verify(chain(), "--data", data, status=1)
    assert report["first_difference"]["node"] is None
    assert "the given outputs are not its own" in report["first_difference"]["text"]
    assert report["variants"][0]["outputs"][0]["error"] is None
