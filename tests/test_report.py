"""The nodes, kernels and buffers of onnxcc info --json, and the page that holds the same data."""

import json
import re
from html.parser import HTMLParser
from itertools import combinations

import pytest

from tests import samples
from tests.support import onnxcc, save_model


def report_of(model, folder, *options):
    return json.loads(onnxcc("info", "--json", save_model(model, folder), *options, sanitized=True).stdout)


def operators_of(report, kernel):
    return [report["nodes"][place]["operator"] for place in kernel["nodes"]]


def test_a_layer_has_its_node_work_weights_and_buffers(tmp_path):
    report = report_of(samples.linear(), tmp_path, "--dim=batch=1..7", "--optimize=size", "--target=portable")
    assert report["example"]["dimensions"] == {"batch": 7}
    (layer,), (kernel,) = report["nodes"], report["schedule"]
    assert (layer["name"], layer["operator"]) == ("layer", "Gemm")
    assert [tuple(report["tensors"][place].values()) for place in layer["inputs"][:2] + layer["outputs"]] == [
        ("x", "float[batch, 10]", False),
        ("weight", "float[5, 10]", True),
        ("y", "float[batch, 5]", False),
    ]
    assert (kernel["nodes"], kernel["work"], kernel["weights"]) == ([0], 2 * 7 * 10 * 5, 4 * 55)
    used = [report["buffers"][place] for place in kernel["reads"] + kernel["writes"]]
    assert [(each["name"], each["bytes"]) for each in used if each["role"] != "weights"] == [("x", 280), ("y", 140)]


def test_fused_nodes_share_a_kernel_which_names_its_sources(tmp_path):
    report = report_of(samples.network(1), tmp_path, "--target=portable")
    kernels = report["schedule"]
    (expand,) = (kernel for kernel in kernels if kernel["work"] == 2 * 14 * 14 * 16 * 40)
    assert operators_of(report, expand) == ["Conv", "Sigmoid"]
    assert [operators_of(report, kernels[place]) for place in expand["sources"]] == [["Conv", "Relu"]]


def test_inner_graphs_are_listed(tmp_path):
    report = report_of(samples.everything(), tmp_path)
    inner = {
        graph["attribute"]: [report["nodes"][place]["operator"] for place in graph["nodes"]]
        for each in report["nodes"]
        for graph in each["graphs"]
    }
    assert inner == {"then_branch": ["Sin"], "else_branch": ["Erf"], "body": ["Identity", "Add", "Identity"]}


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (samples.everything(), []),
        (samples.network(1), ["--target=cortex-m4"]),
        (samples.network(), ["--target=cuda"]),
        (samples.network(65), ["--threads=3"]),
        (samples.network(2), ["--blas"]),
        (samples.stateful(), ["--state=*_in=*_out", "--dim=past=0..9", "--dim=rows=1..3"]),
        (samples.containers(), []),
    ],
)
def test_buffers_in_use_at_once_lie_apart(tmp_path, model, options):
    report = report_of(model, tmp_path, *options)
    kernels, buffers = report["schedule"], report["buffers"]
    assert len(kernels) == report["kernels"]
    assert sum(each["bytes"] for each in buffers if each["role"] == "weights") == report["weights"]
    assert max(kernel["in_use"] for kernel in kernels) == (report["peak"] or {"bytes": 0})["bytes"]
    for number, kernel in enumerate(kernels):
        assert all(source < number for source in kernel["sources"])
        for each in (buffers[place] for place in kernel["reads"] + kernel["writes"]):
            assert each["role"] != "workspace" or each["lifetime"][0] <= number <= each["lifetime"][1]
    held = [(place, each) for place, each in enumerate(buffers) if each.get("lifetime")]
    assert all(each["offset"] + each["bytes"] <= report["example"]["workspace"] for _, each in held)
    for (i, a), (j, b) in combinations(held, 2):
        meet = a["lifetime"][0] <= b["lifetime"][1] and b["lifetime"][0] <= a["lifetime"][1]
        overlap = a["offset"] < b["offset"] + b["bytes"] and b["offset"] < a["offset"] + a["bytes"]
        assert not (meet and overlap) or a["overwrites"] == j or b["overwrites"] == i


class Elements(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, attributes))

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_holds_the_same_data_and_names_stay_text(tmp_path):
    path = tmp_path / "<b>&.onnx"
    path.write_bytes(samples.hostile())
    page, report = onnxcc("info", "--html", path, sanitized=True).stdout, report_of(path, tmp_path)
    assert [each["name"] for each in report["nodes"][:-1]] == samples.HOSTILE_NAMES
    assert report["nodes"][-1]["name"].endswith("\ufffd" * 3)
    elements = Elements(page)
    (data,) = (text for text in elements.texts if text.startswith("{"))
    assert json.loads(data) == report
    assert data.isascii() and data.isprintable() and "<" not in data
    assert elements.tags == Elements(onnxcc("info", "--html", save_model(samples.linear(), tmp_path)).stdout).tags
    assert not re.search(r"\b(src|href)=|url\(|@import", page.replace(data, ""))


@pytest.mark.parametrize("words", [["info", "--json"], ["verify"], ["-o", "-"]])
def test_the_page_is_a_report_of_info_alone(tmp_path, words):
    result = onnxcc(*words, save_model(samples.linear(), tmp_path), "--html", status=2)
    assert "--html is an option of onnxcc info" in result.stderr
