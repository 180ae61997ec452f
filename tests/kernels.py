"""For tests of how a model is compiled, beside what it answers."""

import ctypes
import re
import tempfile
from collections import Counter

import numpy as np

from tests.support import onnxcc, run, save_model

ON_ARM = ["--variant", "neon", "--cc", "aarch64-linux-gnu-gcc", "--cflags", "-O2 -static", "--runner", "qemu-aarch64"]


def answer(source, feeds, like, *flags):
    """Builds a model with fixed shapes and one output, and calls it."""
    library = source.with_suffix(".so")
    run("cc", "-O2", "-shared", "-fPIC", *flags, source, "-o", library, "-lm")
    return call(library, feeds, like)


def call(library, feeds, like):
    model = ctypes.CDLL(str(library))
    size = ctypes.c_size_t(getattr(model, f"{library.stem}_workspace_size")())
    workspace, output = np.full(size.value, 0xFF, np.uint8), np.empty_like(like)
    assert (
        getattr(model, f"{library.stem}_run")(
            workspace.ctypes, size, *(array.ctypes for array in feeds.values()), output.ctypes
        )
        == 0
    )
    return output


def fired(model, *options):
    """How often each rewrite and each schedule occurred."""
    with tempfile.TemporaryDirectory() as folder:
        report = onnxcc("info", save_model(model, folder), *options, "--dump-after=counts").stderr
    return Counter({name: int(count) for name, count in re.findall(r"^(.+) (\d+)$", report, re.MULTILINE)})


def least_ram(model, *options):
    """The smallest --max-ram that is accepted, as a refusal names it."""
    with tempfile.TemporaryDirectory() as folder:
        result = onnxcc("info", save_model(model, folder), *options, "--max-ram=1", status=None)
    return int(re.search(r"the least that it can take is (\d+) bytes", result.stderr)[1]) if result.returncode else 1
