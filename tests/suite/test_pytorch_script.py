"""A PyTorch script that was written for ONNX Runtime runs on onnxcc."""

from tests.sessions import assert_only_the_import_changes
from tests.support import ROOT


def test_only_the_import_changes(tmp_path):
    assert_only_the_import_changes(
        ROOT / ".venv-export/bin/python", ROOT / "tests/programs/pytorch_linear.py", tmp_path
    )
