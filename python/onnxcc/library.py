"""Loads a shared library that was generated with --describe, and calls it with Python's values."""

import contextlib
import ctypes
import functools
import json
import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from onnxcc._call import make_call
from onnxcc.errors import CapacityError, CompileError, GpuError, RunError
from onnxcc.machine import missing_features
from onnxcc.values import Entry, dtype_of, gather, packed_bits, part_count, spread

# By the statuses' documented values.
_ERRORS = {7: CapacityError, 11: GpuError, 12: GpuError}
_OMP_PAUSE_SOFT = 1

_unload = ctypes.CDLL(None).dlclose
_openmp_runtimes: set[int] = set()


def _address(function: Any) -> int:
    return int(ctypes.cast(function, ctypes.c_void_p).value or 0)


class _Code:
    """The loaded file. It lives as long as anything can call it."""

    def __init__(self, path: Path) -> None:
        try:
            self._file = ctypes.CDLL(str(path))
        except OSError as error:
            raise CompileError(f"the library cannot be loaded: {str(error).removeprefix(f'{path}: ')}") from None
        if not self._keeps_openmp():
            weakref.finalize(self, _unload, ctypes.c_void_p(self._file._handle)).atexit = False
        describe = getattr(self._file, "onnxcc_described_model", None)
        if not describe:
            raise CompileError("the library does not describe itself; generate it with onnxcc --describe")
        describe.restype = ctypes.c_char_p
        self.description: Entry = json.loads(describe())

    def _keeps_openmp(self) -> bool:
        """The first library to bring an OpenMP runtime stays loaded, since idle threads wait in that runtime's code.
        They end before a fork, or the child would wait for them for ever."""
        pause = getattr(self._file, "omp_pause_resource_all", None)
        if not pause or _address(pause) in _openmp_runtimes:
            return False
        _openmp_runtimes.add(_address(pause))
        os.register_at_fork(before=functools.partial(pause, _OMP_PAUSE_SOFT))
        return True

    def function(self, name: str, result: type = ctypes.c_int) -> Any:
        function = getattr(self._file, f"{self.description['name']}_{name}")
        function.restype = result
        return function

    def check(self, status: int, cause: bytes = b"") -> None:
        if status:
            text = self.function("status_text", ctypes.c_char_p)(status).decode()
            raise _ERRORS.get(status, RunError)(f"{text} ({cause.decode(errors='replace')})" if cause else text)


class _Gpu:
    """A model's handle on one GPU, which serves one call at a time."""

    def __init__(self, code: _Code, device: int) -> None:
        self._code, self._device, self.lock = code, device, threading.Lock()
        self._handle = ctypes.create_string_buffer(code.function("gpu_size", ctypes.c_size_t)())
        self._loaded: Sequence[int] | None = None
        weakref.finalize(self, lambda code, handle: code.function("unload")(handle), code, self._handle)

    def check(self, status: int) -> None:
        if status:
            self._code.check(status, self._code.function("error_text", ctypes.c_char_p)(self._handle))

    def reserve(self, sizes: Sequence[int]) -> int:
        """The model is loaded again when a dimension outgrows the room that it has."""
        if self._loaded is None or any(size > most for size, most in zip(sizes, self._loaded, strict=True)):
            self._loaded = None
            self.check(self._code.function("unload")(self._handle))
            self.check(self._code.function("load")(self._handle, self._device, *map(ctypes.c_size_t, sizes)))
            self._loaded = sizes
        return ctypes.addressof(self._handle)


class Library:
    """One compiled model. Several threads may run it at once."""

    def __init__(self, path: Path, device: int = 0) -> None:
        code = _Code(path)
        self.description = code.description
        if missing := missing_features(self.description["features"]):
            raise CompileError(f"this processor lacks {', '.join(missing)}; generate the library with --target auto")
        if self._arguments("state"):
            raise CompileError("--state is for callers in C; here, feed each output back as an input")
        self.inputs, self.outputs = self._ports("input"), self._ports("output")
        self._input_names = dict.fromkeys(port["name"] for port, _ in self.inputs)
        self._dimensions = self._arguments("dimension")
        for dimension in self._dimensions:
            if not any(dimension["name"] in tensor["shape"] for tensor in self._arguments("input")):
                raise CompileError(f"only a bound input has the dimension {dimension['name']}; pin it with --dim")
        self.gpu = _Gpu(code, device) if self.description["target"] == "cuda" else None
        self._call = make_call(
            _address(code.function("run_named")),
            _address(code.function("sizes")),
            tuple(dimension["minimum"] for dimension in self._dimensions),
            bool(self._arguments("seed")),
            tuple(self._fields(port, tensor) for port, parts in self.inputs + self.outputs for tensor in parts),
            len(self._arguments("input")),
            np.ndarray,
            np.empty,
            (self.gpu or code).check,
            self.gpu.reserve if self.gpu else None,
        )
        self._is_direct = not self.gpu and all(len(parts) == 1 for _, parts in self.inputs + self.outputs)

    def _arguments(self, role: str) -> list[Entry]:
        return [argument for argument in self.description["arguments"] if argument["role"] == role]

    def _ports(self, role: str) -> list[tuple[Entry, list[Entry]]]:
        """Each of the model's values, with the tensors that stand for it."""
        tensors = iter(self._arguments(role))
        return [(port, [next(tensors) for _ in range(part_count(port))]) for port in self.description[f"{role}s"]]

    def _fields(self, port: Entry, tensor: Entry) -> Any:
        element, shape, labels = tensor["type"], tensor["shape"], port["labels"]
        dtype, names = dtype_of(element), [dimension["name"] for dimension in self._dimensions]
        extents = tuple(~names.index(extent) if extent in names else extent for extent in shape)
        form = dtype.itemsize, packed_bits(element), element == "string"
        return tensor["name"], dtype, *form, extents, tuple(shape), None if labels is None else tuple(labels)

    def try_gpu(self) -> None:
        """Raises GpuError if the GPU cannot take the model. Sizes that do not fit it are no such case."""
        try:
            if self.gpu:
                self.gpu.reserve([max(dimension["minimum"], 1) for dimension in self._dimensions])
        except RunError as error:
            if isinstance(error, GpuError):
                raise

    def run(self, feeds: Mapping[str, Any], seed: int) -> list[Any]:
        outputs = self._call(feeds, seed) if self._is_direct and type(feeds) is dict else None
        return self._convert_and_run(feeds, seed) if outputs is None else outputs

    def _convert_and_run(self, feeds: Mapping[str, Any], seed: int) -> list[Any]:
        names = self._input_names
        if not isinstance(feeds, Mapping):
            raise TypeError(f"the inputs must be a dict with the keys {list(names)}, not {type(feeds).__name__}")
        if unknown := [name for name in feeds if name not in names]:
            raise ValueError(f"there is no input {unknown[0]!r}; the inputs are {list(names)}")
        arrays = tuple(array for port, parts in self.inputs for array in spread(feeds.get(port["name"]), port, parts))
        with self.gpu.lock if self.gpu else contextlib.nullcontext():
            outputs = self._call(arrays, seed)
        assert outputs is not None
        results = iter(outputs)
        return [gather(port, results) for port, _ in self.outputs]
