"""The onnx.backend interface. `prepare` compiles a model before any input is seen, and `run` only calls it."""

import itertools
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend.base import Backend, BackendRep, namedtupledict

from onnxcc.errors import CompileError, RunError
from onnxcc.library import Library
from onnxcc.machine import has_gpu
from onnxcc.tools import Tools

__all__ = ["CompileError", "CompiledModel", "OnnxccBackend", "RunError", "prepare", "run_model", "run_node"]


class CompiledModel(BackendRep):
    def __init__(self, library: Library) -> None:
        self._library = library
        self._seeds = itertools.count()
        self._outputs: Callable[..., tuple[Any, ...]] = namedtupledict(
            "Outputs", [port["name"] for port in library.description["outputs"]]
        )

    def run(self, inputs: Any, seed: int | None = None, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a list in graph order, a mapping by name, or the only input. The outputs answer to places and names."""
        names = [port["name"] for port, _ in self._library.inputs]
        if isinstance(inputs, Mapping):
            inputs = [inputs.get(name) for name in names]
        elif isinstance(inputs, np.ndarray | np.generic):
            inputs = [inputs]
        if len(inputs) != len(names):
            raise ValueError(f"got {len(inputs)} inputs, but the model takes {names}")
        feeds = dict(zip(names, inputs, strict=True))
        return self._outputs(*self._library.run(feeds, next(self._seeds) if seed is None else seed))


class OnnxccBackend(Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        kind = device.partition(":")[0]
        return kind == "CPU" or (kind == "CUDA" and has_gpu())

    @classmethod
    def prepare(
        cls,
        model: onnx.ModelProto | str | os.PathLike[str],
        device: str = "CPU",
        options: Sequence[str] = (),
        **kwargs: Any,
    ) -> CompiledModel:
        """`options` are onnxcc's own. A model with external data is given by its path."""
        if not cls.supports_device(device):
            raise ValueError(f"the device {device} is not supported")
        kind, _, number = device.partition(":")
        target = ["--target=cuda"] if kind == "CUDA" else []
        with tempfile.TemporaryDirectory(prefix="onnxcc-") as name:
            path = Path(name, "model.onnx") if isinstance(model, onnx.ModelProto) else Path(model).absolute()
            if isinstance(model, onnx.ModelProto):
                path.write_bytes(model.SerializeToString())
            return CompiledModel(Library(Tools([], [*options, *target]).build(path, Path(name)), int(number or 0)))

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        """Takes an array for each input that the node names, and the keyword `opset_version`."""
        feeds = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in feeds.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        opsets = [opset, helper.make_opsetid(node.domain, 1)] if node.domain else [opset]
        model = helper.make_model(helper.make_graph([node], "node", declared, outputs), opset_imports=opsets)
        return cls.run_model(model, feeds, device, **kwargs)


prepare = OnnxccBackend.prepare
run_model = OnnxccBackend.run_model
run_node = OnnxccBackend.run_node
supports_device = OnnxccBackend.supports_device
