"""Where C or ONNX leaves a result open, the evaluator, plain C and vectors all give the one in docs/limits.md.

The expected values are worked out in Python's unbounded integers."""

import itertools
import math

import numpy as np
import pytest
from onnx import helper

from tests.bundle import Bundle
from tests.support import assert_agrees

TYPES = np.int8, np.uint8, np.int16, np.int32, np.uint32, np.int64, np.uint64
FLAGS = "--cflags=-O0 -fsanitize=undefined,float-cast-overflow -fno-sanitize-recover=all"


def quotient(a, b):
    return b and abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


MEANINGS = [
    ("Div", {}, quotient),
    ("Mod", {}, lambda a, b: b and a % b),
    ("Mod", {"fmod": 1}, lambda a, b: b and a - b * quotient(a, b)),
    ("Mul", {}, lambda a, b: a * b),
    ("BitShift", {"direction": "LEFT"}, lambda a, b: a << (b if 0 <= b < 64 else 64)),
    ("BitShift", {"direction": "RIGHT"}, lambda a, b: a >> (b if 0 <= b < 64 else 64)),
]


def wrapped(values, dtype):
    return np.array([value % 2**64 for value in values], np.uint64).astype(dtype)


def saturated(value, dtype):
    return 0 if math.isnan(value) else int(min(max(value, np.iinfo(dtype).min), np.iinfo(dtype).max))


def operations():
    """Each has an operator, its attributes, its operands and its result."""
    sizes = [0.9, 127.5, 255.5, 2.0**15, 2.0**16, 2.0**31, 2.0**32, 2.0**63, 2.0**64, 1e38, math.inf, math.nan]
    for dtype in TYPES:
        limits = np.iinfo(dtype)
        edges = wrapped([limits.min, limits.max, -7, -1, 0, 1, 2, limits.bits - 1, limits.bits, 65], dtype).tolist()
        pairs = list(itertools.product(edges, repeat=2))
        for operator, attributes, meaning in MEANINGS:
            yield operator, attributes, np.array(pairs, dtype).T, wrapped(itertools.starmap(meaning, pairs), dtype)
        to = {"to": helper.np_dtype_to_tensor_dtype(np.dtype(dtype))}
        for real in np.float32, np.float64:
            reals = real([*sizes, *(-size for size in sizes)] * 4)
            yield "Cast", to, [reals], np.array([saturated(value, dtype) for value in reals.tolist()], dtype)
        wholes = [-(2**31), 2**31 - 1, -129, 256, 2**15, -1] * 20
        yield "Cast", to, [np.int32(wholes)], wrapped(wholes, dtype)


@pytest.mark.parametrize("place", ["evaluator", "portable", "native"])
def test_open_results_are_defined(place):
    bundle, feeds, expected = Bundle(29), {}, []
    for operator, attributes, operands, result in operations():
        given = {f"x{len(feeds) + i}": operand for i, operand in enumerate(operands)}
        # Constants are folded.
        bundle.add(operator, *(operands if place == "evaluator" else given), **attributes)
        feeds |= given
        expected.append(result)
    target = f"--target={'native' if place == 'native' else 'portable'}"
    assert_agrees(bundle.model(feeds), [feeds], target, FLAGS, "--rtol=0", "--atol=0", expected_list=[expected])
