"""Convolutions with fewer multiplications give the answers of the plain ones."""

import json

import numpy as np
import pytest

from tests.bundle import Bundle
from tests.kernels import ON_ARM, answer, fired
from tests.support import assert_agrees, compile_model, onnxcc, random, run_reference, save_model

LINE, PLANE = "rewrite: Winograd along one axis", "rewrite: Winograd along two axes"


def convolution(kernel, channels=48, **attributes):
    bundle = Bundle()
    bundle.add("Conv", "x", random(channels, 32, *kernel) / 20, random(channels), **attributes)
    return bundle


@pytest.mark.parametrize(
    ("extents", "kernel", "attributes", "kind"),
    [
        ((23, 18), (3, 3), {"pads": [1, 1, 1, 1]}, PLANE),
        ((31, 26), (3, 3), {"pads": [2, 0, 1, 3], "dilations": [2, 3]}, PLANE),
        ((21, 30), (5, 3), {"strides": [1, 2]}, LINE),
        ((101,), (5,), {"pads": [4, 0]}, LINE),
        ((203,), (3,), {"dilations": [8]}, LINE),
    ],
)
def test_overhanging_tiles_stay_in_their_buffers(extents, kernel, attributes, kind):
    bundle, x = convolution(kernel, 40, **attributes), random(2, 32, *extents)
    assert fired(bundle.model({"x": x}))[kind] == 1
    bundle.check({"x": x}, options=["--target=native"], sanitized=True)


@pytest.mark.parametrize("options", [[], ON_ARM], ids=["host", "neon"])
def test_one_build_takes_any_size(options):
    model = convolution((3, 3), pads=[1, 1, 1, 1]).model({"x": ["batch", 32, "height", "width"]})
    assert fired(model)[PLANE] == 1
    sizes = (1, 1, 1), (2, 5, 3), (1, 70, 9), (0, 4, 4)
    assert_agrees(model, [{"x": random(batch, 32, *extents)} for batch, *extents in sizes], *options)


@pytest.mark.parametrize("value", [np.nan, np.inf, 3e38])
def test_a_value_that_is_not_finite_spreads_no_further_than_its_window(value):
    bundle, feeds = convolution((3, 3)), []
    for row, column in (0, 0), (6, 7), (21, 21):
        feeds.append({"x": random(1, 32, 22, 22)})
        feeds[-1]["x"][0, 17, row, column] = value
    assert fired(bundle.model(feeds[0]))[PLANE] == 1
    bundle.check(*feeds, options=["--cflags=-O1"])


def test_strips_give_the_same_bits(tmp_path):
    feeds = {"x": random(1, 32, 30, 41)}
    model = convolution((3, 3), pads=[2, 1, 2, 1], dilations=[2, 1]).model(feeds)
    (expected,) = run_reference(model, feeds)
    sources = [
        compile_model(model, tmp_path, "--target=native", f"--strip-rows={rows}", name=f"rows{rows}")
        for rows in (1, 3, 4)
    ]
    assert len({answer(source, feeds, expected).tobytes() for source in sources}) == 1


def test_optimizing_for_size_keeps_the_weights_as_they_are(tmp_path):
    path = save_model(convolution((3, 3)).model({"x": [1, 32, 40, 40]}), tmp_path)
    speed, size = (
        json.loads(onnxcc("info", "--json", path, f"--optimize={goal}").stdout) for goal in ("speed", "size")
    )
    assert size["weights"] == 4 * 48 * (32 * 9 + 1) < speed["weights"]
    assert size["work"] == speed["work"] == 2 * 48 * 32 * 9 * 38 * 38
