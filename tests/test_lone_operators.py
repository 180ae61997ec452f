"""Operators that stand alone get layouts and schedules which they do not get inside a network."""

import functools

import pytest

from models import operators_fused, operators_irregular, operators_tabular
from models.inputs import draw_inputs
from models.operators import SIZES, others
from models.operators_builder import RANGES
from tests.kernels import fired
from tests.support import assert_agrees, make_model, node, random

SHAPE = 2, 18, 11, 20


@functools.cache
def models_of(family, shape):
    return {model.graph.name: model for model in family(shape)}


def check(family, name, *options, shape=SHAPE, **keywords):
    model = models_of(family, shape)[name]
    assert_agrees(model, [draw_inputs(model.graph, {}, RANGES)], "--target=native", *options, **keywords)
    return model


@pytest.mark.parametrize(
    ("family", "name"),
    [
        (operators_irregular.images, "RoiAlign_adaptive"),
        (operators_irregular.images, "MaxRoiPool"),
        (operators_fused.quantized, "ConvInteger"),
        (operators_tabular.features, "CDist"),
    ],
)
def test_an_operand_that_is_read_across_its_grain_is_copied(family, name):
    model = check(family, name, "--cflags=-O0 -fsanitize=address")
    assert fired(model, "--target=avx2")["rewrite: transpose an operand"] == 1


@pytest.mark.parametrize(
    ("family", "name"),
    [
        (operators_irregular.images, "AffineGrid"),
        (operators_irregular.control, "SequenceErase"),
        (operators_irregular.control, "SequenceInsert"),
        (operators_irregular.found_sizes, "Unique"),
        (others, "EyeLike"),
    ],
)
def test_short_rows_and_moved_rows(family, name):
    check(family, name, "--cflags=-O0 -fsanitize=address")


def test_a_kernel_that_gcc_would_drop_still_runs():
    """GCC 12 reads the rows of this table from what it then takes for a null pointer."""
    check(operators_fused.language, "QEmbedLayerNormalization", "--cflags=-O2", shape=SIZES["large"])


def test_a_count_may_be_the_only_use_of_vectors():
    nodes = [node("Less", "x y", "below"), node("Cast", "below", "ones", to=6), node("ReduceSum", "ones", "count")]
    feeds = {"x": random(128), "y": random(128, seed=1)}
    assert_agrees(make_model(nodes, feeds, ["count"]), [feeds], "--target=native", "--cflags=-O0")
