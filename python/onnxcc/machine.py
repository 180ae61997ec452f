"""What the machine that runs this process has."""

import ctypes
import functools
import os
from pathlib import Path


def has_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


@functools.cache
def processor() -> dict[str, str]:
    """The kernel's lines that tell one kind of processor from another."""
    kept = "vendor_id", "cpu family", "model", "flags", "CPU implementer", "CPU part", "Features"
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    return {key.strip(): value.strip() for key, _, value in lines if key.strip() in kept}


def missing_features(features: str | None) -> list[str]:
    """Those of x86-64, as C compilers name them, that this processor lacks."""
    flags = processor().get("flags", "").replace("_", "").split()
    return [feature for feature in features.split(",") if feature not in flags] if features and flags else []


def default_threads() -> int:
    """One for each core that this process may use, unless OMP_NUM_THREADS says less, as Dask and joblib do."""
    cores = set()
    for number in os.sched_getaffinity(0):
        siblings = Path(f"/sys/devices/system/cpu/cpu{number}/topology/thread_siblings_list")
        cores.add(siblings.read_text() if siblings.exists() else str(number))
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return max(1, min(len(cores), int(limit))) if limit.isdecimal() else len(cores)
