"""The onnx.backend interface. `prepare` compiles a model before any input is seen, and `run` only calls it.

The environment names the tools: ONNXCC and ONNXCC_FLAGS for onnxcc, and CC and CFLAGS for the C compiler.
"""

import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend.base import Backend, BackendRep, namedtupledict

from onnxcc.library import CompileError, Library, RunError, has_gpu
from onnxcc.values import Array, gather, spread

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
        ports = self._library.description["inputs"]
        if isinstance(inputs, Mapping):
            inputs = [inputs.get(port["name"]) for port in ports]
        elif isinstance(inputs, np.ndarray | np.generic):
            inputs = [inputs]
        if len(inputs) != len(ports):
            raise ValueError(f"got {len(inputs)} inputs, but the model takes {[port['name'] for port in ports]}")
        arrays: list[Array | None] = []
        for value, port in zip(inputs, ports, strict=True):
            arrays += spread(value, port, self._library.inputs[len(arrays) :])
        results = iter(self._library.run(arrays, next(self._seeds) if seed is None else seed))
        return self._outputs(*(gather(port, results) for port in self._library.description["outputs"]))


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
        return CompiledModel(Library(model, [*options, *target], int(number or 0)))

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
