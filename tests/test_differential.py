"""The first batches of `python -m tests.fuzz`."""

import pytest

from tests.fuzz.graphs import batch_settings, check_graphs


@pytest.mark.parametrize("batch", range(6))
def test_random_graphs_agree_with_onnx_runtime(batch):
    counts = check_graphs(*batch_settings(batch))
    assert counts["schedule: naive"] > 0
