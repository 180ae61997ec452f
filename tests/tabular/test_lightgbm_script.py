"""A LightGBM script that was written for ONNX Runtime runs on onnxcc."""

import sys

from tests.sessions import assert_only_the_import_changes
from tests.support import ROOT


def test_only_the_import_changes(tmp_path):
    assert_only_the_import_changes(sys.executable, ROOT / "tests/programs/lightgbm_classifier.py", tmp_path)
