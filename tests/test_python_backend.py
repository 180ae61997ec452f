"""onnxcc.backend as a Python user sees it, beyond what the stock runner asks."""

import numpy as np
import pytest

from onnxcc import backend
from tests import samples
from tests.support import ONNXCC, node, random, run_reference


@pytest.fixture(autouse=True)
def tools(monkeypatch):
    for variable, value in {"ONNXCC": str(ONNXCC), "ONNXCC_FLAGS": "--target=portable", "CFLAGS": "-O0"}.items():
        monkeypatch.setenv(variable, value)


def test_one_build_serves_every_size(monkeypatch):
    model = samples.linear()
    compiled = backend.prepare(model, options=["--dim=batch=0..8"])
    monkeypatch.setenv("PATH", "")
    for x in random(3, 10), random(0, 10), random(10, 8).T:
        np.testing.assert_allclose(compiled.run({"x": x})["y"], run_reference(model, {"x": x})[0], atol=1e-5)
    with pytest.raises(backend.RunError, match="dimension is out of range"):
        compiled.run(random(9, 10))
    for wrong, error in (random(2, 9), ValueError), (random(10), ValueError), (np.zeros((2, 10)), TypeError):
        with pytest.raises(error, match="input 'x'"):
            compiled.run([wrong])


def test_a_refusal_carries_its_message():
    with pytest.raises(backend.CompileError, match="Lunch"):
        backend.prepare(samples.unary("Lunch"))
    with pytest.raises(backend.CompileError, match="pin it with --dim"):
        backend.prepare(samples.linear(), options=["--bind=x=1"])


def test_sequences_are_lists_and_an_absent_optional_is_none():
    compiled, items, x = backend.prepare(samples.containers()), [random(2, 2), random(0, 2)], random(1, 2)
    np.testing.assert_equal(tuple(compiled.run([items, None, x])), ([*items, x], False, None))
    np.testing.assert_equal(tuple(compiled.run([[], x, x])), ([x], True, x))


def test_each_run_has_a_new_seed_unless_one_is_given():
    compiled, x = backend.prepare(samples.unary("RandomNormalLike")), random(4)
    assert not np.array_equal(compiled.run(x)[0], compiled.run(x)[0])
    assert np.array_equal(compiled.run(x, seed=7)[0], compiled.run(x, seed=7)[0])


def test_one_node():
    (joined,) = backend.run_node(node("StringConcat", "a b", "c"), [np.array(["naï", ""]), np.array(["ve"])])
    assert joined.tolist() == ["naïve", "ve"]
