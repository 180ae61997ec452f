"""Where the code of an InferenceSession comes from: the cache, a prebuilt library or a pickle."""

import os
import pickle
import shutil
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import onnxcc
from onnxcc import machine
from tests import cuda, samples
from tests.cuda.support import needs_toolkit
from tests.sessions import assert_same, run_python, session_of
from tests.support import ONNXCC, compile_model, make_model, node, random, run, run_reference, save_model

pytestmark = pytest.mark.usefixtures("quick_sessions")
FEEDS = {"x": random(3, 10)}
EXPECTED = run_reference(samples.linear(), FEEDS)


@pytest.fixture
def builds(tmp_path, monkeypatch, quick_sessions):
    """An empty cache, and a function that counts the C compiler's builds."""
    compiler, log = tmp_path / "counting-cc", tmp_path / "builds"
    compiler.write_text(f'#!/bin/sh\n[ "$1" = -v ] || echo >> {log}\nexec tcc "$@"\n')
    compiler.chmod(0o755)
    monkeypatch.setenv("CC", str(compiler))
    monkeypatch.setenv("ONNXCC_CACHE", str(tmp_path / "cache"))
    return lambda: log.read_text().count("\n")


def with_external_data(folder):
    (folder / "parts").mkdir(parents=True)
    path = folder / "model.onnx"
    onnx.save(samples.linear(), path, save_as_external_data=True, location="parts/weights", size_threshold=0)
    return path


def test_processes_that_start_together_build_once(builds, tmp_path):
    script = (
        "import onnxcc, sys; onnxcc.InferenceSession(sys.argv[1]); assert not {'onnx', 'ml_dtypes'} & {*sys.modules}"
    )
    path = save_model(samples.linear(), tmp_path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: run_python(sys.executable, "-c", script, path), range(4)))
    assert_same(session_of(samples.linear()).run(None, FEEDS), EXPECTED)
    assert builds() == 1
    assert stat.S_IMODE((tmp_path / "cache").stat().st_mode) == 0o700


def test_whatever_affects_the_result_builds_again(builds, tmp_path, monkeypatch):
    path, options = with_external_data(tmp_path), onnxcc.SessionOptions()
    command = shutil.copy(ONNXCC, tmp_path)
    monkeypatch.setenv("ONNXCC", command)

    def append(file, content):
        with file.open("ab") as stream:
            stream.write(content)

    changes = [
        lambda: None,
        lambda: append(path, onnx.ModelProto(doc_string="new").SerializeToString()),
        lambda: (tmp_path / "parts/weights").write_bytes(random(55).tobytes()),
        lambda: options.onnxcc_options.append("--optimize=speed"),
        lambda: setattr(options, "intra_op_num_threads", 2),
        lambda: monkeypatch.setenv("ONNXCC_FLAGS", os.environ["ONNXCC_FLAGS"] + " --dim=batch=3"),
        lambda: monkeypatch.setenv("CFLAGS", "-g"),
        lambda: append(tmp_path / "onnxcc", b"\0"),
        lambda: append(tmp_path / "counting-cc", b"\n"),
        lambda: monkeypatch.setitem(machine.processor(), "model", "another"),
    ]
    for count, change in enumerate(changes, 1):
        change()
        for _ in range(2):
            assert_same(onnxcc.InferenceSession(path, options).run(None, FEEDS), run_reference(path, FEEDS))
            assert builds() == count


def test_a_bound_file_is_part_of_the_key(tmp_path):
    for x in random(3, 10), random(3, 10, seed=1):
        np.save(tmp_path / "x.npy", x)
        session = session_of(samples.linear(), onnxcc_options=["--bind", f"x={tmp_path}/x.npy"])
        assert_same(session.run(None, {}), run_reference(samples.linear(), {"x": x}))


def test_external_data_stays_inside_the_folder_though_the_model_is_cached(tmp_path):
    onnxcc.InferenceSession(with_external_data(tmp_path / "a"))
    path = with_external_data(tmp_path / "b")
    (tmp_path / "b/parts/weights").unlink()
    (tmp_path / "b/parts/weights").symlink_to(tmp_path / "a/parts/weights")
    with pytest.raises(onnxcc.CompileError, match="outside the model's folder"):
        onnxcc.InferenceSession(path)


def test_a_cache_that_others_may_write_is_refused(builds, tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache").chmod(0o777)
    with pytest.raises(PermissionError, match="ONNXCC_CACHE"):
        session_of(samples.linear())


def test_a_cache_that_cannot_be_made_is_done_without(builds, tmp_path):
    (tmp_path / "cache").touch()
    assert_same(session_of(samples.linear()).run(None, FEEDS), EXPECTED)


def test_a_build_removes_only_entries_that_have_long_been_unused(builds, tmp_path):
    for batch in 1, 2:
        session_of(samples.linear(batch))
    (tmp_path / "cache/notes.txt").touch()
    for path in (tmp_path / "cache").iterdir():
        os.utime(path, (0, 0))
    for batch, count in (1, 2), (3, 3), (1, 3), (2, 4):
        session_of(samples.linear(batch))
        assert builds() == count
    assert (tmp_path / "cache/notes.txt").exists()


def test_a_pickle_runs_without_the_files_on_another_processor(builds, tmp_path, monkeypatch):
    stored = pickle.dumps(onnxcc.InferenceSession(with_external_data(tmp_path / "model")))
    shutil.rmtree(tmp_path / "model")
    monkeypatch.setenv("ONNXCC_CACHE", str(tmp_path / "other"))
    monkeypatch.setitem(machine.processor(), "model", "another")
    assert_same(pickle.loads(stored).run(None, FEEDS), EXPECTED)
    assert builds() == 2


def test_a_prebuilt_library_needs_no_tool_and_no_model(tmp_path, monkeypatch):
    path = tmp_path / "renamed.so"
    run(ONNXCC, save_model(samples.linear(), tmp_path), "-o", tmp_path / "scorer.so", "--cflags=-O0")
    (tmp_path / "scorer.so").rename(path)
    (tmp_path / "model.onnx").unlink()
    monkeypatch.delenv("ONNXCC")
    monkeypatch.setenv("PATH", "")
    session = onnxcc.InferenceSession(path)
    path.write_bytes(path.read_bytes()[:20])
    for each in session, pickle.loads(pickle.dumps(session)):
        assert_same(each.run(None, FEEDS), EXPECTED)
        assert each.get_inputs() == [onnxcc.NodeArg("x", "tensor(float)", ["batch", 10])]
    with pytest.raises(onnxcc.CompileError, match="cannot be loaded"):
        onnxcc.InferenceSession(path)
    monkeypatch.setenv("ONNXCC", str(ONNXCC))
    with pytest.raises(onnxcc.CompileError, match="install a C compiler"):
        session_of(samples.linear())


def test_libraries_that_cannot_serve(tmp_path, monkeypatch):
    run("tcc", "-shared", compile_model(samples.linear(), tmp_path), "-o", tmp_path / "plain.so")
    with pytest.raises(onnxcc.CompileError, match="--describe"):
        onnxcc.InferenceSession(tmp_path / "plain.so")
    for disguised in shutil.copy(tmp_path / "plain.so", tmp_path / "plain.onnx"), (tmp_path / "plain.so").read_bytes():
        with pytest.raises(onnxcc.CompileError, match=r"onnxcc: \w+\.onnx"):
            onnxcc.InferenceSession(disguised)
    if "flags" in machine.processor():
        run(ONNXCC, tmp_path / "model.onnx", "-o", tmp_path / "wide.so", "--target=avx512", "--cflags=-O0")
        monkeypatch.setitem(machine.processor(), "flags", "fma avx2 avx512f")
        with pytest.raises(onnxcc.CompileError, match="lacks avx512bw, avx512vl;"):
            onnxcc.InferenceSession(tmp_path / "wide.so")


def test_described_models_link_together_without_a_warning(tmp_path):
    model = samples.linear()
    model.doc_string = "long " * 2000
    sources = [compile_model(model, tmp_path, "--describe", "--target=portable", name=name) for name in "ab"]
    for compiler in "gcc", "clang":
        strict = "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"
        run(compiler, *strict, "-shared", "-fPIC", *sources, "-o", tmp_path / "both.so")


THREADS_AND_FORK = """
import multiprocessing, os, sys, numpy as np, onnxcc
def work():
    before = len(os.listdir("/proc/self/task"))
    assert np.allclose(session.run(None, {"x": np.ones((512, 256), "f")})[0], 256)
    print(len(os.listdir("/proc/self/task")) - before, flush=True)
session = onnxcc.InferenceSession(sys.argv[1], onnxcc.SessionOptions(intra_op_num_threads=3))
work()
child = multiprocessing.get_context("fork").Process(target=work)
child.start()
child.join(60)
child.kill()
"""


def test_threads_start_as_asked_and_again_after_a_fork(tmp_path):
    model = make_model([node("MatMul", "x w", "y")], {"x": [512, 256]}, ["y"], {"w": np.ones((256, 256), "f")})
    tools = {"CC": "gcc", "CFLAGS": "-O1", "ONNXCC_FLAGS": ""}
    assert run_python(sys.executable, "-c", THREADS_AND_FORK, save_model(model, tmp_path), env=tools).stdout == "2\n2\n"


ON_A_GPU = """
import pickle, sys, onnxcc
sessions = [onnxcc.InferenceSession(sys.argv[1], None, ["CUDAExecutionProvider"], [{"device_id": n}]) for n in (0, 9)]
feeds = pickle.loads(bytes.fromhex(sys.argv[2]))
print(pickle.dumps([onnxcc.get_device(), *((s.get_providers(), s.run(None, feeds)) for s in sessions)]).hex())
"""


@needs_toolkit
def test_a_gpu_runs_the_model_unless_it_fails_to_load(tmp_path):
    settings = cuda.environment(nvrtc=False, optimize=False, sources=tmp_path)
    path = save_model(samples.linear(), tmp_path)
    result = run_python(sys.executable, "-c", ON_A_GPU, path, pickle.dumps(FEEDS).hex(), env=settings)
    device, *runs = pickle.loads(bytes.fromhex(result.stdout))
    assert device == "GPU" and "CUDAExecutionProvider is passed over" in result.stderr
    for (providers, outputs), provider in zip(runs, ("CUDAExecutionProvider", "CPUExecutionProvider"), strict=True):
        assert providers == [provider]
        assert_same(outputs, EXPECTED)
