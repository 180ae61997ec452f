"""Elementwise work in vectors, on every instruction set: the functions' accuracy, and the narrow types."""

import math

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

from tests.bundle import Bundle
from tests.irregular import STRICT
from tests.kernels import ON_ARM, answer
from tests.support import compile_model, make_model, node, random
from tests.webassembly import ON_WASM

FLAGS = " ".join(["-O1", *STRICT])
TARGETS = {
    "host": [f"--cflags={FLAGS}"],
    "neon": [*ON_ARM, f"--cflags={FLAGS} -static"],
    "wasm": ON_WASM,
    "helium": ["--target=cortex-m55"],
}
each_target = pytest.mark.parametrize("target", TARGETS)

# By the error that the manual allows: an operator, its meaning, and how far its evenly spaced inputs reach.
FUNCTIONS = {
    2: [("Exp", np.exp, 88.7), ("Log", np.log, 3), ("Log1p", np.log1p, 2)],
    4: [
        ("Erf", np.vectorize(math.erf), 4.5),
        ("Sigmoid", lambda x: 1 / (1 + np.exp(-x).astype(np.float32).astype(np.float64)), 87),
        ("Expm1", np.expm1, 89),
        ("Sin", np.sin, 7),
        ("Cos", np.cos, 7),
        ("Asin", np.arcsin, 1),
        ("Acos", np.arccos, 1),
        ("Atan", np.arctan, 3),
        ("Sinh", np.sinh, 90),
        ("Cosh", np.cosh, 90),
        ("Asinh", np.arcsinh, 3),
        ("Acosh", np.arccosh, 3),
        ("Atanh", np.arctanh, 1),
    ],
    7: [("Tanh", np.tanh, 10), ("Tan", np.tan, 7)],
}
EDGES = np.float32(
    [0, 2.0**-149, 0.5, 1 - 2.0**-24, 1, 1 + 2.0**-23, 2, 3, 89.41598, 2**24 - 1, 3.4e38, np.inf, np.nan]
)
EDGES = np.concatenate([EDGES, -EDGES])


def unseen(bundle, *arguments, **attributes):
    """Adds a node whose result is no output."""
    bundle.add(*arguments, **attributes)
    return bundle.outputs.pop()


def is_denormal(x):
    return (x != 0) & (np.abs(x) < 2.0**-126)


def assert_within(ulps, cases, target):
    """Each case is an operator, its meaning and its operands. A reciprocal shows the sign of a zero."""
    bundle, feeds, expected = Bundle(29), {}, []
    for operator, function, operands in cases:
        operands = np.float32(operands)
        exact = function(*operands.astype(np.float64))
        if target == "helium":
            kept = ~is_denormal(np.stack([*operands, exact, exact / 2])).any(0)
            # The board's own tanf is far off for some huge angles.
            kept &= operator != "Tan" or np.abs(operands[0]) <= 262_144
            operands, exact = operands[:, kept], exact[kept]
        named = {f"x{len(feeds) + i}": operand for i, operand in enumerate(operands)}
        feeds |= named
        bundle.add("Equal", unseen(bundle, "Reciprocal", bundle.add(operator, *named)), np.float32(-np.inf))
        expected += [exact.astype(np.float32), 1 / exact.astype(np.float32) == -np.inf]
    tolerance = [f"--rtol={ulps * 2.0**-24}", f"--atol={2.0**-149 if ulps else 0}"]
    bundle.check(feeds, options=[*tolerance, *TARGETS[target]], expected_list=[expected])


@each_target
@pytest.mark.parametrize("ulps", FUNCTIONS)
@np.errstate(all="ignore")
def test_functions_are_within_their_stated_error(ulps, target):
    # The floats nearest to quarter turns are the hardest to reduce.
    others = np.concatenate(
        [np.geomspace(1e-45, 3e38, 10_000), np.arange(4000) * np.pi / 2, np.arange(4000) * 25 * np.pi]
    )
    cases = [
        (operator, function, [np.concatenate([np.linspace(-reach, reach, 100_001), others, -others, EDGES])])
        for operator, function, reach in FUNCTIONS[ulps]
    ]
    assert_within(ulps, cases, target)


@each_target
@np.errstate(all="ignore")
def test_powers_are_within_their_stated_error(target):
    bases = np.concatenate([np.geomspace(1e-45, 3e38, 20_000), np.linspace(0.5, 2, 20_000)])
    exponents = np.random.default_rng(0).uniform(-104, 90, len(bases)) / np.log(bases)
    pairs = [bases, exponents], [-bases, exponents.round()], [each.ravel() for each in np.meshgrid(EDGES, EDGES)]
    assert_within(4, [("Pow", np.power, np.hstack(pairs))], target)


@each_target
@np.errstate(all="ignore")
def test_whole_powers_are_exact(target):
    pairs = [(x, y) for x in range(-300, 300) for y in range(25) if abs(x) ** y <= 2**24]
    assert_within(0, [("Pow", np.power, np.transpose(pairs + [(2, y) for y in range(-149, 128)]))], target)


def test_a_huge_angle_leaves_its_neighbours_alone(tmp_path):
    x = random(4096)
    source = compile_model(make_model([node("Tan", "x", "y")], {"x": x}, ["y"]), tmp_path)
    mixed = np.where(np.arange(len(x)) % 4, x, np.float32(1e30))
    assert (answer(source, {"x": x}, x) == answer(source, {"x": mixed}, x))[mixed == x].all()


@each_target
@np.errstate(all="ignore")
def test_floats_of_16_bits_round_to_even(target):
    """Every value, every tie, and the floats on both sides of it."""
    bundle, feeds, expected = Bundle(), {}, []
    for name, dtype in ("FLOAT16", np.float16), ("BFLOAT16", ml_dtypes.bfloat16):
        short = np.arange(2**16 - 1, dtype=np.uint16).view(dtype)
        wide = short.astype(np.float32)
        ties = wide[1:] - np.diff(wide) / 2
        x = np.concatenate(
            [wide, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties), np.float32([65520, 3.4e38])]
        )
        feeds |= {f"short{name}": short, f"wide{name}": x}
        bundle.add("Cast", f"short{name}", to=TensorProto.FLOAT)
        bundle.add("Cast", f"wide{name}", to=getattr(TensorProto, name))
        # A result that is never stored is rounded too.
        bundle.add(
            "Cast", unseen(bundle, "Cast", f"reversed{name}", to=getattr(TensorProto, name)), to=TensorProto.FLOAT
        )
        feeds[f"reversed{name}"] = x[::-1]
        expected += [wide, x.astype(dtype), x[::-1].astype(dtype).astype(np.float32)]
    bundle.check(feeds, options=["--rtol=0", "--atol=0", *TARGETS[target]], expected_list=[expected])


@each_target
@np.errstate(all="ignore")
def test_bools_and_casts_in_lanes(target):
    x = np.concatenate(
        [random(201) * 3, np.float32([0, -0.0, np.nan, np.inf, -np.inf, 2**31, 2**31 - 128, -(2**31), -3e9, 1e19])]
    )
    a, b, c = random(3, len(x)) > 0
    i, j = (random(2, len(x)) * 2).astype(np.int32)
    bundle = Bundle()
    cases = [
        (bundle.add("And", "a", "b"), a & b),
        (bundle.add("Or", "a", bundle.name_of(b)), a | b),
        (is_less := bundle.add("Less", "i", "j"), i < j),
        (bundle.add("Equal", "a", unseen(bundle, "Less", "j", "i")), a == (j < i)),
        (bundle.add("Where", unseen(bundle, "Equal", "i", "j"), is_less, "c"), np.where(i == j, i < j, c)),
        (bundle.add("Where", "a", "x", np.float32(1)), np.where(a, x, 1)),
        (bundle.add("LessOrEqual", "i", "j"), i <= j),
        (bundle.add("IsNaN", "x"), np.isnan(x)),
        (bundle.add("Cast", "x", to=TensorProto.BOOL), x != 0),
        (bundle.add("Cast", "i", to=TensorProto.BOOL), i != 0),
    ]
    expected = [values for _, values in cases]
    for name in "int32", "int64":
        bundle.add("Cast", "x", to=getattr(TensorProto, name.upper()))
        limits = np.iinfo(name)
        expected.append(np.array([min(max(int(each), limits.min), limits.max) for each in np.nan_to_num(x)], name))
    feeds = {"x": x, "a": a, "b": b, "c": c, "i": i, "j": j}
    bundle.check(feeds, options=["--rtol=0", "--atol=0", *TARGETS[target]], expected_list=[expected])
