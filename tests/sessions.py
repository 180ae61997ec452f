"""What the tests of onnxcc.InferenceSession share."""

import os
import pickle
from pathlib import Path

import numpy as np

import onnxcc
from models.inputs import agrees
from tests.support import ONNXCC, ROOT, onnxruntime, run


def session_of(model, **options):
    return onnxcc.InferenceSession(model.SerializeToString(), onnxcc.SessionOptions(**options))


def assert_same(ours, theirs):
    """The same kinds of Python value, which agree by the rule of verify."""
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        assert_same([ours[key] for key in theirs], list(theirs.values()))
    elif isinstance(theirs, list):
        for mine, other in zip(ours, theirs, strict=True):
            assert_same(mine, other)
    else:
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape) and agrees(ours, theirs)


def run_python(python, *arguments, env=None, **keywords):
    """Runs a Python that finds the checkout's package and command."""
    return run(
        python, *arguments, env={"PYTHONPATH": str(ROOT / "python"), "ONNXCC": str(ONNXCC)} | (env or {}), **keywords
    )


def assert_only_the_import_changes(python, script, folder):
    """The script uses ONNX Runtime, which that Python may lack, and leaves what it got in results.pickle."""
    text, results = script.read_text(), []
    (folder / "borrowed").mkdir()
    (folder / "borrowed/onnxruntime").symlink_to(Path(onnxruntime.__file__).parent)
    for module, path in ("onnxruntime", folder / "borrowed"), ("onnxcc", ROOT / "python"):
        (folder / "script.py").write_text(text.replace("import onnxruntime as ort\n", f"import {module} as ort\n"))
        settings = {"PYTHONPATH": os.fspath(path), "ONNXCC_CACHE": str(folder / "cache")}
        run_python(python, "script.py", cwd=folder, env=settings)
        results.append(pickle.loads((folder / "results.pickle").read_bytes()))
    assert list((folder / "cache").glob("*.so"))
    assert_same(results[1], results[0])
