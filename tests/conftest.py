"""Settings for every end-to-end test."""

import pytest

pytest.register_assert_rewrite("tests.support", "tests.cortex")


@pytest.fixture(params=[False, True], ids=["plain", "sanitized"])
def sanitized(request):
    """Runs a test twice: as users build, and under AddressSanitizer and UBSan."""
    return request.param
