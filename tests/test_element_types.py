"""Operators on the less common element types and on packed data."""

import itertools

import ml_dtypes
import numpy as np
from onnx import TensorProto, helper
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

from tests.bundle import Bundle
from tests.support import QUICK, make_model, node, random, refusal

EXACT = (*QUICK, "--rtol", "0", "--atol", "0")
CODEBOOK_FORMATS = ("gguf:iq1", "gguf:iq2", "gguf:iq3")
SMALL_REALS = [
    code for name, code in TensorProto.DataType.items() if name.startswith(("FLOAT8E4", "FLOAT8E5", "FLOAT6", "FLOAT4"))
]


def random_bytes(*shape, below=256):
    return np.random.default_rng(shape).integers(0, below, shape).astype(np.uint8)


def test_block_formats():
    bundle, feeds = Bundle(29), {}
    for name, kind in GGUF_FORMATS.items():
        if not name.startswith(CODEBOOK_FORMATS):
            elements, size = GGUF_BLOCK_SIZES[kind]
            feeds[name] = random_bytes(40 * size)
            bundle.add("DequantizePacked", name, format=name, shape=[20, 2 * elements])
    with np.errstate(all="ignore"):
        bundle.check_with_evaluator(feeds, options=EXACT)


def test_block_formats_with_codebooks_are_refused():
    decode = node("DequantizePacked", "x", "y", format="gguf:iq2_xs", shape=[256])
    assert '"gguf:iq2_xs" is not supported' in refusal(make_model([decode], {"x": (np.uint8, [74])}, ["y"], opset=29))


def test_packing_at_any_width():
    bundle = Bundle(29)
    count = bundle.add("Gather", bundle.add("Shape", "x"), 0)
    forms = {"bits": 3}, {"bits": 8}, {"radix": 7, "group_size": 4}, {"radix": 7, "group_size": 22}
    for form, word in itertools.product(forms, [TensorProto.UINT8, TensorProto.UINT32]):
        bundle.add("Unpack", bundle.add("Pack", "x", axis=0, output_type=word, **form), count, axis=0, **form)
    feeds = [{"x": random_bytes(n, 2, below=7)} for n in (47, 1, 0, 32)]
    bundle.check_with_evaluator(
        *feeds, shapes={"x": (np.uint8, ["n", 2])}, options=["--target", "portable"], sanitized=True
    )


def test_small_reals_round_and_saturate():
    bundle = Bundle(28)
    for code in SMALL_REALS:
        zero = np.zeros((), helper.tensor_dtype_to_np_dtype(code))
        bundle.add("Cast", bundle.add("Cast", "x", to=code), to=TensorProto.DOUBLE)
        bundle.add("Cast", "x", to=code, saturate=0)
        bundle.add("DequantizeLinear", bundle.add("QuantizeLinear", "x", np.float32(2), zero), np.float32(2), zero)
    # Every value of every such type is here, with each tie between two of them.
    grid = np.outer(np.arange(-32, 33), 2.0 ** np.arange(-22, 14))
    bundle.check_with_evaluator({"x": np.float32(grid)}, options=EXACT)


def test_blocked_quantization_with_a_short_last_block():
    bundle = Bundle(25)
    for dtype in ml_dtypes.int4, ml_dtypes.uint2, np.int16:
        parameters = abs(random(3, 3)) + np.float32(0.1), random_bytes(3, 3, below=3).astype(dtype)
        quantized = bundle.add("QuantizeLinear", "x", *parameters, axis=1, block_size=3)
        bundle.add("DequantizeLinear", quantized, *parameters, axis=1, block_size=3)
    bundle.check_with_evaluator({"x": random(3, 7) * 4}, options=EXACT)


def test_movement_of_strings_and_narrow_types():
    codes = random_bytes(3, 4, below=4)
    feeds = {"text": np.array(["", "a", "é", "long one"], object)[codes]}
    feeds |= {
        dtype.__name__: codes.astype(dtype) for dtype in (ml_dtypes.int4, ml_dtypes.float8_e5m2, np.float16, bool)
    }
    bundle = Bundle(25)
    for x, value in feeds.items():
        turned = bundle.add("Slice", x, [-1], [-9], [1], [-1])
        bundle.add("Transpose", bundle.add("Concat", x, turned, axis=0))
        bundle.add("Pad", bundle.add("Tile", x, [1, 2]), [1, 0, 0, 2], value[:1, :1].reshape(()))
        bundle.add("ScatterND", x, [[2], [0]], bundle.add("Gather", turned, [1, 1]))
        bundle.add("Compress", x, [True, False, True], axis=0)
        bundle.add("Where", bundle.add("Equal", "text", np.array("é", object)), x, turned)
    bundle.check_with_evaluator(feeds, options=EXACT)


def test_powers_of_int64_keep_every_digit():
    bundle = Bundle()
    bundle.add("Pow", "base", "exponent")
    feeds = {"base": np.int64([3, -7, -1, 0, 0, 2]), "exponent": np.int64([39, 21, 101, 0, 64, 62])}
    bundle.check_with_evaluator(feeds, options=EXACT)
