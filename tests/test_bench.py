"""What onnxcc bench reports. How fast the code is, is for the benchmark to say."""

import json

import numpy as np
import pytest

from tests.support import make_model, node, onnxcc, random, save_model

BRIEF = "--seconds=0.05", "--target=native", "--cflags=-O1"


@pytest.fixture
def model(tmp_path):
    nodes = [node("MatMul", "x w", "sums", name="dense\x1b[31m"), node("Softmax", "sums", "y", name="scores")]
    return save_model(make_model(nodes, {"x": ["rows", 300]}, ["y"], {"w": random(300, 200)}), tmp_path)


def test_the_report_counts_the_steps_of_each_kernel_at_the_size_of_the_data(model, tmp_path, sanitized):
    np.save(tmp_path / "x.npy", random(37, 300))
    report = json.loads(onnxcc("bench", model, "--json", "--data", tmp_path, *BRIEF, sanitized=sanitized).stdout)
    assert report["dimensions"] == {"rows": 37} and report["calls"] >= 5
    assert list(report["seconds"]) == ["p0", "p50", "p90", "p99"]
    assert report["seconds"]["p0"] > 0 and list(report["seconds"].values()) == sorted(report["seconds"].values())
    product, *others = report["kernels"]
    assert (product["kind"], product["steps"]) == ("product", 37 * 300 * 200) and "dense" in product["nodes"][0]
    assert all(kernel["nodes"] == ['Softmax "scores"'] and kernel["steps"] == 37 * 200 for kernel in others)
    assert 0 < sum(kernel["share"] for kernel in report["kernels"]) <= 1.000001


def test_the_table_names_the_nodes_as_text(model):
    report = onnxcc("bench", model, "--dim=rows=500", "--threads=2", *BRIEF).stdout
    assert "GFLOP/s  product    [500, 200]" in report and "dense" in report and "\x1b" not in report


def test_inputs_that_the_model_turns_down_are_explained(tmp_path):
    path = save_model(make_model([node("Reshape", "x shape", "y")], {"x": ["n"]}, ["y"], {"shape": [7]}), tmp_path)
    assert "--dim" in onnxcc("bench", path, *BRIEF, status=1).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["bench", "-o", "model.c"], "writes no files"),
        (["info", "--seconds=1"], "bench"),
        (["bench", "--seconds=0"], "more than 0"),
    ],
)
def test_wrong_usage(model, words, cause):
    assert cause in onnxcc(*words, model, status=2).stderr
