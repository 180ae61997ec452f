"""Plans for little RAM: they fit what they promise, and give the same bits as any other plan."""

import json
import re

import numpy as np
import pytest

from tests.fuzz.graphs import LEAST_RAM, check_graphs
from tests.kernels import answer, fired, least_ram
from tests.support import (
    QUICK,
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


def convolutions(shape, plan):
    """Each layer is (channels, size, stride, depthwise, the layer whose result it adds), with layer 0 as the input."""
    nodes, constants, channels = [], {}, shape[1]
    for i, (count, size, stride, is_depthwise, added) in enumerate(plan, 1):
        constants[f"w{i}"] = random(count, 1 if is_depthwise else channels, size, size, seed=i) / (2 * size)
        settings = {"pads": [size // 2] * 4, "strides": [stride] * 2, "group": count if is_depthwise else 1}
        nodes.append(node("Conv", f"x{i - 1} w{i}", f"c{i}", name=f"layer{i}", **settings))
        nodes.append(node("Add", f"c{i} x{added}", f"x{i}") if added else node("Relu", f"c{i}", f"x{i}"))
        channels = count
    nodes.append(node("GlobalAveragePool", f"x{len(plan)}", "y"))
    return make_model(nodes, {"x0": shape}, ["y"], constants)


def separable(count, stride=1, expanded=None):
    return [(count, 3, stride, True, None), (expanded or count, 1, 1, False, None)]


FIRST = (8, 3, 1, False, None)
NETWORKS = {
    "separable": ([1, 1, 10, 5], [FIRST, *separable(8) * 4]),
    "narrowing": ([2, 3, 23, 12], [FIRST, *separable(8, 1, 16), *separable(16, 2), *separable(16) * 3]),
    "residual": (
        [1, 3, 16, 9],
        [FIRST, FIRST, (8, 3, 1, False, 1), FIRST, (8, 5, 1, False, 3), (12, 3, 2, False, None)],
    ),
}


def report(model, folder, *options):
    return json.loads(onnxcc("info", save_model(model, folder), "--json", *options).stdout)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("separable", ["--target=portable"]),
        ("narrowing", ["--target=portable"]),
        ("residual", ["--target=portable", "--threads=2"]),
        ("separable", ["--target=native", "--optimize=size"]),
    ],
)
def test_every_budget_is_kept_and_gives_the_same_bits(tmp_path, name, options):
    model, feeds = convolutions(*NETWORKS[name]), {"x0": random(*NETWORKS[name][0])}
    least, (expected,) = least_ram(model, *options), run_reference(model, feeds)
    assert f"is {least} bytes" in refusal(model, *options, f"--max-ram={least - 1}")
    sizes, answers = set(), set()
    for budget in least, least * 5 // 4, 1 << 20:
        source = compile_model(model, tmp_path, *options, f"--max-ram={budget}", name=f"within{budget}")
        size = int(re.search(r"_WORKSPACE_SIZE (\d+)", source.with_suffix(".h").read_text())[1])
        assert size <= budget
        sizes.add(size)
        answers.add(answer(source, feeds, expected, "-O0").tobytes())
    assert len(sizes) > 1 and len(answers) == 1
    assert np.abs(np.frombuffer(answers.pop(), np.float32) - expected.ravel()).max() <= 1e-4 * np.abs(expected).max()
    if "--target=portable" in options:
        flags = "--cflags=-O0 -fsanitize=address,undefined -fno-sanitize-recover=all"
        assert_agrees(model, [feeds], *options, f"--max-ram={least}", flags)


def test_separable_layers_take_one_activation_and_a_few_rows(tmp_path):
    model = convolutions([1, 1, 25, 5], [FIRST, *separable(8) * 6])
    row, padded_row = 5 * 8 * 4, 7 * 8 * 4
    assert least_ram(model, "--target=portable") <= 25 * row + 3 * padded_row + row + 7
    assert fired(model, "--target=portable")["rewrite: a group in place"]


def test_a_map_overwrites_its_operand_only_if_it_reads_it_in_step():
    x, constants = random(40, 40), {"w": random(40, 40, seed=1)}
    for operand, count in ("a", 1), ("turned", 0):
        nodes = [
            node("MatMul", "x w", "a"),
            node("Transpose", "a", "turned"),
            node("ReduceMax", "a", "most"),
            node("Sub", f"{operand} most", "centred"),
            node("Mul", "centred a", "scaled"),
            node("Tanh", "scaled", "b"),
            node("MatMul", "b b", "y"),
        ]
        model = make_model(nodes, {"x": x}, ["y"], constants)
        assert fired(model, "--target=portable")["rewrite: a map in place"] == count
        assert_agrees(model, [{"x": x / 40}], *QUICK)


def test_the_operand_with_the_higher_peak_runs_first(tmp_path):
    constants = {"w": random(8, 600), "v": random(8, 1000), "u": random(1000, 4)}
    nodes = [
        node("MatMul", "x w", "wide"),
        node("Transpose", "wide", "kept"),
        node("MatMul", "x v", "passing"),
        node("MatMul", "passing u", "small"),
        node("MatMul", "kept small", "y"),
    ]
    model = make_model(nodes, {"x": [1, 8]}, ["y"], constants)
    assert report(model, tmp_path, "--target=portable")["peak"]["bytes"] == 4 * (1000 + 4)
    assert_agrees(model, [{"x": random(1, 8)}], *QUICK)


def test_speed_gives_up_winograd_to_fit():
    model = convolutions([1, 32, 24, 24], [(32, 3, 1, False, None)] * 2)
    least = least_ram(model, "--target=avx2")
    roomy, tight = (fired(model, "--target=avx2", f"--max-ram={budget}") for budget in ("8M", least))
    assert roomy == fired(model, "--target=avx2")
    assert any("Winograd" in name for name in roomy) and not any("Winograd" in name for name in tight)


def test_open_dimensions_count_at_their_bounds(tmp_path):
    model = convolutions(["batch", 3, "height", 6], NETWORKS["residual"][1])
    assert 'a bound for the open dimension "batch"' in refusal(model, "--max-ram=1M", "--dim=height=1..20")
    options = "--target=portable", "--dim=batch=1..2", "--dim=height=1..20"
    least = least_ram(model, *options)
    header = compile_model(model, tmp_path, *options, f"--max-ram={least}").with_suffix(".h").read_text()
    assert f"MODEL_WORKSPACE_SIZE {least}\n" in header
    feeds = [{"x0": random(batch, 3, height, 6)} for batch, height in [(2, 20), (1, 1), (2, 7)]]
    assert_agrees(model, feeds, *options, f"--max-ram={least}", sanitized=True)


def test_info_names_the_kernel_at_the_peak(tmp_path):
    widths = [8, 16, 300, 200, 16, 4]
    nodes = [node("MatMul", f"x{i} w{i}", f"x{i + 1}", name=f"layer{i}") for i in range(5)]
    model = make_model(nodes, {"x0": [1, 8]}, ["x5"], {f"w{i}": random(*widths[i : i + 2]) for i in range(5)})
    peak = report(model, tmp_path)["peak"]
    assert peak == {"bytes": 4 * (300 + 200), "kernel": 3, "nodes": ['MatMul "layer2"']}
    assert 'peak: 2000 bytes, in kernel 3\n  MatMul "layer2"\n' in onnxcc("info", save_model(model, tmp_path)).stdout
    assert report(make_model([node("Relu", "x", "y")], {"x": [4]}, ["y"]), tmp_path)["peak"] is None


def test_a_planar_image_slides_through_a_window_too():
    model, x = convolutions([1, 3, 40, 20], [(4, 3, 2, False, None)]), random(1, 3, 40, 20)
    least = least_ram(model, "--target=portable")
    assert least < x.nbytes / 2
    assert_agrees(model, [{"x0": x}], *QUICK, f"--max-ram={least}")


def test_random_graphs_agree_within_their_least_ram():
    counts = check_graphs(range(40, 44), ["--target=portable", LEAST_RAM])
    assert counts["rewrite: group with sliding windows"]


def test_joined_channels_need_only_a_window():
    nodes = [
        node("Conv", "x narrow", "a"),
        node("Conv", "x wide", "b", pads=[1] * 4),
        node("Concat", "a b", "joined", axis=1),
        node("Conv", "joined last", "y", pads=[1] * 4),
    ]
    constants = {"narrow": random(8, 2, 1, 1), "wide": random(8, 2, 3, 3), "last": random(2, 16, 3, 3)}
    model = make_model(nodes, {"x": [1, 2, 30, 6]}, ["y"], constants)
    least = least_ram(model, "--target=portable")
    assert least < 16 * 30 * 6 * 4 / 2
    assert_agrees(model, [{"x": random(1, 2, 30, 6)}], *QUICK, f"--max-ram={least}")
