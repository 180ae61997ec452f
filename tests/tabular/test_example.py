"""The commands in the README of examples/lightgbm give LightGBM's own answer."""

import os
import re
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np

from tests.support import ONNXCC, ROOT, run


def test_the_readme(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/lightgbm", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    commands = re.search(r"```sh\n(.*?)```", Path("README.md").read_text(), re.DOTALL)[1]
    path = f"{ONNXCC.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    printed = run("sh", "-ec", commands, env={"PATH": path, "OMP_NUM_THREADS": "1"}).stdout

    classifier = runpy.run_path("train.py")["classifier"]
    row = np.array([commands.partition("./score")[2].split()], float)
    assert f"class {classifier.predict(row)[0]}\n" in printed
    scores = np.array(re.findall(r"^(\d): (.*)$", printed, re.MULTILINE), float)
    np.testing.assert_array_equal(scores[:, 0], classifier.classes_)
    np.testing.assert_allclose(scores[:, 1], classifier.predict_proba(row)[0], atol=1e-5)
    assert "not a number" in run("./score", *["x"] * row.size, status=2).stderr
