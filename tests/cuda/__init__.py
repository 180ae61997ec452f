"""A stand-in for NVIDIA's driver, which runs generated kernels and host code on the CPU. For tests only."""

import fcntl
import functools
import hashlib
import os
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
NVRTC = TOOLKIT / "lib64/libnvrtc.so.13"
PTXAS = TOOLKIT / "bin/ptxas"
HAS_TOOLKIT = all(path.exists() for path in (NVRTC, PTXAS, TOOLKIT / "include/cuda.h"))
LIBRARIES = {
    "libcuda.so.1": "driver.c memory.c threads.c",
    "libnvrtc.so.13": "nvrtc.c",
    "sanitizer.so": "sanitizer.c -Wl,--no-as-needed -lasan",
}
KERNEL_FLAGS = "-std=c++17 -w -fno-exceptions -fno-strict-aliasing -fno-math-errno -fno-gnu-unique -fvisibility=hidden"


def output(*command):
    return subprocess.check_output(command, text=True).strip()


@functools.cache
def libraries():
    """The folder of the libraries, which are built when their sources have changed."""
    sources = b"".join(path.read_bytes() for path in sorted(HERE.glob("*.[ch]*")))
    folder = HERE.parent.parent / "build/stand-in" / hashlib.sha256(sources).hexdigest()[:12]
    (folder / "sources").mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name, files in LIBRARIES.items():
            if not (folder / name).exists():
                glib = output("pkg-config", "--cflags", "--libs", "glib-2.0").split()
                flags = ["-O2", "-g", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-fcf-protection=none"]
                linking = ["-shared", "-fPIC", f"-Wl,-soname,{name},-z,nodelete,-Bsymbolic-functions"]
                paths = [HERE / word if word.endswith(".c") else word for word in files.split()]
                output("gcc", *flags, *linking, "-isystem", TOOLKIT / "include", *paths, *glib, "-o", folder / name)
    return folder


def environment(sanitize=False, count_loads=False, nvrtc=True, optimize=True, sources=None):
    """The variables that put a command under the stand-in. Kernel sources and their builds are kept in `sources`."""
    folder = libraries()
    flags = [*KERNEL_FLAGS.split(), "-march=native", "-ffp-contract=off"]
    settings = {"CUDA_STAND_IN_NVRTC": str(NVRTC)} if nvrtc else {}
    if sanitize:
        flags += ["-g1", "-fsanitize=address,alignment", "-fno-sanitize-recover=all", "-lasan", "-lubsan"]
        settings["CUDA_STAND_IN_SANITIZER"] = str(folder / "sanitizer.so")
    elif count_loads:
        flags += ["-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0"]
    flags.append("-O0" if not optimize else "-Og" if sanitize or count_loads else "-O2")
    build = [sys.executable, "-IS", str(HERE / "build_module.py"), *flags, str(folder / "libcuda.so.1"), "-lm", "-lc"]
    return settings | {
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")])),
        "CUDA_STAND_IN_SOURCES": str(sources or folder / "sources"),
        "CUDA_STAND_IN_BUILD": shlex.join([*build, "-lgcc"]),
    }
