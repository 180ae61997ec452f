"""A wheel and a git URL each install into a new environment outside the checkout, and compile and run a model there.

The URL installs what is committed.
"""

import os
import re
import shutil
import sys

import numpy as np
import pytest

from tests import samples
from tests.sessions import assert_same
from tests.support import ROOT, random, run, run_reference, save_model

SCRIPT = """
import numpy as np, onnxcc
np.save("y.npy", onnxcc.InferenceSession("model.onnx").run(None, {"x": np.load("x.npy")})[0])
"""


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    (path,) = folder.glob("onnxcc-*-cp311-abi3-*.whl")
    return path


@pytest.mark.parametrize("requirement", [wheel, lambda _: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_pip_install(requirement, tmp_path, monkeypatch):
    for variable in "ONNXCC", "PYTHONPATH":
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.chdir(tmp_path)
    run(sys.executable, "-m", "venv", "environment")
    run("environment/bin/pip", "install", "--no-compile", requirement(tmp_path))
    installed = run("environment/bin/pip", "freeze").stdout
    assert re.findall(r"^\w+", installed, re.MULTILINE) == ["numpy", "onnxcc"]
    assert list(tmp_path.glob("environment/lib/*/site-packages/onnxcc/py.typed"))
    assert not re.search("glib|protobuf|jansson|pcre", run("ldd", "environment/bin/onnxcc").stdout)

    x = random(3, 10)
    np.save("x.npy", x)
    path = save_model(samples.linear(), tmp_path)
    # The environment is not on the path, so the package must find its own command.
    settings = {"PATH": os.defpath, "ONNXCC_CACHE": str(tmp_path / "cache")}
    run("environment/bin/python", "-c", SCRIPT, env=settings)
    assert_same([np.load("y.npy")], run_reference(path, {"x": x}))

    shutil.copy(ROOT / "models/digits.onnx", tmp_path)
    run("environment/bin/onnxcc", "digits.onnx", "-o", "digits.c")
    run("cc", "-I.", ROOT / "examples/demo/main.c", "digits.c", "-lm", "-o", "demo")
    assert "prediction: 7" in run("./demo").stdout
