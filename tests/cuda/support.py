"""What the tests that run through the stand-in share."""

import os
from unittest import mock

import pytest

from tests.cuda import HAS_TOOLKIT, TOOLKIT, environment

needs_toolkit = pytest.mark.skipif(not HAS_TOOLKIT, reason=f"the CUDA toolkit is not in {TOOLKIT}; set CUDA_HOME")


def stand_in(folder, **settings):
    """Within this context, programs that are started find the stand-in. It keeps its files in the folder."""
    return mock.patch.dict(os.environ, environment(sources=folder, **settings))
