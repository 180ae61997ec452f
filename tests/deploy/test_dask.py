"""The commands in the README of examples/dask give ONNX Runtime's answers, on a cluster of this machine's processes."""

import re
import shutil

import numpy as np
import pytest

from tests.sessions import run_python
from tests.support import ONNXCC, ROOT, make_model, node, random, run, run_reference, save_model

PYTHON = ROOT / ".venv-dask/bin/python"
COMMANDS = re.findall(r"```sh\n(.*?)```", (ROOT / "examples/dask/README.md").read_text(), re.DOTALL)
WRITE = """
import dask.dataframe as dd, numpy as np, pandas as pd
dd.from_pandas(pd.DataFrame(np.load("rows.npy")).add_prefix("feature"), npartitions=8).to_parquet("wines")
"""
# Every process loads this, which ends it before it binds or connects to anything but loopback.
LOOPBACK_ONLY = """
import os, sys
def check(event, arguments):
    if event in ("socket.bind", "socket.connect") and arguments[1][0] != "127.0.0.1":
        print(event, arguments[1], file=sys.stderr, flush=True)
        os._exit(1)
sys.addaudithook(check)
"""
READ = "import numpy as np, pandas as pd; np.save('scored.npy', pd.read_parquet('scored').sort_index().to_numpy())"


@pytest.mark.parametrize("commands", COMMANDS, ids=["model", "library"])
def test_the_readme(commands, tmp_path):
    shutil.copy(ROOT / "examples/dask/score.py", tmp_path)
    nodes = [node("MatMul", "row weights", "scores"), node("ArgMax", "scores", "label", axis=1, keepdims=0)]
    model, rows = make_model(nodes, {"row": [None, 13]}, ["label"], {"weights": random(13, 3)}), random(2000, 13)
    save_model(model, tmp_path, "wine.onnx")
    np.save(tmp_path / "rows.npy", rows)
    run_python(PYTHON, "-c", WRITE, cwd=tmp_path)
    (tmp_path / "sitecustomize.py").write_text(LOOPBACK_ONLY)
    settings = {
        "PYTHONPATH": f"{tmp_path}:{ROOT}/python",
        "ONNXCC_CACHE": str(tmp_path / "cache"),
        "ONNXCC": str(ONNXCC),
    }
    path = f"PATH='{PYTHON.parent}:{ONNXCC.parent}':$PATH\n"
    run("sh", "-ec", path + commands, cwd=tmp_path, env=settings, timeout=300)
    run_python(PYTHON, "-c", READ, cwd=tmp_path)
    (labels,) = run_reference(model, {"row": rows})
    np.testing.assert_array_equal(np.load(tmp_path / "scored.npy"), np.column_stack([rows, labels]))
    assert len(list((tmp_path / "cache").glob("*.so"))) == 1
