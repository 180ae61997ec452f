"""Reductions over a count vector visit only its entries, and answer as if they had visited all."""

import numpy as np
import pytest
from onnx import TensorProto

from tests.irregular import model_of, vectorizer
from tests.kernels import fired
from tests.support import assert_agrees, node, random

WIDTH, SKIPPED = 12, "rewrite: skip the zeros of a sparse row"
INPUTS = {"x": (np.int64, ["rows", "length"]), "numbers": ["rows", 3]}
CONSTANTS = {
    "idf": 1 + np.abs(random(WIDTH)),
    "negative": -1 - np.abs(random(WIDTH)),
    "ones": np.ones(WIDTH, np.float32),
    "weights": random(WIDTH, 21),
    "vector": random(WIDTH, seed=1),
    "wide": random(2 * WIDTH + 4, 2),
    "infinite": np.where(np.arange(WIDTH) == 3, np.inf, 1).astype(np.float32),
    "zero": [0],
    "one": [1],
    "two": [2],
}


def chain(*steps):
    """Each step is an operator, its inputs and its attributes. `.` is the step before, and `_2` is step 2."""
    made = [(operator, inputs.replace(".", f"_{i}"), dict(*rest)) for i, (operator, inputs, *rest) in enumerate(steps)]
    return [node(operator, inputs, f"_{i + 1}", **rest) for i, (operator, inputs, rest) in enumerate(made)]


# With the number of reductions that skip zeros.
CASES = {
    "sublinear": (chain(("Add", ". ones"), ("Log", "."), ("Mul", ". idf"), ("MatMul", ". weights")), 1),
    "binary": (chain(("Cast", ".", {"to": TensorProto.BOOL}), ("Cast", ".", {"to": 1}), ("MatMul", ". vector")), 1),
    "an empty row is NaN": (chain(("ReduceL2", ". one"), ("Div", "_0 ."), ("MatMul", ". weights")), 2),
    "a full row has no zero": (chain(("Mul", ". negative"), ("ReduceMax", ". one")), 1),
    "columns": (
        chain(
            ("Sqrt", "."),
            ("ReduceL1", "_0 one"),
            ("Concat", "numbers _0 _2 _1", {"axis": 1}),
            ("Flatten", "."),
            ("MatMul", ". wide"),
        ),
        3,
    ),
    "some rows": (chain(("Slice", ". zero two zero"), ("MatMul", ". weights")), 1),
    "the first row": (chain(("Slice", ". zero one zero"), ("MatMul", ". weights")), 1),
    "zeros that count": (chain(("Exp", "."), ("MatMul", ". weights")), 0),
    "zero times infinity": (chain(("MatMul", ". infinite")), 0),
    "along the batch": (chain(("ReduceSum", ". zero")), 0),
}


def counting(*cases):
    nodes = [vectorizer("x", "_0", list(range(WIDTH)), [0], list(range(WIDTH)), (1, 1))]
    for case, steps in enumerate(cases):
        names = {step.output[0]: f"{step.output[0]}_{case}" for step in steps} | {steps[-1].output[0]: f"y{case}"}
        for step in steps:
            nodes.append(type(step).FromString(step.SerializeToString()))
            nodes[-1].input[:] = [names.get(name, name) for name in step.input]
            nodes[-1].output[:] = [names[step.output[0]]]
    return model_of(nodes, INPUTS, CONSTANTS)


def test_answers():
    x = np.random.default_rng(0).integers(-9, WIDTH, (5, WIDTH))
    x[1], x[2] = -1, np.arange(WIDTH)
    feeds = [{"x": rows, "numbers": random(len(rows), 3)} for rows in (x, x[:1], x[:, :0])]
    assert_agrees(counting(*(steps for steps, _ in CASES.values())), feeds, sanitized=True)


@pytest.mark.parametrize("options", [("--optimize", "size"), ("--threads", "2")])
def test_a_single_pinned_row(options):
    feed = {"x": np.array([[3, 5, 3, -1]]), "numbers": random(1, 3)}
    model = counting(CASES["columns"][0], CASES["an empty row is NaN"][0])
    assert_agrees(model, [feed], "--dim", "rows=1", "--cflags", "-O0", *options)


def test_a_single_entry():
    feeds = [{"x": np.array([[word]]), "numbers": random(1, 3)} for word in (3, -1)]
    assert_agrees(counting(CASES["sublinear"][0]), feeds, "--dim=rows=1", "--dim=length=1", "--cflags=-O0")


@pytest.mark.parametrize("name", CASES)
def test_zeros_are_skipped_where_they_add_nothing(name):
    steps, count = CASES[name]
    assert fired(counting(steps))[SKIPPED] == count
