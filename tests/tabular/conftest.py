"""Settings for the tests of tabular models."""

import pytest
from threadpoolctl import threadpool_limits

from models.inputs import provide_locale


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    provide_locale(tmp_path_factory.mktemp("locales"))
    with threadpool_limits(1):
        yield
