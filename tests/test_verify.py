"""onnxcc verify: it must catch every kind of wrong answer, and say so when it could not compare."""

import re
import shlex
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

from tests import samples
from tests.support import (
    QUICK,
    assert_agrees,
    make_model,
    node,
    random,
    run_reference,
    sanitized_verify,
    write_data_sets,
)

NAN, INFINITY = np.nan, np.inf


@pytest.fixture
def verify(tmp_path):
    """Returns all that the sanitized verify said."""

    def run_verify(model, *options, status=0, build=QUICK):
        result = sanitized_verify(model, tmp_path, *build, *options, status=status)
        return result.stdout + result.stderr

    return run_verify


@pytest.mark.parametrize(
    ("dtype", "ours", "expected", "options", "status"),
    [
        (np.float32, [100, 0], [100, 0.0099], [], 0),
        (np.float32, [100, 0], [100, 0.0101], [], 1),
        (np.float32, [0, 0], [0, 0.9e-6], [], 0),
        (np.float32, [0, 0], [0, 1.1e-6], [], 1),
        (np.float16, [100, 0], [100, 0.99], [], 0),
        (np.float16, [100, 0], [100, 1.01], [], 1),
        (np.float32, [NAN, INFINITY, -INFINITY], [NAN, INFINITY, -INFINITY], [], 0),
        (np.float32, [NAN, 1], [1, 1], [], 1),
        (np.float32, [1, 1], [1, NAN], [], 1),
        (np.float32, [INFINITY], [-INFINITY], [], 1),
        (np.float32, [1], [INFINITY], ["--rtol", "1"], 1),
        (np.float32, [INFINITY, 1], [INFINITY, 2], [], 1),
        (np.float32, [100, 0], [100, 0.005], ["--rtol", "1e-3"], 1),
        (np.float32, [100, 1], [100.09, 1], ["--rtol", "1e-3"], 0),
        (np.float32, [1, 0], [1, 0.4], ["--rtol", "0", "--atol", "0.5"], 0),
        (np.float32, [1, 0], [1, 0.6], ["--rtol", "0", "--atol", "0.5"], 1),
        (np.int64, [2**60], [2**60 + 1], [], 1),
        (np.int32, [100000], [100001], ["--rtol", "1e-3", "--atol", "0.5"], 1),
        (np.uint8, [7], [8], ["--atol", "1"], 0),
        (np.bool_, [True, False], [True, True], [], 1),
        (np.float32, [1, 2], [[1, 2]], [], 1),
    ],
)
def test_what_agrees(verify, tmp_path, dtype, ours, expected, options, status):
    ours = np.array(ours, dtype)
    model = samples.unary("Identity", ours)
    data = write_data_sets(tmp_path / "data", model, [{"x": ours}], [[np.array(expected, dtype)]])
    assert ("portable: differs" if status else "portable: agrees") in verify(
        model, "--data", data, *options, status=status
    )


def test_a_difference_names_the_set_the_output_and_the_place(verify, tmp_path):
    model = samples.linear()
    feeds_list = [{"x": random(batch, 10)} for batch in (1, 4, 0)]
    expected_list = [run_reference(model, feeds) for feeds in feeds_list]
    expected_list[1][0][2, 3] += 1
    data = write_data_sets(tmp_path / "data", model, feeds_list, expected_list)
    report = verify(model, "--data", data, "-o", tmp_path / "model.c", status=1)
    assert "y: in test_data_set_1: 1 of 20 elements differ; the worst, at [2, 3]" in report
    assert not (tmp_path / "model.c").exists()
    assert "expected outputs" in verify(model, "--data", data / "test_data_set_0", "-o", tmp_path / "model.c")
    assert (tmp_path / "model.c").exists()


def test_wrong_code_is_caught_without_data(verify):
    report = verify(samples.unary("Sin", (np.float64, [4])), "--cflags", "-Dsin=cos", "--reference=builtin", status=1)
    assert "reference: the built-in evaluator" in report
    assert "portable: differs" in report


def test_a_status_instead_of_the_expected_outputs_is_a_difference(verify, tmp_path):
    model = samples.doubling_loop()
    data = write_data_sets(tmp_path / "data", model, [{"steps": np.array(9), "x": random(3)}])
    assert "exceeds its capacity" in verify(model, "--data", data, "--capacity", "8", status=1)


def test_found_sizes_are_compared(verify, tmp_path):
    model = samples.unary("NonZero", [2, 3])
    feeds_list = [{"x": np.eye(2, 3, dtype=np.float32)}, {"x": np.zeros((2, 3), np.float32)}]
    assert_agrees(model, feeds_list, sanitized=True)
    data = write_data_sets(tmp_path / "data", model, feeds_list[:1], [[np.zeros((2, 1), np.int64)]])
    assert "is int64 [2, 2], but should be int64 [2, 1]" in verify(model, "--data", data, status=1)


def test_npy_files(verify, tmp_path):
    model = make_model([node("Relu", "in/x", "y"), node("Neg", "in/x", "z")], {"in/x": ["n", 3, 2]}, ["y", "z"])
    values = random(4, 3, 2)
    np.save(tmp_path / "in_x.npy", np.asfortranarray(values))
    assert "reference: the built-in evaluator\n" in verify(model, "--data", tmp_path, "--reference=builtin")
    np.save(tmp_path / "z.npy", -values)
    assert "for the outputs that are not there" in verify(model, "--data", tmp_path)
    np.save(tmp_path / "y.npy", values)
    assert "  y: in " in verify(model, "--data", tmp_path, status=1)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("other.npy", random(2, 10), "input 'x' has no data"),
        ("x.npy", random(2, 10, dtype=np.float64), "is double [2, 10]"),
        ("x.npy", random(2, 11), "is float [2, 11]"),
        ("x.npy", random(10), "is float [10]"),
        ("x.npy", random(9, 10), "batch must be from 1 to 8"),
        ("x.npy", random(2, 10, dtype=">f4"), "'>f4'"),
        ("x.npy", b"1, 2, 3, 4, 5, 6, 7", "not a .npy file"),
        ("x.npy", b"\x93NUMPY\x01\x00\x76\x00{'descr'", "cut off"),
        ("x.npy", b"\x93NUMPY\x01\x00\x22\x00{'descr': '<f4', 'shape': (2, 10)}1234", "needs 80 bytes"),
        ("input_0.pb", b"\xff\xff\xff", "input_0.pb"),
        ("input_1.pb", b"", "too many"),
    ],
)
def test_unusable_data(verify, tmp_path, name, content, cause):
    if isinstance(content, bytes):
        (tmp_path / name).write_bytes(content)
    else:
        np.save(tmp_path / name, content)
    assert cause in verify(samples.linear(), "--dim", "batch=1..8", "--data", tmp_path, status=3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--data", "absent-folder"], "absent-folder"),
        (["--cc", "absent-compiler"], "absent-compiler"),
        (["--cflags", "-fabsent-flag"], "-fabsent-flag"),
        (["--runner", "false"], "could not run"),
        (["--runner", "true"], "no results"),
        (["--target", "neon"], "--runner"),
    ],
)
def test_could_not_compare(verify, options, cause):
    assert cause in verify(samples.linear(), *options, status=3)


def test_data_cannot_size_a_bound_input(verify, tmp_path):
    assert "pin it with --dim" in verify(samples.linear(), "--bind=x=1", "--data", tmp_path, status=3)


def test_a_signal_leaves_no_temporary_file(verify):
    assert "agrees" not in verify(samples.linear(), "--runner", "sh -c 'kill $PPID'", status=-signal.SIGTERM)


def test_a_refused_model_is_not_a_failure_to_compare(verify):
    assert "layer" in verify(samples.linear(), "--shape", "x=1x11", status=1)


def test_every_variant_that_the_processor_has_is_built_and_named(verify, tmp_path):
    flags = set(Path("/proc/cpuinfo").read_text().split())
    expected = {"portable"} | {name for name, flag in (("avx2", "avx2"), ("avx512", "avx512f")) if flag in flags}
    log = tmp_path / "log"
    logging_compiler = shlex.join(["sh", "-c", f'echo "$@" >> {shlex.quote(str(log))}; exec cc "$@"', "cc"])
    model = make_model([node("MatMul", "x weight", "y")], {"x": [4, 32]}, ["y"], {"weight": random(32, 32)})
    report = verify(model, "--cc", logging_compiler, build=[])
    assert set(re.findall(r"^(\w+): agrees$", report, re.MULTILINE)) == expected
    assert {name.lower() for name in re.findall(r"-DONNXCC_FORCE_(\w+)", log.read_text())} == expected
    assert re.findall(r"^(\w+): agrees$", verify(model, "--variant", "portable", build=[]), re.MULTILINE) == [
        "portable"
    ]


def test_a_model_without_vector_kernels_is_built_once(verify):
    report = verify(samples.unary("Not", (np.bool_, [])), build=[])
    assert re.findall(r"^(\w+): agrees$", report, re.MULTILINE) == ["portable"]
    assert "avx2: skipped" in report


def test_another_processor_through_a_runner():
    cross = ["--cc", "aarch64-linux-gnu-gcc", "--cflags", "-O2 -static", "--runner", "qemu-aarch64"]
    assert "neon: agrees" in assert_agrees(samples.linear(), [{"x": random(7, 10)}], *cross, "--variant", "neon")


def drawn_sizes(report):
    return [[int(size) for size in re.findall(r"=(\d+)", line)] for line in re.findall(r"  draw \d+ \((.*)\)", report)]


def test_open_dimensions_are_tried_at_several_sizes_in_their_range(verify):
    sizes = drawn_sizes(verify(samples.unary("Relu", ["batch", "width"]), "--dim", "width=3..40"))
    assert len({batch for batch, _ in sizes}) >= 3
    assert len({width for _, width in sizes}) >= 3
    assert all(3 <= width <= 40 for _, width in sizes)


def test_sizes_that_the_model_rejects_are_passed_over(verify):
    nodes = [node("Add", "a b", "sum"), node("Reshape", "sum shape", "y")]
    model = make_model(nodes, {"a": ["n", "p"], "b": ["m", "q"]}, ["y"], {"shape": [1, -1, 64]})
    sizes = drawn_sizes(verify(model))
    assert len(sizes) >= 2
    assert all(n * p % 64 == 0 and p == q for n, p, _, q in sizes)


def test_no_usable_input_is_reported(verify):
    nodes = [node("Add", "x far", "index"), node("Gather", "table index", "y")]
    model = make_model(nodes, {"x": (np.int64, [2])}, ["y"], {"far": 1000, "table": random(4)})
    assert re.search("index is out of range.*--data", verify(model, "--reference=builtin", status=3))
    assert re.search("out of data bounds.*--data", verify(model, status=3))


def drawn_values(verify, model, tmp_path, *options):
    """The harness's input file, as int64, caught on its way through a runner."""
    copy = tmp_path / "trials"
    script = f"import os, shutil, sys; shutil.copy(sys.argv[2], {str(copy)!r}); os.execv(sys.argv[1], sys.argv[1:])"
    verify(model, "--runner", shlex.join([sys.executable, "-c", script]), *options)
    return np.fromfile(copy, np.int64)


def test_integers_suit_their_use_and_follow_the_seed(verify, tmp_path):
    nodes = [node("Gather", "words ids", "a"), node("Gather", "kinds types", "b"), node("Neg", "mask", "c")]
    inputs = dict.fromkeys(["ids", "types", "mask"], (np.int64, [50]))
    model = make_model(nodes, inputs, ["a", "b", "c"], {"words": random(30), "kinds": random(2)})
    values = drawn_values(verify, model, tmp_path)
    # After the count of trials, each holds a seed and six buffers, which begin with five numbers.
    ids, types, mask = (set(values[1:].reshape(-1, 181)[:, at : at + 50].flat) for at in (6, 61, 116))
    assert len(ids) > 4
    assert types == mask == {0, 1}
    assert np.array_equal(values, drawn_values(verify, model, tmp_path, "--seed", "0"))
    assert not np.array_equal(values, drawn_values(verify, model, tmp_path, "--seed", "1"))


def test_compared_constants_are_drawn_and_constant_outputs_reported(verify):
    nodes = [
        node("Equal", "rate wide", "is_wide"),
        node("If", "is_wide", "y", **samples.branches("Neg", "Abs", "x")),
        node("Sub", "x x", "nothing"),
    ]
    model = make_model(nodes, {"rate": (np.int64, []), "x": ["n"]}, ["is_wide", "y", "nothing"], {"wide": 16000})
    assert re.findall(r"output '(\w+)' never varies", verify(model, "--reference", "builtin")) == ["nothing"]
