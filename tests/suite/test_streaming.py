"""A streaming network keeps its caches in place from frame to frame."""

import numpy as np
import pytest

from models import catalogue
from tests.cortex import CORES
from tests.support import assert_agrees, open_session, random

FRAMES = 100


@pytest.mark.parametrize("target", ["auto", "portable", *CORES])
def test_gtcrn_over_many_frames(target):
    path = catalogue.CASES["gtcrn_stream"].path
    if not path.exists():
        pytest.skip(f"{path.name} is not in PUBLISHED_MODELS")
    session = open_session(path)
    spectrum, *caches = session.get_inputs()
    start = {cache.name: np.zeros(cache.shape, np.float32) for cache in caches}
    frames = [{spectrum.name: random(*spectrum.shape, seed=seed)} for seed in range(FRAMES)]
    state, expected = start, []
    for frame in frames:
        expected.append(session.run(None, frame | state))
        state = dict(zip(start, expected[-1][1:], strict=True))
    # A data set without the states goes on from the one before.
    assert_agrees(
        path,
        [frames[0] | start, *frames[1:]],
        "--state",
        "*_cache=*_cache_out",
        f"--target={target}",
        expected_list=expected,
    )
