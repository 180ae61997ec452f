"""Graphs that are long or wide enough to be cut into parts. How their cost grows is for the benchmark to say."""

import re

import numpy as np
import pytest

from models import growing
from tests.irregular import STRICT
from tests.support import ONNXCC, assert_agrees, compile_model, make_model, node, random, run, save_model

STRICTLY = "--target=portable", "--cflags", " ".join([*STRICT, "-O0"])


def longest_function(source):
    return max(len(re.findall(r"onnxcc_kernel_\d+\(", body)) for body in source.read_text().split("\n}\n"))


def test_a_long_run_is_cut_into_parts_that_pass_on_sizes_and_failures(tmp_path):
    net = growing.Network("rows", 16)
    x = net.apply("Compress", "x", "keep", axis=0)
    for _ in range(1100):
        x = net.apply("Add", x, net.apply("MatMul", x, net.weight(16, 16, scale=0.01)))
    net.nodes.append(node("Gather", [x, "places"], "y", axis=1))
    model = make_model(net.nodes, {"x": ["rows", 16], "keep": (np.bool_, ["rows"]), "places": (np.int64, [2])}, ["y"])
    model.graph.initializer.extend(net.weights)
    feeds = {"x": random(3, 16), "keep": np.array([True, False, True]), "places": np.int64([3, -1])}
    assert_agrees(model, [feeds], *STRICTLY)
    source = compile_model(model, tmp_path, "--target=portable")
    assert longest_function(source) < 200
    main = tmp_path / "main.c"
    main.write_text("""#include "model.h"
        int main(void) {
            static char workspace[1 << 20];
            float x[16] = {0}, y[2];
            size_t found;
            int status = model_run(workspace, sizeof workspace, 1, x, &(bool){true}, (int64_t[]){0, 16}, y, &found);
            return status != MODEL_ERROR_INDEX;
        }""")
    run("cc", main, source, "-o", tmp_path / "main", "-lm")
    run(tmp_path / "main")


def test_parts_may_lie_within_a_team(tmp_path):
    model = growing.layers(4400, 1024)
    assert_agrees(model, [{"x": random(1024, 16)}], "--threads=2", "--target=native", "--cflags=-O1")
    assert longest_function(compile_model(model, tmp_path, "--threads=2", "--target=native")) < 200


@pytest.mark.parametrize("joiner", ["Concat", "Sum", "Mean", "Max"])
def test_a_node_of_many_inputs(tmp_path, joiner):
    model = growing.fan(1100, joiner, "rows")
    assert_agrees(model, [{"x": random(2, 16)}], *STRICTLY, "--target=native")
    assert compile_model(model, tmp_path, "--target=avx2").read_text().count("\nONNXCC_KERNEL") < 10
    kernels = compile_model(model, tmp_path, "--target=cuda", "-o", tmp_path / "model.cu").with_suffix(".cu")
    assert max(line.count("*restrict") for line in kernels.read_text().splitlines()) < 4096 // 8


def test_many_outputs_are_sorted_to_find_overlaps(tmp_path):
    names = [f"y{i}" for i in range(70)]
    model = make_model([node("Split", "x", names)], {"x": [70]}, names, opset=13)
    assert_agrees(model, [{"x": random(70)}], *STRICTLY)
    assert "onnxcc_many_overlap(spans" in compile_model(model, tmp_path).read_text()


def compile_within(kilobytes, model, folder, *options):
    command = ONNXCC, save_model(model, folder), "-o", folder / "model.c", *options
    run("sh", "-c", f'ulimit -d {kilobytes} && exec "$@"', "sh", *command)


@pytest.mark.parametrize(("shape", "size"), [("layers", 6000), ("elementwise", 6000), ("trees", 2000)])
def test_garbage_is_freed(tmp_path, shape, size):
    compile_within(60_000, growing.SHAPES[shape][0](size), tmp_path)


def test_kernels_that_share_a_body_are_printed_as_if_they_did_not(tmp_path):
    """A dump shows each kernel's own buffers, so it turns the sharing off."""
    model, options = growing.layers(4400, "rows"), ["--target=avx2"]
    shared = compile_model(model, tmp_path, *options, sanitized=True).read_text()
    assert shared == compile_model(model, tmp_path, *options, "--dump-after=counts").read_text()


def test_a_long_chain_of_constants_is_held_a_link_at_a_time(tmp_path):
    nodes = [node("Neg", f"c{i}", f"c{i + 1}") for i in range(40)]
    model = make_model([*nodes, node("Add", "x c40", "y")], {"x": [1 << 19]}, ["y"], {"c0": random(1 << 19)})
    compile_within(40_000, model, tmp_path, "--target=portable", "--weights=file")
    (weights,) = tmp_path.glob("*.weights")
    assert weights.read_bytes() == random(1 << 19).tobytes()
