"""Python's values as the tensors of the generated C, and back."""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# An entry of the model's description: a value as ONNX sees it, or an argument of the C function.
Entry = Mapping[str, Any]

_SPELLINGS = {"float": "float32", "double": "float64", "string": "object"}
_SMALL_FLOATS = {"e8m0": "e8m0fnu", "e2m3": "e2m3fn", "e3m2": "e3m2fn", "e2m1": "e2m1fn"}


def packed_bits(element: str) -> int:
    return {"int2": 2, "int4": 4, "float4": 4, "float6": 6}.get(element.removeprefix("u").partition("e")[0], 0)


@functools.cache
def dtype_of(element: str) -> np.dtype[Any]:
    is_small_float = element.startswith(("float4e", "float6e", "float8e"))
    if not (is_small_float or packed_bits(element) or element == "bfloat16"):
        return np.dtype(_SPELLINGS.get(element, element))
    import ml_dtypes

    name = f"{element[:6]}_{_SMALL_FLOATS.get(element[6:], element[6:])}" if is_small_float else element
    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return dtype


def _array(value: Any, tensor: Entry) -> Array:
    """Lists and Python's numbers take the model's type. What has a type of its own must have that one."""
    dtype = dtype_of(tensor["type"])
    array = np.asarray(value, None if hasattr(value, "__array__") else dtype)
    if array.dtype != dtype and not (tensor["type"] == "string" and array.dtype.kind in "SUT"):
        wanted = "text" if tensor["type"] == "string" else dtype
        raise TypeError(f"input {tensor['name']!r} is {array.dtype}, but must be {wanted}")
    return (
        array if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned else array.astype(dtype, "C")
    )


def part_count(port: Entry) -> int:
    """How many tensors stand for the value."""
    return 1 + int(port["map"] + port["sequence"] + port["optional"])


def spread(value: Any, port: Entry, tensors: Sequence[Entry]) -> list[Array | None]:
    """The arrays that stand for one input, which `tensors` describe. None has any content."""
    if value is None and not port["optional"]:
        raise ValueError(f"input {port['name']!r} is missing")
    if port["map"]:
        if not isinstance(value, Mapping):
            raise TypeError(f"input {port['name']!r} is {type(value).__name__}, but must be a dict")
        return [_array(list(value.values()), tensors[0]), _array(list(value), tensors[1])]
    flag: list[Array | None] = [np.array(value is not None)] if port["optional"] else []
    if not port["sequence"]:
        return [None if value is None else _array(value, tensors[0]), *flag]
    dtype, width = dtype_of(tensors[0]["type"]), tensors[1]["shape"][1]
    items = [
        item if type(item) is np.ndarray and item.dtype is dtype else _array(item, tensors[0])
        for item in ([] if value is None else value)
    ]
    rows = [item.shape if item.ndim == width else item.shape + (-1,) * (width - item.ndim) for item in items]
    shapes = np.fromiter(itertools.chain.from_iterable(rows), np.int64)
    if shapes.size > len(items) * width:
        raise ValueError(f"the tensors of input {port['name']!r} must have at most {width} axes")
    elements = np.concatenate(items, None) if items else _array([], tensors[0])
    return [elements, shapes.reshape(len(items), width), *flag]


def gather(port: Entry, arrays: Iterator[Array]) -> Any:
    """One output, from the next of the arrays."""
    elements = next(arrays)
    if port["map"]:
        return dict(zip(next(arrays).tolist(), elements.tolist(), strict=True))
    table = next(arrays) if port["sequence"] else None
    if port["optional"] and not next(arrays):
        return None
    if table is None:
        return elements
    shapes = [row[: row.index(-1)] if -1 in row else row for row in table.tolist()]
    spans = itertools.pairwise(itertools.accumulate(map(math.prod, shapes), initial=0))
    return [elements[start:end].reshape(shape) for (start, end), shape in zip(spans, shapes, strict=True)]
