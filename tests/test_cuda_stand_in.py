"""The stand-in for the driver finds the faults that it is there to find."""

import pytest

from tests.cuda import TOOLKIT, environment, libraries
from tests.cuda.support import needs_toolkit
from tests.support import ROOT, run

pytestmark = needs_toolkit

REVERSE = """__shared__ float row[64];
    row[threadIdx.x] = threadIdx.x;
    __syncthreads();
    y[at] = __shfl_xor_sync(~0u, row[63 - threadIdx.x], 1);"""
REVERSED = [str(63 - (thread ^ 1)) for thread in range(64)] * 2


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand_in")
    linked = [libraries() / "libcuda.so.1", libraries() / "libnvrtc.so.13"]
    run("cc", "-I", TOOLKIT / "include", ROOT / "tests/programs/cuda_launch.c", *linked, "-o", folder / "launch")

    def launch(body, *misuse, status=0, **settings):
        source = 'extern "C" __global__ void __launch_bounds__(64) test(float *y) {\n'
        source += f"int at = blockIdx.x * blockDim.x + threadIdx.x; {body} }}"
        variables = environment(nvrtc=False, optimize=False, sources=folder, **settings)
        return run(folder / "launch", source, *misuse, status=status, env=variables)

    return launch


def test_barriers_and_shuffles(launch):
    assert launch(REVERSE).stdout.split() == REVERSED


def test_a_missing_barrier_reads_junk_in_every_block(launch):
    answers = launch(REVERSE.replace("__syncthreads();", "")).stdout.split()
    assert "-nan" in answers[:64] and "-nan" in answers[64:]


def test_a_copy_on_another_stream_does_not_wait(launch):
    assert set(launch(REVERSE, "stream").stdout.split()) == {"-nan"}


@pytest.mark.parametrize("body", ["if (at % 64 < 32) __syncthreads();", "if (at % 64 != 5) __syncwarp();"])
def test_all_threads_must_meet(launch, body):
    assert "not all threads reach" in launch(body, status=97).stderr


@pytest.mark.parametrize(
    ("body", "finding"),
    [
        ("y[at - 1] = 0;", "use-after-poison"),
        ("y[at + 1] = 0;", "SEGV"),
        ("__shared__ float row[63]; float *place = row; place[threadIdx.x] = 0;", "global-buffer-overflow"),
        ("y[0] = ((float4 *)(y + 1))->x;", "misaligned"),
    ],
)
def test_the_sanitizer_sees_a_stray_access(launch, body, finding):
    result = launch(body, sanitize=True, status=None)
    assert result.returncode and finding in result.stderr


@pytest.mark.parametrize(
    ("misuse", "finding"),
    [
        ("context", "without a current context"),
        ("capture", "during a capture"),
        ("pageable", "cannot reach"),
        ("bounds", "most_threads"),
        ("leak", "leak of a buffer"),
    ],
)
def test_misuse_of_the_driver(launch, misuse, finding):
    assert finding in launch(REVERSE, misuse, status=97).stderr


def test_the_host_cannot_touch_device_memory(launch):
    launch(REVERSE, "touch", status=-11)


def test_only_global_loads_are_counted(launch):
    assert (
        "128 global loads of 512 bytes" in launch(f"float old = y[at]; {REVERSE} y[at] = old;", count_loads=True).stderr
    )
