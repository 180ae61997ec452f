"""Weights that a float model dequantizes stay bytes or parts of bytes in the generated code."""

import json

import ml_dtypes
import numpy as np
import pytest

from tests.irregular import STRICT
from tests.kernels import ON_ARM, fired
from tests.microsoft import Nodes, integers
from tests.support import SANITIZER_FLAGS, onnxcc, random, save_model

BITS = {np.int8: 8, np.uint8: 8, ml_dtypes.int4: 4, ml_dtypes.uint4: 4}
WIDENED = "rewrite: widen weights in the kernel"


def codes(dtype, *shape, seed=0):
    whole = integers(np.int8 if ml_dtypes.iinfo(dtype).min else np.uint8, *shape, seed=seed)
    return (whole >> (8 - BITS[dtype])).astype(dtype)


def dequantized(nodes, dtype, shape, axis=None, block=0, has_zero=False, real=np.float32):
    """One scale for all, for each place along the axis, or for each block along it."""
    scales = () if axis is None else (shape[axis],)
    if block:
        scales = tuple(-(-extent // block) if i == axis else extent for i, extent in enumerate(shape))
    zero = codes(dtype, *scales, seed=1) if has_zero else None
    scale = ((abs(random(*scales)) + 0.5) / 2 ** BITS[dtype]).astype(real)
    attributes = {"domain": "", "axis": axis or 0, "block_size": block}
    name = nodes.add("DequantizeLinear", codes(dtype, *shape), np.asarray(scale), zero, **attributes)
    nodes.outputs.remove(name)
    return name


def block_product(nodes, depth, columns, bits, has_zero, block=32):
    count = -(-depth // block)
    zero = integers(np.uint8, columns, (count * bits + 7) // 8) if has_zero else None
    weights = integers(np.uint8, columns, count, block * bits // 8)
    nodes.add(
        "MatMulNBits", "x", weights, random(columns, count), zero, K=depth, N=columns, block_size=block, bits=bits
    )


def products(rows):
    nodes = Nodes(x=[rows, 72])
    for dtype, axis, block, has_zero in [
        (np.int8, 1, 0, False),
        (np.uint8, None, 0, True),
        (np.int8, 0, 0, True),
        (ml_dtypes.int4, 0, 24, False),
        (ml_dtypes.int4, 0, 16, True),
        (ml_dtypes.uint4, 1, 0, True),
    ]:
        nodes.add("MatMul", "x", dequantized(nodes, dtype, (72, 21), axis, block, has_zero), domain="")
    weights = dequantized(nodes, ml_dtypes.uint4, (19, 72), 1, 8, True)
    nodes.add("Gemm", "x", weights, random(19), domain="", transB=1, alpha=0.5)
    for bits, has_zero in (2, False), (4, False), (4, True), (8, False):
        block_product(nodes, 72, 35, bits, has_zero)
    return nodes


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (1, ["--target=auto"]),
        ("rows", ["--target=native"]),
        (3, ON_ARM),
        (5, ["--target=portable", "--cflags", " ".join([*SANITIZER_FLAGS, *STRICT, "-O0"])]),
    ],
)
def test_products(rows, options):
    nodes = products(rows)
    assert fired(nodes.model())[WIDENED] == len(nodes.outputs)
    nodes.check([{"x": random(count, 72)} for count in ([1, 3, 17] if rows == "rows" else [rows])], *options)


@pytest.mark.parametrize("target", ["native", "portable"])
def test_convolutions_and_rows(target):
    nodes = Nodes(x=[1, 16, 9, 9], ids=(np.int64, ["count"]))
    for dtype, shape, group in [
        (np.int8, (24, 16, 3, 3), 1),
        (ml_dtypes.int4, (24, 16, 3, 3), 1),
        (ml_dtypes.uint4, (16, 1, 3, 3), 16),
        (np.uint8, (32, 8, 1, 1), 2),
    ]:
        weights = dequantized(nodes, dtype, shape, 0, has_zero=group > 1)
        result = nodes.add("Conv", "x", weights, random(shape[0]), domain="", group=group, pads=[1] * 4)
        nodes.outputs.remove(result)
        nodes.add("BatchNormalization", result, *(abs(random(shape[0], seed=i)) for i in range(4)), domain="")
    assert fired(nodes.model())[WIDENED] == 4
    nodes.add("Gather", dequantized(nodes, np.int8, (11, 21), 0), "ids", domain="")
    nodes.add("Gather", dequantized(nodes, ml_dtypes.int4, (11, 21), 1, 8, True), "ids", domain="")
    nodes.check([{"x": random(1, 16, 9, 9), "ids": np.int64([10, 0, -3, 5])}], "--target", target)


def test_half_precision():
    nodes = Nodes(x=(np.float16, [2, 64]))
    nodes.add("MatMul", "x", dequantized(nodes, ml_dtypes.int4, (64, 16), 0, 32, real=np.float16), domain="")
    assert fired(nodes.model())[WIDENED] == 1
    nodes.check([{"x": random(2, 64, dtype=np.float16)}])


def weight_bytes(nodes, folder, target):
    report = onnxcc("info", save_model(nodes.model(), folder), "--target", target, "--json").stdout
    return json.loads(report)["weights"]


@pytest.mark.parametrize("target", ["auto", "portable"])
@pytest.mark.parametrize(("dtype", "bits"), [(np.int8, 8), (ml_dtypes.int4, 4)])
@pytest.mark.parametrize(
    ("operator", "given", "shape"),
    [("MatMul", ["rows", 256], (256, 64)), ("Conv", [1, 32, 20, 20], (64, 32, 3, 3)), ("Gather", None, (64, 256))],
)
def test_size(tmp_path, target, dtype, bits, operator, given, shape):
    nodes = Nodes(x=given or (np.int64, [3]))
    arguments = ["x", dequantized(nodes, dtype, shape, shape.index(64))]
    nodes.add(operator, *(arguments if given else reversed(arguments)), domain="")
    assert weight_bytes(nodes, tmp_path, target) == np.prod(shape) * bits // 8 + 64 * 4


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("has_zero", [False, True])
def test_size_in_blocks(tmp_path, bits, has_zero):
    nodes = Nodes(x=["rows", 256])
    block_product(nodes, 256, 64, bits, has_zero)
    assert weight_bytes(nodes, tmp_path, "auto") == 256 * 64 * bits // 8 + 8 * 64 * (4 + has_zero)
