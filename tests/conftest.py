"""Settings for every end-to-end test."""

import pytest

pytest.register_assert_rewrite("tests.support", "tests.cortex")


@pytest.fixture(params=[False, True], ids=["plain", "sanitized"])
def sanitized(request):
    """Runs a test twice: as users build, and under AddressSanitizer and UBSan."""
    return request.param


@pytest.fixture
def quick_sessions(monkeypatch, tmp_path_factory):
    """InferenceSession builds with tcc, on one thread, into a cache that the tests share."""
    from tests.support import ONNXCC

    settings = {"ONNXCC": ONNXCC, "ONNXCC_FLAGS": "--target=portable --weights=inline", "CC": "tcc", "CFLAGS": ""}
    settings |= {"ONNXCC_CACHE": tmp_path_factory.getbasetemp() / "cache", "OMP_NUM_THREADS": 1}
    for variable, value in settings.items():
        monkeypatch.setenv(variable, str(value))
