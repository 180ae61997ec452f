"""Operators on images, and products, where the onnx package's own cases leave gaps."""

import itertools

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from tests.support import QUICK, onnxcc, random, refusal, run_reference, save_model
from tests.test_operators import FIXED_AND_OPEN, OPEN_IMAGE, Bundle, images

TRANSFORMS = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]


def by_onnx(bundle, feeds):
    """For the types that ONNX Runtime lacks."""
    return [ReferenceEvaluator(bundle.model(feeds)).run(None, feeds)]


@FIXED_AND_OPEN
def test_resize(feeds, shapes):
    bundle = Bundle(19)
    roundings = itertools.cycle(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
    for i, transform in enumerate(TRANSFORMS):
        common = {"coordinate_transformation_mode": transform}
        for scales in [1, 1, 2, 3], [1, 1, 0.6, 1.7]:
            bundle.add("Resize", "x", "", np.float32(scales), nearest_mode=next(roundings), **common)
        bundle.add("Resize", "x", "", np.float32([1, 1, 2.5, 0.6]), mode="linear", antialias=i % 2, **common)
        bundle.add("Resize", "x", "", "", [5, 17], axes=[3, 2], mode="cubic", antialias=1 - i % 2, **common)
    bundle.add("Resize", "x", "", "", [6, 5], axes=[2, 3], keep_aspect_ratio_policy="not_larger", mode="linear")
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}
    region = np.float32([0, 0, -0.1, 0.3, 1, 1, 0.8, 1.2])
    bundle.add("Resize", "x", region, np.float32([1, 1, 2, 2]), mode="linear", **crop)
    bundle.check(*feeds, shapes=shapes, options=QUICK)


def test_resize_with_computed_sizes_and_empty_inputs():
    bundle, nothing = Bundle(11), np.float32([])
    sizes = bundle.add("Add", bundle.add("Mul", bundle.add("Shape", "x"), [1, 1, 2, 1]), [0, 0, 0, 3])
    bundle.add("Resize", "x", nothing, nothing, sizes, mode="linear")
    bundle.add("Resize", "x", nothing, nothing, sizes, coordinate_transformation_mode="tf_half_pixel_for_nn")
    bundle.add("Resize", "x", nothing, "scales", mode="cubic", exclude_outside=1)
    feeds = [feed | {"scales": np.float32([1, 1, 1.5, 0.7])} for feed in images((1, 3, 5), (2, 6, 4))]
    bundle.check(*feeds, shapes=OPEN_IMAGE, options=QUICK)


@pytest.mark.parametrize(("operator", "opset"), [("Upsample", 7), ("Upsample", 9), ("Resize", 10)])
def test_resize_before_opset_11(operator, opset):
    bundle = Bundle(opset)
    scales = [1.0, 1.0, 2.5, 0.6 if opset == 10 else 3.0]
    for mode in "nearest", "linear":
        if opset == 7:
            bundle.add(operator, "x", mode=mode, scales=scales)
        else:
            bundle.add(operator, "x", np.float32(scales), mode=mode)
    bundle.check(*images((2, 5, 7)), options=QUICK)


@FIXED_AND_OPEN
def test_transposed_convolutions(feeds, shapes):
    bundle = Bundle()
    bundle.add("ConvTranspose", "x", random(4, 17, 4, 2), random(17), strides=[2, 2], pads=[1, 0, 1, 0])
    bundle.add("ConvTranspose", "x", random(4, 3, 3, 2), random(6), group=2, strides=[2, 3], output_padding=[1, 2])
    bundle.add("ConvTranspose", "x", random(4, 1, 2, 3), group=4, strides=[2, 3], dilations=[3, 2])
    bundle.add("ConvTranspose", "x", random(4, 5, 3, 2), random(5), dilations=[1, 2], pads=[3, 0, 1, 1])
    bundle.add("ConvTranspose", "x", random(4, 3, 9, 8), pads=[1, 0, 0, 1])
    bundle.add("ConvTranspose", "x", random(4, 2, 3, 4), strides=[2, 1], auto_pad="SAME_LOWER")
    bundle.check(*feeds, shapes=shapes, options=QUICK if shapes else ["--target", "native", "--cflags", "-O0"])


def test_a_stride_adds_no_work_to_a_transposed_convolution(tmp_path):
    bundle = Bundle()
    bundle.add("ConvTranspose", "x", random(64, 32, 16), strides=[8], pads=[4, 4])
    report = onnxcc("info", save_model(bundle.model({"x": [1, 64, 100]}), tmp_path)).stdout
    assert int(report.split("work: ")[1].split()[0]) < 1.1 * 2 * 100 * 64 * 32 * 16


def test_resized_images_keep_their_channels_last(tmp_path):
    bundle = Bundle()
    image = "x"
    for mode in "nearest", "linear":
        image = bundle.add("Conv", image, random(16, 16, 3, 3), pads=[1, 1, 1, 1])
        image = bundle.add("Resize", image, "", np.float32([1, 1, 2, 2]), mode=mode)
    bundle.outputs = [bundle.add("Conv", image, random(16, 16, 3, 3))]
    model = save_model(bundle.model({"x": [1, 16, 9, 9]}), tmp_path)
    dump = onnxcc(model, "-o", tmp_path / "model.c", "--dump-after", "layout").stderr
    resized = [line for line in dump.splitlines() if "# Resize" in line and "float[1, 16" in line]
    assert resized
    assert all("order 0,2,3,1" in line for line in resized)


def test_pooling_and_its_inverses():
    bundle = Bundle(19)
    for p in 1, 2, 3:
        bundle.add("LpPool", "x", p=p, kernel_shape=[3, 2], strides=[2, 3], pads=[1, 0, 2, 1], ceil_mode=p % 2)
    window = {"kernel_shape": [2, 3], "strides": [2, 2]}
    pooled = bundle.add("MaxPool", "x", results=2, **window)
    bundle.add("MaxUnpool", pooled, bundle.outputs[-1], bundle.add("Shape", "x"), **window)
    bundle.add("Col2Im", "columns", [5, 7], [2, 3], strides=[2, 1], dilations=[1, 2], pads=[1, 0, 0, 1])
    feeds = [feed | {"columns": random(2, 12, 12)} for feed in images((1, 7, 8), (2, 10, 9))]
    bundle.check(*feeds, shapes=OPEN_IMAGE, options=QUICK)


def samplers(ratios):
    bundle = Bundle(20)
    for i, (mode, border) in enumerate(
        itertools.product(["linear", "nearest", "cubic"], ["zeros", "border", "reflection"])
    ):
        bundle.add("GridSample", "x", "grid", mode=mode, padding_mode=border, align_corners=i % 2)
    for ratio, mode in itertools.product(ratios, ["avg", "max"]):
        bundle.add("RoiAlign", "x", "boxes", "items", output_height=2, output_width=3, sampling_ratio=ratio, mode=mode)
    bundle.add("MaxRoiPool", "x", "regions", pooled_shape=[3, 2], spatial_scale=0.5)
    bundle.add("DeformConv", "x", random(6, 2, 2, 1), "offsets", random(6), "mask", group=2, offset_group=2)
    return bundle


def sampler_feeds(height, width, count):
    boxes = np.sort(random(count, 2, 2) * 4 + 3, axis=1).reshape(count, 4)
    items = np.arange(count) % 2
    return {
        "x": random(2, 4, height, width),
        "grid": random(2, 3, 5, 2) * 1.5,
        "boxes": boxes,
        "items": items,
        "regions": np.float32(np.column_stack([items, boxes * 2])),
        "offsets": random(2, 8, height - 1, width) * 2,
        "mask": random(2, 4, height - 1, width),
    }


SAMPLER_SHAPES = {
    "x": [2, 4, "height", "width"],
    "boxes": ["count", 4],
    "items": (np.int64, ["count"]),
    "regions": ["count", 5],
    "offsets": [2, 8, "rows", "width"],
    "mask": [2, 4, "rows", "width"],
}


def test_sampling():
    feeds = [sampler_feeds(7, 9, 5), sampler_feeds(2, 1, 1), sampler_feeds(4, 3, 0)]
    samplers(ratios=[0, 1, 2]).check(*feeds, shapes=SAMPLER_SHAPES, options=QUICK)


def test_wild_coordinates_stay_inside_the_image():
    """Nothing defines the results, so the sanitizers judge. The outputs only keep the results alive."""
    bundle, feeds = samplers(ratios=[2]), sampler_feeds(4, 5, 3)
    flags = [bundle.add("Cast", bundle.add("IsNaN", name), to=1) for name in list(bundle.outputs)]
    bundle.outputs = [bundle.add("Less", name, np.float32(2)) for name in flags]
    expected = run_reference(bundle.model(feeds), feeds)
    wild = np.float32([np.nan, np.inf, -np.inf, 3e38, -1e10, 0.5, 2**31])
    for name in "grid", "boxes", "offsets":
        feeds[name] = np.resize(wild, feeds[name].shape)
    feeds["regions"][:, 1:] = feeds["boxes"]
    bundle.check(feeds, expected_list=[expected], options=["--target", "portable"], sanitized=True)


def test_an_index_outside_the_image_is_an_error():
    bundle = Bundle()
    bundle.add("MaxUnpool", "x", "places", kernel_shape=[2], strides=[2])
    bundle.add("RoiAlign", random(2, 1, 3, 3), np.float32([[0, 0, 2, 2]]), "items")
    good = {"x": random(1, 1, 2), "places": np.int64([[[0, 3]]]), "items": np.int64([1])}
    expected = run_reference(bundle.model(good), good)
    for bad in {"places": np.int64([[[0, 4]]])}, {"items": np.int64([2])}:
        with pytest.raises(AssertionError, match="out of range"):
            bundle.check(good | bad, expected_list=[expected], options=QUICK)


def test_a_squeeze_keeps_an_axis_that_the_data_decides():
    """AffineGrid's definition as a function relies on it."""
    bundle = Bundle()
    bundle.add("Squeeze", bundle.add("NonZero", "x"))
    bundle.check({"x": np.float32([1, 0, 2])}, {"x": np.float32([0, 0, 0])}, options=QUICK)
    with pytest.raises(AssertionError, match="sizes do not fit"):
        bundle.check({"x": np.float32([1, 0, 0])}, options=QUICK)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_real_types(dtype):
    bundle, feeds = Bundle(22), {"x": random(1, 2, 4, 4, dtype=dtype)}
    bundle.add("ConvTranspose", "x", random(2, 3, 2, 3, dtype=dtype), strides=[2, 2])
    bundle.add("Resize", "x", "", np.float32([1, 1, 2, 1.5]), mode="cubic")
    bundle.add("GridSample", "x", random(1, 2, 3, 2, dtype=dtype))
    bundle.add("LpPool", "x", kernel_shape=[2, 2])
    bundle.add("Det", "x")
    bundle.add("Einsum", "x", "x", equation="abij,abjk->ik")
    bundle.check(feeds, expected_list=by_onnx(bundle, feeds), options=QUICK)


def test_resize_of_integers_and_bools():
    bundle, feeds = Bundle(19), {"x": np.uint8([[0, 255, 255, 0, 77]]), "flags": np.bool_([[1, 0, 1]])}
    bundle.add("Resize", "x", "", np.float32([1, 3]), mode="cubic")
    bundle.add("Resize", "x", "", np.float32([2, 1.5]))
    expected = ReferenceEvaluator(bundle.model(feeds)).run(None, feeds)
    bundle.add("Resize", "flags", "", np.float32([1, 2]))
    bundle.check(feeds, expected_list=[[*expected, feeds["flags"].repeat(2, axis=1)]], options=QUICK)


def test_einsum_and_determinants():
    bundle = Bundle()
    bundle.add("Einsum", "x", "x", random(3, 2), equation="bij,bkj,kl->lbi")
    bundle.add("Einsum", "x", equation="...ii->...i")
    bundle.add("Einsum", "x", random(1, 3, 4), equation="...ij, ...ja")
    bundle.add("Einsum", "x", random(5), equation="bij,k->k")
    bundle.add("Det", "x")
    bundle.add("Det", "square")
    squares = np.float32([[0, 2], [3, 0]]), np.float32([[0, 1, 2], [0, 3, 4], [0, 5, 7]]), random(9, 9)
    feeds = [{"x": random(n + 1, 3, 3), "square": square} for n, square in enumerate(squares)]
    bundle.check(*feeds, shapes={"x": ["batch", 3, 3], "square": ["n", "n"]}, options=QUICK)


def test_quantized_products_are_exact_and_round_ties_to_even():
    bundle, one, none = Bundle(21), np.float32(1), np.int8(0)
    bundle.add("MatMulInteger", "x", np.int8([[-81], [-80], [127]]))
    steps = np.int8([[5, 11, -5, 127, -128]])
    bundle.add("QLinearMatMul", "y", one, none, steps, one, none, np.float32(2), np.int8(3))
    feeds = {"x": np.uint8([[210, 198, 234]]), "y": np.int8([[1], [3]])}
    bundle.check(feeds, expected_list=by_onnx(bundle, feeds), options=QUICK)


@pytest.mark.parametrize(
    ("operator", "operands", "attributes", "cause"),
    [
        ("Resize", ["x", "", np.float32([1, 1, 0, 1])], {}, "positive"),
        ("Resize", ["x"], {}, "either scales or sizes"),
        ("ConvTranspose", ["x", random(3, 1, 2, 2)], {}, "channels"),
        ("Einsum", ["x"], {"equation": "abc->d"}, "rank"),
        ("Det", ["x"], {}, "rows and columns"),
        ("DFT", ["x"], {}, "last axis"),
    ],
)
def test_malformed_nodes(operator, operands, attributes, cause):
    bundle = Bundle(19)
    bundle.add(operator, *operands, **attributes)
    assert cause in refusal(bundle.model({"x": [1, 4, 3, 5]}))
