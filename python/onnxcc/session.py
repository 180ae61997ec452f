"""ONNX Runtime's InferenceSession over a compiled model."""

import copy
import itertools
import os
import threading
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from onnxcc import machine
from onnxcc.errors import CapacityError, CompileError, GpuError, RunError
from onnxcc.library import Library
from onnxcc.metadata import ModelMetadata, NodeArg, model_metadata, node_args
from onnxcc.options import RunOptions, SessionOptions
from onnxcc.source import Source

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
CAPACITY_STEP, MOST_CAPACITY_FACTOR = 16, 4096

Providers = Sequence[str | tuple[str, Mapping[str, Any]]]


def get_all_providers() -> list[str]:
    return [CUDA, CPU]


def get_available_providers() -> list[str]:
    return [CUDA, CPU] if machine.has_gpu() else [CPU]


def get_device() -> str:
    return "GPU" if machine.has_gpu() else "CPU"


def _with_settings(providers: Providers, settings: Sequence[Mapping[str, Any]] | None) -> list[tuple[str, Any]]:
    if isinstance(providers, str):
        raise TypeError(f"providers must be a list, such as [{providers!r}]")
    if settings and len(settings) != len(providers):
        raise ValueError("providers and provider_options must have the same length")
    return [
        (provider, dict(settings[place]) if settings else {}) if isinstance(provider, str) else provider
        for place, provider in enumerate(providers)
    ]


class InferenceSession:
    """Takes an ONNX model's path or bytes, or the path of a .so that onnxcc has built. Threads may share a session."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(sess_options, SessionOptions | None):
            raise TypeError(f"sess_options must be an onnxcc.SessionOptions, not {type(sess_options)}")
        options = copy.deepcopy(sess_options or SessionOptions())
        if isinstance(path_or_bytes, bytes):
            source = Source(path_or_bytes)
        else:
            source = Source.read(Path(path_or_bytes).absolute(), options.onnxcc_options)
        self.__setstate__((source, options, _with_settings(providers or [], provider_options), 1))

    def __getstate__(self) -> tuple[Source, SessionOptions, Providers, int]:
        """Nothing of this machine goes into a pickle. The receiver builds the model for itself."""
        return self._source, self._options, self._providers, self._capacity_factor

    def __setstate__(self, state: tuple[Source, SessionOptions, Providers, int]) -> None:
        self._source, self._options, providers, self._capacity_factor = state
        self._growing = threading.Lock()
        self._seeds = itertools.count(int.from_bytes(os.urandom(7)))
        self.set_providers(providers)
        self._places = {port["name"]: place for place, (port, _) in enumerate(self._library.outputs)}
        self._names = [port["name"] for port, _ in self._library.outputs]

    def _load(self, provider: str, settings: Mapping[str, Any], capacity_factor: int) -> Library:
        defaults, options = ["--weights=file"], list(self._options.onnxcc_options)
        threads = self._options.intra_op_num_threads or machine.default_threads()
        if provider == CUDA:
            options.append("--target=cuda")
        elif threads > 1:
            defaults.append(f"--threads={threads}")
        if capacity_factor > 1:
            options.append(f"--capacity-factor={capacity_factor}")
        library = self._source.load(defaults, options, int(settings.get("device_id", 0)))
        library.try_gpu()
        return library

    def set_providers(
        self, providers: Providers | None = None, provider_options: Sequence[Mapping[str, Any]] | None = None
    ) -> None:
        """The first that can take the model runs all of it. The CPU comes last, whether it is listed or not."""
        self._providers = _with_settings(providers or [], provider_options)
        for provider, settings in self._providers + _with_settings([CPU], None):
            try:
                if provider != CPU and provider not in get_available_providers():
                    raise CompileError("it is not available")
                self._library = self._load(provider, settings, self._capacity_factor)
            except (CompileError, GpuError) as error:
                if provider == CPU:
                    raise
                warnings.warn(f"{provider} is passed over: {error}", stacklevel=2)
            else:
                self._provider, self._settings = CUDA if self._library.gpu else CPU, settings
                return

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: RunOptions | None = None
    ) -> list[Any]:
        """The named outputs, or with None all of them."""
        if run_options is not None and run_options.terminate:
            raise RunError("the run options say to terminate")
        library, seed = self._library, next(self._seeds)
        while True:
            try:
                outputs = library.run(input_feed, seed)
                break
            except CapacityError:
                library = self._with_more_room(library)
        if not output_names or output_names == self._names:
            return outputs
        if isinstance(output_names, str):
            raise TypeError(f"output_names must be a list, such as [{output_names!r}]")
        try:
            return [outputs[self._places[name]] for name in output_names]
        except KeyError as error:
            raise ValueError(f"there is no output {error}; the outputs are {self._names}") from None

    def _with_more_room(self, outgrown: Library) -> Library:
        with self._growing:
            if self._library is outgrown:
                factor = self._capacity_factor * CAPACITY_STEP
                if self._source.is_prebuilt or factor > MOST_CAPACITY_FACTOR:
                    raise CapacityError(
                        "a size that the data decides exceeds its room; "
                        "compile with a larger --capacity or --text-capacity"
                    ) from None
                self._library, self._capacity_factor = self._load(self._provider, self._settings, factor), factor
            return self._library

    def get_inputs(self) -> list[NodeArg]:
        return node_args(self._library.description, self._library.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return node_args(self._library.description, self._library.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None, since every initializer is compiled in."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return model_metadata(self._library.description)

    def get_providers(self) -> list[str]:
        """The one that runs the model."""
        return [self._provider]

    def get_provider_options(self) -> dict[str, dict[str, Any]]:
        return {self._provider: dict(self._settings)}

    def get_session_options(self) -> SessionOptions:
        return copy.deepcopy(self._options)
