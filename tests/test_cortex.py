"""Code for Cortex-M, on the emulated boards and as objects."""

import json
import os
import re
import shutil

import numpy as np
import pytest

from tests import samples
from tests.cortex import assert_equals_host, double_arithmetic, each_core, floating_point, linked_assembly
from tests.irregular import model_of
from tests.support import (
    ONNXCC,
    ROOT,
    assert_agrees,
    make_model,
    node,
    onnxcc,
    random,
    run,
    run_reference,
    save_model,
)
from tests.test_trees import feeds as forest_feeds
from tests.test_trees import grown, regressor

M4 = "--target=cortex-m4"
# Undefined behaviour then faults the processor.
TRAPPING = "--cflags=-O1 -fsanitize=undefined -fsanitize-undefined-trap-on-error"
FEATURES, FEATURE_SCALE, FEATURE_ZERO = (1, 49, 10, 1), 0.5, 3


def spotter():
    """A small int8 network in QDQ form, with the interface and the kinds of layer of MLPerf Tiny's keyword spotter."""
    nodes, constants = [], {}

    def scaled(operator, source, result, scale, zero, **attributes):
        constants.update({f"{result}.scale": np.float32(scale), f"{result}.zero": zero})
        nodes.append(node(operator, [source, f"{result}.scale", f"{result}.zero"], result, **attributes))
        return result

    def layer(name, operator, inputs, scale, zero, **attributes):
        nodes.append(node(operator, inputs, f"{name}.exact", **attributes))
        scaled("QuantizeLinear", f"{name}.exact", name, scale, np.int8(zero))
        return scaled("DequantizeLinear", name, f"{name}.real", scale, np.int8(zero))

    def weights(name, *shape):
        constants[name] = np.clip(random(*shape) * 40, -127, 127).astype(np.int8)
        scales = np.linspace(1, 2, shape[0]) / 50 / np.sqrt(np.prod(shape[1:]))
        return scaled("DequantizeLinear", name, f"{name}.real", scales, np.zeros(shape[0], np.int8), axis=0)

    nodes.append(node("Transpose", "input_1", "image", perm=[0, 3, 1, 2]))
    x = scaled("DequantizeLinear", "image", "x", FEATURE_SCALE, np.int8(FEATURE_ZERO))
    x = layer("stem", "Conv", [x, weights("a", 8, 1, 10, 4)], 1, -128, strides=[2, 2], pads=[4, 1, 5, 1])
    y = layer("depthwise", "Conv", [x, weights("b", 8, 1, 3, 3)], 1.1, -128, group=8, pads=[1] * 4)
    y = layer("pointwise", "Conv", [y, weights("c", 8, 8, 1, 1)], 1.3, 5)
    x = layer("sum", "Add", [x, y], 1.7, -20)
    x = layer("pooled", "AveragePool", [x], 0.9, -20, kernel_shape=[5, 5], strides=[5, 5])
    x = layer("flat", "Flatten", [x], 0.9, -20)
    constants["d"] = np.clip(random(12, 40) * 40, -127, 127).astype(np.int8)
    dense = scaled("DequantizeLinear", "d", "d.real", 1e-4, np.int8(0))
    layer("Identity", "Softmax", [layer("logits", "Gemm", [x, dense], 0.05, 0, transB=1)], 1 / 256, -128)
    return make_model(nodes[:-1], {"input_1": (np.int8, FEATURES)}, {"Identity": (np.int8, [1, 12])}, constants)


def features(seed):
    return {"input_1": np.random.default_rng(seed).integers(-128, 128, FEATURES, np.int8)}


def bench(model, folder, *options):
    return json.loads(onnxcc("bench", save_model(model, folder), "--json", *options).stdout)


@each_core
def test_an_int8_network_equals_the_host_and_needs_no_floating_point(tmp_path, core):
    assert_equals_host(spotter(), [features(0), features(1)], tmp_path, core)
    assert not floating_point(linked_assembly(spotter(), tmp_path, core), core)


@each_core
def test_a_float_network_needs_no_doubles_and_little_stack(tmp_path, core):
    assert_agrees(samples.network(), [{"image": random(2, 3, 14, 14)}], f"--target={core}")
    assembly = linked_assembly(samples.network(), tmp_path, core)
    assert floating_point(assembly, core) and not double_arithmetic(assembly)
    assert bench(samples.network(), tmp_path, f"--target={core}")["stack_bytes"] < 1024


@each_core
def test_vectors_that_are_built_lane_by_lane(core):
    layer = node("ConvTranspose", "x w b", "y", group=2, pads=[0, 2, 0, 2], strides=[1, 2])
    feeds = {"x": random(1, 16, 1, 33)}
    model = make_model([layer], feeds, ["y"], {"w": random(16, 8, 1, 5, seed=1), "b": random(16, seed=2)})
    assert_agrees(model, [feeds], f"--target={core}", "--cflags=-O2")


@each_core
def test_doubles_are_seen_where_a_model_asks_for_them(tmp_path, core):
    assert double_arithmetic(linked_assembly(samples.unary("Sqrt", (np.float64, [4])), tmp_path, core))


@each_core
def test_states_are_carried(tmp_path, core):
    path = save_model(samples.stateful(), tmp_path)
    assert "agrees" in onnxcc("verify", path, "--state=*_in=*_out", "--dim=past=0..99", f"--target={core}").stdout


@each_core
def test_a_forest(tmp_path, core):
    model = regressor(grown(9, 20, 2), 2)
    assert_agrees(model, forest_feeds(), f"--target={core}")
    assert not double_arithmetic(linked_assembly(model, tmp_path, core))


def test_operators_that_could_be_tempted_by_doubles(tmp_path):
    nodes = [
        node("Cast", "large", "signed", to=7),
        node("Abs", "large", "_size"),
        node("Cast", "_size", "unsigned", to=13),
        node("Resize", ["x", "", "scales"], "resized", mode="linear"),
        node("Det", "x", "determinant"),
        node("DFT", "x", "spectrum"),
        node("Pow", "bases exponents", "powers"),
        node("HannWindow", "size", "open_window"),
        node("BlackmanWindow", "long", "long_window"),
        node("MelWeightMatrix", "bands long rate low high", "filters"),
        node("LabelEncoder", "bases", "labels", domain="ai.onnx.ml", keys_floats=[-1.0, 0.0], values_int64s=[4, 5]),
    ]
    feeds = {"x": random(3, 2, 2), "scales": np.float32([1, 1.5, 2]), "size": np.array(9)}
    feeds |= {"bases": np.float32([-1, -1, -0.0, 1.5]), "exponents": np.int64([2**24 + 1, 2**40, 3, -5])}
    feeds |= {"large": np.float32([-0.9, 7.5, -(2**32), 2**32 + 512, -1e18, 9e18])}
    constants = {"long": 4200, "bands": 4, "rate": 16000, "low": np.float32(20), "high": np.float32(4000)}
    model = model_of(nodes, feeds | {"x": ["n", 2, 2]}, constants, opset=19)
    model.opset_import.add(domain="ai.onnx.ml", version=2)
    assert_agrees(model, [feeds], M4, "--capacity=64")
    assert not double_arithmetic(linked_assembly(model, tmp_path, "cortex-m4", "--capacity=64"))


def test_open_dimensions_and_int64_indices_where_sizes_have_32_bits():
    nodes = [
        node("Gather", "x indices", "picked"),
        node("Slice", "x start end axis step", "cut"),
        node("Slice", "x start last axis stride", "strided"),
        node("NonZero", "indices", "places"),
        node("ArgMax", "x", "best"),
    ]
    feeds = [
        {"x": random(rows, 3), "indices": np.int64([0, -1, rows - 1])}
        | {name: np.int64([value]) for name, value in zip(["start", "end", "step"], bounds, strict=True)}
        for rows, *bounds in [(5, 1, 2**63 - 1, 2), (9, -(2**40), 2**32 + 1, 2**31 - 1), (4, 2**33, -(2**63), -(2**35))]
    ]
    constants = {"axis": [0], "last": [2**63 - 1], "stride": [2**31 - 1]}
    model = model_of(nodes, feeds[0] | {"x": ["rows", 3], "indices": (np.int64, ["picks"])}, constants)
    assert_agrees(model, feeds, M4, TRAPPING)


@pytest.mark.parametrize(
    ("operator", "argument", "status"),
    [("Gather", [2**32], "index"), ("Pad", [2**31 - 1] * 2, "capacity"), ("Tile", [2**30 + 1], "capacity")],
)
def test_data_that_would_wrap_round_is_turned_down(tmp_path, operator, argument, status):
    feeds = {"x": random(4), "argument": np.int64(argument)}
    # With an output at hand the reference is not asked, which would reserve gigabytes.
    for name, value in (feeds | {"y": random(1)}).items():
        np.save(tmp_path / f"{name}.npy", value)
    model = save_model(make_model([node(operator, "x argument", "y")], feeds, ["y"]), tmp_path)
    message = onnxcc("bench", model, M4, TRAPPING, "--data", tmp_path, "--capacity=64", status=1).stderr
    assert re.search(f"accepted none.*{status}", message)


@each_core
def test_bench_counts_instructions_and_bytes(tmp_path, core):
    report = bench(spotter(), tmp_path, f"--target={core}")
    assert sum(kernel["instructions"] for kernel in report["kernels"]) == pytest.approx(report["instructions"], 0.05)
    assert 8 * 25 * 5 * 10 * 4 in [kernel["steps"] for kernel in report["kernels"]]
    assert 0 < report["stack_bytes"] < 1024 and 1000 < report["code_bytes"] < 40_000
    assert report["constant_bytes"] >= 8 * (40 + 9 + 8) + 12 * 40


@each_core
def test_the_count_is_exact(tmp_path, core):
    """An assembler macro puts a known number of instructions into the model's call of sinf."""
    counts = []
    for added in 0, 1001:
        header = tmp_path / "added.h"
        header.write_text(f'#include <math.h>\n#define sinf(x) ({{ __asm__(".rept {added}; nop; .endr"); x; }})\n')
        counts.append(bench(samples.unary("Sin", []), tmp_path, f"--target={core}", f"--cflags=-O1 -include {header}"))
    assert counts[1]["instructions"] - counts[0]["instructions"] == 1001
    assert counts[1]["kernels"][0]["instructions"] - counts[0]["kernels"][0]["instructions"] == 1001


def test_linked_routines_count_as_code(tmp_path):
    model = samples.unary("Det", [3, 3])
    inline, linked = (bench(model, tmp_path, M4, *options)["code_bytes"] for options in ([], ["--runtime=link"]))
    assert 0.8 * inline < linked < inline + 1000


def test_the_table_says_what_it_counts(tmp_path):
    report = onnxcc("bench", save_model(samples.linear(), tmp_path), M4, sanitized=True).stdout
    assert "instructions are not cycles" in report and re.search(r'/MAC +product .* Gemm "layer"', report)


@pytest.mark.parametrize(
    ("tools", "package"),
    [([], "gcc-arm-none-eabi and libnewlib-arm-none-eabi"), (["arm-none-eabi-gcc"], "qemu-system-arm")],
)
def test_a_missing_tool_names_its_package(tmp_path, tools, package):
    for tool in tools:
        (tmp_path / tool).symlink_to(shutil.which(tool))
    path = save_model(samples.linear(), tmp_path)
    assert f"install {package}" in onnxcc("verify", path, M4, env={"PATH": str(tmp_path)}, status=3).stderr


def test_a_model_that_is_too_large_for_the_board(tmp_path):
    path = save_model(samples.unary("Neg", [2_100_000]), tmp_path)
    assert re.search("does not fit the emulated board.* 16800", onnxcc("bench", path, M4, status=1).stderr)


@each_core
def test_the_keyword_spotter_example(tmp_path, core):
    frames = np.concatenate([features(0)["input_1"], features(1)["input_1"][:, :10]], axis=1)
    np.savetxt(tmp_path / "frames.txt", (frames.reshape(-1, 10).astype(float) - FEATURE_ZERO) * FEATURE_SCALE)
    settings = f"MODEL={save_model(spotter(), tmp_path)}", f"FRAMES={tmp_path}/frames.txt", f"BUILD={tmp_path}"
    path = {"PATH": f"{ONNXCC.parent}:{os.environ['PATH']}"}
    printed = run("make", "-sC", ROOT / "examples/keyword_spotter", "run", f"CORE={core}", *settings, env=path).stdout
    heard = re.findall(r"frame (\d+): (\w+), (\d+)%", printed)
    words = ["down", "go", "left", "no", "off", "on", "right", "stop", "up", "yes", "silence", "unknown"]
    assert [frame for frame, _, _ in heard] == ["49", "59"]
    for frame, word, percent in heard:
        (scores,) = run_reference(spotter(), {"input_1": frames[:, int(frame) - 49 : int(frame)]})
        assert word == words[scores.argmax()] and int(percent) == pytest.approx((int(scores.max()) + 128) / 2.56, abs=2)
