"""The generated C builds without a warning in other toolchains. `make test-toolchains` installs them, and runs this."""

import os
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from tests import samples, test_quantized, test_text, test_threads, test_trees
from tests.forests import MODES, grown
from tests.irregular import STRICT
from tests.support import ROOT, compile_model, make_model, node, run

NEWEST = Path(os.environ.get("NEWEST_COMPILERS", ROOT / "build/newest")) / "bin"
# The phones' own C libraries come only with their SDKs, so newlib's headers stand in.
PHONE = [NEWEST / "clang", "-nostdlibinc", "-isystem", "/usr/include/newlib"]
TOOLCHAINS = {
    "mingw": ["x86_64-w64-mingw32-gcc", "-fopenmp"],
    "newest gcc": [NEWEST / "x86_64-conda-linux-gnu-gcc", "-fopenmp"],
    "newest clang": [NEWEST / "clang", "-fopenmp"],
    "android arm64": [*PHONE, "--target=aarch64-linux-android21"],
    "android arm": [*PHONE, "--target=armv7a-linux-androideabi21"],
    "android x86-64": [*PHONE, "--target=x86_64-linux-android21"],
    "ios": [*PHONE, "--target=arm64-apple-ios13"],
    "ios simulator": [*PHONE, "--target=arm64-apple-ios14-simulator"],
}


def attention():
    inputs = {"q": ["b", "s", 32], "k": ["b", "t", 16], "mask": (np.bool_, ["b", 1, "s", "t"])}
    return make_model([node("Attention", "q k k mask", "y", q_num_heads=4, kv_num_heads=2)], inputs, ["y"], opset=23)


def quantized():
    names = {"c", "m", "depthwise_y", "gemm", "transposed", "scores", "Add", "greatest", "probabilities", "Sigmoid"}
    with tempfile.TemporaryDirectory() as folder:
        layers = [layer for layer in test_quantized.LAYERS if layer.output[0] in names]
        return test_quantized.by_onnx_runtime(layers, Path(folder), per_channel=True)


MODELS = {
    "convolutions and control flow": (samples.everything, []),
    "attention": (attention, []),
    "int8": (quantized, []),
    "small trees": (lambda: test_trees.regressor(grown(trees=21, leaves=40, targets=1)), []),
    "large trees": (lambda: test_trees.regressor(grown(trees=30, leaves=256, modes=MODES[:4], targets=1)), []),
    "text": (test_text.pipeline, ["--describe"]),
    "threads": (lambda: test_threads.network([1, 3, 53, 47])[0], ["--threads=2"]),
    "self-test": (lambda: samples.network(batch=2), ["--self-test"]),
    "weights in a file": (samples.linear, ["--weights=file"]),
}


@cache
def model_named(name):
    return MODELS[name][0]()


def assert_builds_silently(folder, name, target, *compiler):
    source = compile_model(model_named(name), folder, f"--target={target}", *MODELS[name][1])
    assert not run(*compiler, "-I", folder, "-c", source, "-o", folder / "model.o").stderr


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
@pytest.mark.parametrize("target", ["auto", "portable"])
@pytest.mark.parametrize("name", MODELS)
def test_no_warning(tmp_path, name, target, toolchain):
    # Portable code is built in each compiler's own dialect, which in the newest GCC is C23.
    flags = [flag for flag in STRICT if target == "auto" or not flag.startswith("-std")]
    assert_builds_silently(tmp_path, name, target, *TOOLCHAINS[toolchain], *flags, "-O2")


@pytest.mark.parametrize("name", [name for name, (_, options) in MODELS.items() if "--weights=file" not in options])
def test_no_warning_in_tinycc(tmp_path, name):
    assert_builds_silently(tmp_path, name, "portable", "tcc", "-Wall", "-Wunsupported", "-Wwrite-strings", "-Werror")
