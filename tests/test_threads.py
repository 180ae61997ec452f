"""--threads changes how long a call takes, and nothing else."""

import json

import numpy as np
import pytest

from tests.fuzz import layers
from tests.fuzz.builder import Builder
from tests.irregular import STRICT
from tests.kernels import answer, fired
from tests.support import ROOT, assert_agrees, compile_model, onnxcc, run, run_reference, save_model


def network(*shapes):
    b = Builder(1, len(shapes))
    x = b.apply("Relu", layers.convolve(b, b.input(*shapes), 16, [3, 3]))
    x = layers.inverted_residual(b, layers.inverted_residual(b, x, 3, 1), 5, 2)
    x = layers.convolve(b, b.apply("Relu", layers.convolve(b, x, 67, [1, 1])), 130, [3, 3])
    return b.model(b.apply("Softmax", layers.convolve(b, x, 301, [1, 1], strides=[4, 4]), axis=1)), b.feeds()


@pytest.mark.parametrize("target", ["native", "portable"])
def test_every_count_gives_the_same_bits(tmp_path, target):
    model, (feeds,) = network([1, 3, 53, 47])
    counts = fired(model, "--threads=2")
    assert counts["schedule: parts for threads"] and counts["schedule: a group's parts for threads"]
    (expected,) = run_reference(model, feeds)
    answers = [
        answer(
            compile_model(model, tmp_path, f"--target={target}", f"--threads={threads}", name=f"on{threads}"),
            feeds,
            expected,
            *STRICT,
            *flags,
        )
        for threads, flags in ((1, []), (2, ["-fopenmp"]), (3, []), (7, ["-fopenmp"]))
    ]
    assert np.abs(answers[0] - expected).max() <= 1e-4 * np.abs(expected).max()
    assert len({each.tobytes() for each in answers}) == 1


def test_calls_from_other_threads_and_teams_and_with_fewer_threads_than_asked(tmp_path):
    model, (feeds,) = network([1, 3, 53, 47])
    source = compile_model(model, tmp_path, "--target=portable", "--threads=4")
    sizes = f"-DINPUTS={3 * 53 * 47}", f"-DOUTPUTS={run_reference(model, feeds)[0].size}"
    program = tmp_path / "teams"
    run("cc", "-O1", "-fopenmp", *sizes, "-I", tmp_path, ROOT / "tests/programs/teams.c", source, "-o", program, "-lm")
    for settings in {}, {"OMP_THREAD_LIMIT": "3"}, {"OMP_DYNAMIC": "true", "OMP_NUM_THREADS": "2"}:
        run(program, env=settings | {"OMP_WAIT_POLICY": "passive"}, timeout=120)


@pytest.mark.parametrize(("version", "construct"), [(201511, "master"), (202011, "masked")])
def test_no_deprecated_construct_is_used(version, construct):
    text = (ROOT / "templates/threads.c.in").read_text() + "ONNXCC_FIRST_THREAD"
    assert run("cc", "-E", "-P", f"-D_OPENMP={version}", "-", input=text).stdout.split() == [
        "#pragma",
        "omp",
        construct,
    ]


def test_bench_counts_the_steps_of_every_thread(tmp_path):
    b = Builder(0)
    path = save_model(b.model(layers.dense(b, b.input([512, 256]), 256)), tmp_path)
    report = onnxcc("bench", path, "--threads=2", "--target=native", "--cflags=-O1", "--seconds=0.1", "--json").stdout
    assert json.loads(report)["kernels"][0]["steps"] == 512 * 256 * 256


def test_open_sizes_may_leave_threads_without_work():
    model, feeds = network([1, 3, 40, 33], [3, 3, 1, 2], [2, 3, 5, 50])
    assert_agrees(model, feeds, "--threads=4", "--target=native", sanitized=True)


def test_a_small_model_starts_no_threads(tmp_path):
    b = Builder(0)
    source = compile_model(b.model(layers.dense(b, b.input([8, 100]), 100)), tmp_path, "--threads=8")
    run("cc", "-O1", "-fopenmp", "-c", source, "-o", tmp_path / "model.o")
    assert "GOMP" not in run("nm", tmp_path / "model.o").stdout
