"""The onnx package's node cases, for every operator in docs/operators.md.

A case must agree or be refused for a reason listed here. Building C is the slow part, so the cases that compile are
joined into larger models, where each output still carries its case's name. They check what operators mean, so they are
built for the portable target and without optimisation.
"""

import functools
import warnings
from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatch

import numpy as np
import onnx
import pytest
from onnx import compose, helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

from tests.support import assert_agrees, onnxcc, run_reference, save_model
from tests.test_operators_table import FIRST_OPSET

CASES_PER_MODEL = 12
SHARES = 4

# A part of the message, and the cases that get it.
REFUSED = {
    "which is not supported": [
        *("cast*FLOAT8*", "cast*FLOAT4*", "cast*INT4*", "cast*INT2*"),
        *("*quantizelinear_e[45]m*", "*quantizelinear_*int[24]*", "*quantizelinear_float4*"),
        *("equal_string*", "identity_sequence", "identity_opt"),
    ],
    "rank depends on whether": ["affine_grid_2d*_expanded"],
    "ranks must be known": ["affine_grid_3d_align_corners_expanded"],
    "training mode is not supported": ["batchnorm_*_training_mode", "training_dropout*"],
    'reduction "mean" is not supported': ["scatter_elements_mean*", "scatternd_mean*"],
}

# These give their axes at run time. They are refused as they are, and must agree once the axes are constant.
RUN_TIME_AXES = ["cumprod_*", "cumsum_*", "reduce_*", "*_pad_axes", "*_pad_negative_axes", "slice*", "*squeeze*"]

# Here ONNX Runtime's answer takes the place of the case's.
JUDGED_BY_RUNTIME = {
    # Its answers are written to four digits, which is coarser than our tolerance.
    "averagepool_2d_ceil_last_window_starts_on_pad",
    # It counts the taps that ceil_mode puts past the padding, which ONNX Runtime and PyTorch do not.
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
}


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    feeds: dict
    expected: list


def operators_of(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators_of(attribute.g)


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


@functools.cache
def cases():
    # The cases overflow and divide by zero on purpose.
    with warnings.catch_warnings(action="ignore"):
        loaded = load_model_tests(kind="node")
    selected = []
    for case in loaded:
        if set(operators_of(case.model.graph)) <= set(FIRST_OPSET):
            ((inputs, outputs),) = case.data_sets
            feeds = {value.name: as_array(data) for value, data in zip(case.model.graph.input, inputs, strict=True)}
            selected.append(Case(case.name.removeprefix("test_"), case.model, feeds, list(map(as_array, outputs))))
    return selected


def matches(case, patterns):
    return any(fnmatch(case.name, pattern) for pattern in patterns)


def run_time_axes(case):
    names = [name for name in ("axes", "axis") if np.size(case.feeds.get(name, []))]
    return names if matches(case, RUN_TIME_AXES) else []


def made_constant(case):
    """With its size at run time, AffineGrid's expansion has either an unknown rank or an output too large to hold."""
    return ["size"] if matches(case, ["affine_grid*"]) else run_time_axes(case)


def reason_to_refuse(case):
    return next((message for message, patterns in REFUSED.items() if matches(case, patterns)), None)


def prepared(case):
    """The case with its axes made constant, and its own name before each tensor's."""
    model, feeds = onnx.ModelProto(), dict(case.feeds)
    model.CopyFrom(case.model)
    expected = run_reference(model, feeds) if case.name in JUDGED_BY_RUNTIME else case.expected
    for name in made_constant(case):
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(feeds.pop(name)), name))
    prefix = f"{case.name}/"
    feeds = {prefix + name: value for name, value in feeds.items()}
    return Case(case.name, compose.add_prefix(model, prefix), feeds, expected)


def assert_all_agree(group, opset):
    graph, feeds, expected = onnx.GraphProto(), {}, []
    options = ["--target", "portable", "--cflags", "-O0", "--capacity", "16"]
    for case in group:
        graph.MergeFrom(case.model.graph)
        feeds |= case.feeds
        expected += case.expected
        # Four extents that each get the default capacity would need more memory than there is.
        for output, array in zip(case.model.graph.output, case.expected, strict=True):
            options += ["--capacity", f"{output.name}={max((*np.shape(array), 8))}"]
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])
    assert_agrees(model, [feeds], *options, expected_list=[expected])


@functools.cache
def groups():
    by_opset = defaultdict(list)
    for case in cases():
        if made_constant(case) or not reason_to_refuse(case):
            by_opset[next(entry.version for entry in case.model.opset_import if not entry.domain)].append(case)
    return [
        (members[start : start + CASES_PER_MODEL], opset)
        for opset, members in sorted(by_opset.items())
        for start in range(0, len(members), CASES_PER_MODEL)
    ]


@pytest.mark.parametrize("share", range(SHARES))
def test_cases_agree(share):
    for group, opset in groups()[share::SHARES]:
        assert_all_agree([prepared(case) for case in group], opset)


def test_listed_cases_are_refused(tmp_path):
    for case in cases():
        message = "must be known when the model is compiled" if run_time_axes(case) else reason_to_refuse(case)
        if message:
            assert message in onnxcc("info", save_model(case.model, tmp_path), status=1).stderr, case.name


def test_the_lists_are_current():
    for pattern in [*RUN_TIME_AXES, *JUDGED_BY_RUNTIME, *(pattern for some in REFUSED.values() for pattern in some)]:
        assert any(matches(case, [pattern]) for case in cases()), pattern
    assert sum(len(group) for group, _ in groups()) > 1300
