"""For the check on a GPU: a network at one batch size, exported and built on the spot."""

import importlib.util
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

ABSENT = {name for name in ("torchvision", "transformers", "onnxruntime") if not importlib.util.find_spec(name)}
# The networks that need neither package can be built without them.
sys.modules.update({name: ModuleType(name) for name in ABSENT - {"onnxruntime"}})

from models import export, networks  # noqa: E402

IMAGE_NETWORKS = "mobilenet_v2", "resnet50", "resnet18", "squeezenet1_1", "mobilenet_v3_small", "efficientnet_b0"
# Each network, and the package that it needs.
NETWORKS = dict.fromkeys(("linear", "mlp", "lstm", "transformer"), "torch")
NETWORKS |= dict.fromkeys(IMAGE_NETWORKS, "torchvision") | dict.fromkeys(("minilm_16", "minilm_128"), "transformers")


class Clock:
    """The time budget."""

    def __init__(self, seconds: float) -> None:
        self.start, self.seconds = time.monotonic(), seconds

    def left(self, share: float) -> float:
        """Seconds until this share of the budget is spent."""
        return self.start + share * self.seconds - time.monotonic()

    def run(self, share: float, *command: str | Path, env: dict[str, str] | None = None) -> float:
        """Runs a program, and returns the seconds that it took."""
        if self.left(share) <= 0:
            raise subprocess.TimeoutExpired(command, 0)
        start, variables = time.monotonic(), os.environ | (env or {})
        subprocess.run(command, check=True, capture_output=True, text=True, timeout=self.left(share), env=variables)
        return time.monotonic() - start


def as_list(outputs: Any) -> list[torch.Tensor]:
    return [outputs] if isinstance(outputs, torch.Tensor) else [each for part in outputs for each in as_list(part)]


def build_network(name: str) -> networks.Network:
    torch.manual_seed(0)
    return networks.BUILDERS["minilm" if name.startswith("minilm") else name]()


def draw(name: str, example: torch.Tensor, batch: int) -> torch.Tensor:
    shape = list(example.shape)
    shape[1 if name == "lstm" else 0] = batch
    if example.is_floating_point():
        return networks.uniform(*shape)
    # Tokens, or a mask whose first row is full.
    return example[0][torch.randint(example.shape[1], (batch, int(name.rpartition("_")[2])))]


@dataclass
class Subject:
    name: str
    batch: int
    folder: Path
    module: torch.nn.Module
    inputs: dict[str, torch.Tensor]
    expected: list[NDArray[Any]]

    def __str__(self) -> str:
        return f"{self.name}, batch {self.batch}"

    def command(self) -> list[Path]:
        """The program of gpu_start.c, and the file of each tensor."""
        return [self.folder / "start", *sorted(self.folder.glob("*.bin"))]

    def build(self, clock: Clock, share: float, onnxcc: list[str]) -> None:
        folder = self.folder
        clock.run(share, *onnxcc, folder / "model.onnx", "--target=cuda", "--weights=file", "-o", folder / "model.c")
        clock.run(share, "cc", "-O1", "-fPIC", "-I", folder, "-c", folder / "model.c", "-o", folder / "model.o")
        clock.run(share, "cc", "-shared", folder / "model.o", "-o", folder / "model.so", "-ldl")
        buffers = ",".join(f"buffers[{place}]" for place in range(len(self.command()) - 1))
        sources = Path(__file__).with_name("gpu_start.c"), folder / "model.o"
        clock.run(share, "cc", "-O1", f"-DBUFFERS={buffers}", "-I", folder, *sources, "-o", folder / "start", "-ldl")

    def written(self) -> list[NDArray[Any]]:
        files = self.command()[-len(self.expected) :]
        return [
            np.fromfile(file, like.dtype).reshape(like.shape) for file, like in zip(files, self.expected, strict=True)
        ]

    def error(self, answers: list[NDArray[Any]]) -> float:
        """The worst error, as a share of what `onnxcc verify` allows. A NaN stays one."""
        pairs = zip(answers, self.expected, strict=True)
        return float(
            np.max([np.abs(ours - right).max() / (1e-4 * np.abs(right).max() + 1e-6) for ours, right in pairs])
        )


def export_subject(name: str, network: networks.Network, batch: int, parent: Path) -> Subject:
    """The expected answers come from the CPU: ONNX Runtime's where it is present, and otherwise PyTorch's."""
    folder = parent / f"{name}_{batch}"
    folder.mkdir()
    inputs = {key: draw(name, example, batch) for key, example in network.inputs.items()}
    export.export(networks.Network(network.module, inputs, network.outputs), folder / "model.onnx", dynamo=False)
    feeds = {key: value.numpy() for key, value in inputs.items()}
    if "onnxruntime" in ABSENT:
        with torch.no_grad():
            expected = [each.numpy() for each in as_list(network.module(*inputs.values()))]
    else:
        import onnxruntime

        expected = onnxruntime.InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"]).run(
            None, feeds
        )
    for place, array in enumerate([*feeds.values(), *(np.full_like(each, np.nan) for each in expected)]):
        array.tofile(folder / f"{place}.bin")
    return Subject(name, batch, folder, network.module, inputs, expected)
