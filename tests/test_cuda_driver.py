"""The host code's calls of the driver, and what it makes of their failures."""

import re

import numpy as np
import pytest

from tests.cuda import TOOLKIT, environment, libraries
from tests.cuda.support import needs_toolkit
from tests.support import ROOT, compile_model, make_model, node, run
from tests.test_cuda_host import has_driver

pytestmark = needs_toolkit

ANSWERS = {1: "31 12 23", 3: "31 12 43"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("host")


@pytest.fixture(scope="module")
def variables(folder):
    return environment(optimize=False, sources=folder)


@pytest.fixture(scope="module")
def caller(folder, variables):
    nodes = [node("Gather", "x places", "picked"), node("Add", "picked bias", "y")]
    model = make_model(nodes, {"x": [4], "places": (np.int64, [3])}, ["y"], {"bias": np.float32([1, 2, 3])})
    source = compile_model(model, folder, "--target=cuda", env=variables)
    build = "cc", "-Wall", "-Wextra", "-Werror", "-I", folder, ROOT / "tests/programs/cuda_caller.c", source
    run(*build, "-o", folder / "caller")
    run(*build, "-DON_DEVICE", "-I", TOOLKIT / "include", libraries() / "libcuda.so.1", "-o", folder / "on_device")
    return folder / "caller"


def driver_calls(caller, variables, *indices):
    """Those of the load, of each run, and of the unload."""
    trace = run(caller, *indices, env=variables | {"CUDA_STAND_IN_TRACE": "1"}).stderr
    return [re.findall(r"call (\w+)", part) for part in trace.split("end of")[:-1]]


@pytest.mark.parametrize("program", ["caller", "on_device"])
@pytest.mark.parametrize("index", [4, -5, 2**32 + 1])
def test_an_index_out_of_range_is_a_status_and_the_next_run_is_right(caller, variables, program, index):
    first, failure, last = run(caller.with_name(program), 1, index, 3, env=variables).stdout.splitlines()
    assert (first, last) == (ANSWERS[1], ANSWERS[3]) and re.match("run: .*index", failure)


def test_runs_allocate_nothing_and_replay_one_graph(caller, variables):
    _, first, *later, _ = driver_calls(caller, variables, 1, 3, 1)
    assert not [call for calls in (first, *later) for call in calls if re.search("Alloc|Create|Module", call)]
    for calls in later:
        assert [call for call in calls if re.search("Graph|Launch|Capture", call)] == ["cuGraphLaunch"]


def test_every_driver_error_is_a_status_that_names_the_call(caller, variables):
    """The stand-in also ends with a fault if the failure leaves anything unreleased."""
    calls = [call for part in driver_calls(caller, variables, 1, 3) for call in part]
    for number, call in enumerate(calls, 1):
        # Without a context, nothing can be released.
        is_stuck = (
            call.startswith("cuCtxPush")
            and "cuModuleUnload" in calls[number:]
            and "cuGraphLaunch" not in calls[number:]
        )
        result = run(caller, 1, 3, env=variables | {"CUDA_STAND_IN_FAIL": str(number)}, status=97 if is_stuck else 0)
        (failure,) = [line for line in result.stdout.splitlines() if line not in ANSWERS.values()]
        assert f"{call}: unknown error" in failure


def test_a_failed_load_waits_for_its_uploads_before_it_frees_their_memory(caller, variables):
    load, _ = driver_calls(caller, variables)
    failing = load.index("cuMemcpyHtoDAsync_v2") + 1
    (load,) = driver_calls(caller, variables | {"CUDA_STAND_IN_FAIL": str(failing)})
    assert "cuStreamSynchronize" in load[failing : load.index("cuMemFree_v2")]


def test_memory_of_a_gpu_out_of_reach_is_a_status_and_starts_no_kernel(caller, variables):
    settings = variables | {"CUDA_STAND_IN_FOREIGN": "1", "CUDA_STAND_IN_TRACE": "1"}
    result = run(caller.with_name("on_device"), 1, env=settings)
    assert "cannot reach" in result.stdout and "Launch" not in result.stderr


def test_no_gpu(caller, variables):
    assert "no CUDA-capable device" in run(caller, env=variables | {"CUDA_STAND_IN_NO_GPU": "1"}).stdout


@pytest.mark.skipif(has_driver(), reason="this machine has a driver")
def test_no_driver(caller):
    assert re.match(r"load: .*libcuda\.so\.1.*driver", run(caller).stdout)
