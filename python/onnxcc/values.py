"""NumPy's arrays and lists as the generated C holds them."""

import ctypes
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]
Value = Array | list[Array] | dict[Any, Any] | list[dict[Any, float]] | None
Port = Mapping[str, Any]


def _code(element: str) -> int:
    return int(TensorProto.DataType.Value(element.upper()))


def _dtype(element: str) -> np.dtype[Any]:
    return helper.tensor_dtype_to_np_dtype(_code(element))


def _packed_bits(element: str) -> int | None:
    narrow = {"int2": 2, "int4": 4, "float4": 4, "float6": 6}
    return narrow.get(element.removeprefix("u").partition("e")[0])


def to_buffer(array: Array | None, element: str, shape: Sequence[int], name: str) -> object:
    """An argument for ctypes, which keeps its memory alive."""
    if array is None:
        array = np.full(shape, "", object) if element == "string" else np.zeros(shape, _dtype(element))
    if element == "string":
        texts = [text if isinstance(text, bytes) else str.encode(text) for text in array.flat]
        if any(b"\0" in text for text in texts):
            raise ValueError(f"input {name!r} holds a NUL character, which would end a C string")
        return (ctypes.c_char_p * len(texts))(*texts)
    if array.dtype != _dtype(element):
        raise TypeError(f"input {name!r} is {array.dtype}, but must be {_dtype(element)}")
    if _packed_bits(element):
        array = np.frombuffer(numpy_helper.from_array(array).raw_data, np.uint8)
    return np.require(array, requirements=["C", "A"]).ctypes


def new_buffer(element: str, count: int) -> Array:
    """The count of a packed type is in bytes."""
    return np.empty(count, np.uintp if element == "string" else np.uint8 if _packed_bits(element) else _dtype(element))


def from_buffer(buffer: Array, element: str, shape: Sequence[int]) -> Array:
    count = math.prod(shape)
    if element == "string":
        return np.array([ctypes.string_at(int(text)).decode() for text in buffer[:count]], object).reshape(shape)
    if bits := _packed_bits(element):
        packed = buffer[: (count * bits + 7) // 8].tobytes()
        return numpy_helper.to_array(TensorProto(dims=shape, data_type=_code(element), raw_data=packed))
    return (buffer if count == buffer.size else buffer[:count].copy()).reshape(shape)


def spread(value: Any, port: Port, tensors: Sequence[Mapping[str, Any]]) -> list[Array | None]:
    """The arrays that stand for one input. `tensors` describes the arguments from its first on."""
    if value is None and not port["optional"]:
        raise ValueError(f"input {port['name']!r} is not optional")
    if port["map"]:
        return [
            np.array(list(part), _dtype(tensor["type"]))
            for part, tensor in zip((value.values(), value), tensors[:2], strict=True)
        ]
    flag: list[Array | None] = [np.array(value is not None)] if port["optional"] else []
    if not port["sequence"]:
        return [None if value is None else np.asarray(value), *flag]
    items, width = [np.asarray(item) for item in value or []], tensors[1]["shape"][1]
    if any(item.ndim > width for item in items):
        raise ValueError(f"the tensors of input {port['name']!r} must have at most {width} axes")
    elements = np.concatenate([item.ravel() for item in items]) if items else np.empty(0, _dtype(tensors[0]["type"]))
    shapes = np.array([item.shape + (-1,) * (width - item.ndim) for item in items], np.int64)
    return [elements, shapes.reshape(len(items), width), *flag]


def gather(port: Port, arrays: Iterator[Array]) -> Value:
    """One output, from the next of the arrays."""
    elements = next(arrays)
    if port["labels"]:
        return [dict(zip(port["labels"], row, strict=True)) for row in elements.tolist()]
    if port["map"]:
        return dict(zip(next(arrays).tolist(), elements.tolist(), strict=True))
    table = next(arrays) if port["sequence"] else None
    if port["optional"] and not next(arrays):
        return None
    if table is None:
        return elements
    shapes = [row[row >= 0] for row in table]
    pieces = np.split(elements, np.cumsum([shape.prod() for shape in shapes], dtype=np.int64))
    return [piece.reshape(shape) for piece, shape in zip(pieces[:-1], shapes, strict=True)]
