"""ONNX's backend suite, in both releases: the cases that do not pass are exactly those of backend/remaining.toml."""

import sys

import pytest

from tests.support import ONNXCC, ROOT, run

OLDER_ONNX = ROOT / ".venv/peers"


@pytest.mark.parametrize(
    ("release", "folders", "options"),
    [
        ("1.24.0", [], []),
        # The real networks are the same files in both.
        ("1.22.0", [OLDER_ONNX], ["--without-real"]),
    ],
    ids=["newest", "older"],
)
def test_every_case_passes_or_is_listed(release, folders, options):
    tools = {"ONNXCC": str(ONNXCC), "ONNXCC_FLAGS": "", "CC": "cc", "CFLAGS": "-O1"}
    path = ":".join(map(str, [*folders, ROOT / "python"]))
    command = [sys.executable, "-m", "tests.backend", "--quick", "--jobs=1", *options]
    assert f"onnx {release}: " in run(*command, cwd=ROOT, env=tools | {"PYTHONPATH": path}).stdout
