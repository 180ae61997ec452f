"""Builds a model into a shared library, and calls it as `onnxcc info --json` describes."""

import ctypes
import json
import os
import shlex
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from onnxcc.values import Array, from_buffer, new_buffer, to_buffer

Argument = Mapping[str, Any]

_unload = ctypes.CDLL(None).dlclose


class CompileError(RuntimeError):
    """onnxcc refused the model, or the C compiler failed."""


class RunError(RuntimeError):
    """The generated code returned a status."""


def _words(variable: str, default: str = "") -> list[str]:
    return shlex.split(os.environ.get(variable, default))


def _run(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        raise CompileError(result.stderr.strip() or f"{command[0]} ended with status {result.returncode}")
    return result.stdout


def has_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def _release(code: ctypes.CDLL, gpu: Array | None) -> None:
    if gpu is not None:
        code.model_unload(gpu.ctypes)
    _unload(ctypes.c_void_p(code._handle))


class Library:
    """One compiled model. Its tensors are those of the C interface, in argument order."""

    def __init__(
        self, model: onnx.ModelProto | str | os.PathLike[str], options: Sequence[str] = (), device: int = 0
    ) -> None:
        with tempfile.TemporaryDirectory(prefix="onnxcc-") as name:
            folder = Path(name)
            path = folder / "model.onnx" if isinstance(model, onnx.ModelProto) else Path(model).absolute()
            if isinstance(model, onnx.ModelProto):
                path.write_bytes(model.SerializeToString())
            source, shared = folder / "model.c", folder / "model.so"
            flags = ["--target=native", *_words("ONNXCC_FLAGS"), *options, "--name=model"]
            report = _run(os.environ.get("ONNXCC", "onnxcc"), "info", "--json", path, "-o", source, *flags)
            compiler = [*_words("CC", "cc"), *_words("CFLAGS", "-O2"), "-shared", "-fPIC"]
            _run(*compiler, "-I", folder, source, "-o", shared, "-lm", "-ldl")
            self._code = ctypes.CDLL(str(shared))
        self._gpu = np.zeros(self._size("gpu_size", ()), np.uint8) if hasattr(self._code, "model_load") else None
        self._device, self._lock = device, threading.Lock()
        self._loaded: list[int] | None = None
        weakref.finalize(self, _release, self._code, self._gpu)
        self._code.model_status_text.restype = ctypes.c_char_p
        self.description: Mapping[str, Any] = json.loads(report)
        if self._arguments("state"):
            raise CompileError("--state is for callers in C; here, feed each output back as an input")
        self.inputs, self.outputs = self._arguments("input"), self._arguments("output")
        for dimension in self._arguments("dimension"):
            if not any(dimension["name"] in tensor["shape"] for tensor in self.inputs):
                raise CompileError(f"only a bound input has the dimension {dimension['name']}; pin it with --dim")

    def _arguments(self, role: str) -> list[Argument]:
        return [argument for argument in self.description["arguments"] if argument["role"] == role]

    def _size(self, name: str, dimensions: Sequence[ctypes.c_size_t], stated: object = None) -> int:
        """A fixed size is stated, and any other has a function. Invalid dimensions give 0, and the run says why."""
        if isinstance(stated, int):
            return stated
        function = getattr(self._code, f"model_{name}")
        function.restype = ctypes.c_size_t
        size = int(function(*dimensions))
        return 0 if size == ctypes.c_size_t(-1).value else size

    def _shape(self, tensor: Argument, dimensions: Sequence[ctypes.c_size_t], found: Iterator[int]) -> list[int]:
        return [
            next(found) if extent is None else self._size(f"{tensor['identifier']}_dim{axis}", dimensions, extent)
            for axis, extent in enumerate(tensor["shape"])
        ]

    def _room(self, tensor: Argument, dimensions: Sequence[ctypes.c_size_t]) -> int:
        stem = tensor["identifier"]
        kind = "capacity" if hasattr(self._code, f"model_{stem}_capacity") else "count"
        return self._size(f"{stem}_{kind}", dimensions, tensor["count"])

    def _dimensions(self, inputs: Sequence[Array | None]) -> dict[str, int]:
        """The inputs' extents give the dimensions, and must agree with each other."""
        sizes: dict[str, int] = {}
        for tensor, array in zip(self.inputs, inputs, strict=True):
            if array is None:
                continue
            wanted = [
                sizes.setdefault(extent, given) if isinstance(extent, str) else extent
                for extent, given in zip(tensor["shape"], array.shape, strict=False)
            ]
            if array.ndim != len(tensor["shape"]) or list(array.shape) != wanted:
                raise ValueError(f"input {tensor['name']!r} is {list(array.shape)}, but must be {tensor['shape']}")
        return {each["name"]: each["minimum"] for each in self._arguments("dimension")} | sizes

    def _check(self, status: int) -> None:
        if not status:
            return
        text = self._code.model_status_text(status).decode()
        if self._gpu is not None:
            self._code.model_error_text.restype = ctypes.c_char_p
            cause = self._code.model_error_text(self._gpu.ctypes).decode(errors="replace")
            text += f" ({cause})" if cause else ""
        raise RunError(text)

    def _run_on_gpu(self, gpu: Array, dimensions: Sequence[ctypes.c_size_t], arguments: Sequence[object]) -> None:
        """The model is loaded again when a dimension outgrows the room that it has."""
        sizes = [dimension.value for dimension in dimensions]
        with self._lock:
            if self._loaded is None or any(size > most for size, most in zip(sizes, self._loaded, strict=True)):
                self._loaded = None
                self._check(self._code.model_unload(gpu.ctypes))
                self._check(self._code.model_load(gpu.ctypes, self._device, *dimensions))
                self._loaded = sizes
            self._check(self._code.model_run(gpu.ctypes, None, *dimensions, *arguments))

    def run(self, inputs: Sequence[Array | None], seed: int) -> list[Array]:
        """None stands for an input whose content does not matter."""
        sizes = self._dimensions(inputs)
        dimensions = [ctypes.c_size_t(size) for size in sizes.values()]
        given = [
            to_buffer(array, tensor["type"], [sizes.get(extent, extent) for extent in tensor["shape"]], tensor["name"])
            for tensor, array in zip(self.inputs, inputs, strict=True)
        ]
        results = [new_buffer(tensor["type"], self._room(tensor, dimensions)) for tensor in self.outputs]
        found = [ctypes.c_size_t() for _ in self._arguments("found_size")]
        arguments = [
            *(ctypes.c_uint64(seed) for _ in self._arguments("seed")),
            *given,
            *(result.ctypes for result in results),
            *map(ctypes.byref, found),
        ]
        if self._gpu is not None:
            self._run_on_gpu(self._gpu, dimensions, arguments)
        else:
            workspace = np.empty(self._size("workspace_size", dimensions), np.uint8)
            self._check(
                self._code.model_run(workspace.ctypes, ctypes.c_size_t(workspace.size), *dimensions, *arguments)
            )
        extents = (size.value for size in found)
        return [
            from_buffer(result, tensor["type"], self._shape(tensor, dimensions, extents))
            for tensor, result in zip(self.outputs, results, strict=True)
        ]
