"""Export networks: NAME_dynamo.onnx with PyTorch's dynamo exporter, NAME[_script].onnx with TorchScript."""

import argparse
from pathlib import Path

import torch

from models import networks, unseen

BUILDERS = networks.BUILDERS | unseen.BUILDERS


def export(network: networks.Network, path: Path, dynamo: bool) -> None:
    names = list(network.inputs)
    torch.onnx.export(
        network.module.eval(),
        tuple(network.inputs.values()),
        path,
        input_names=names,
        output_names=network.outputs,
        dynamo=dynamo,
        dynamic_shapes=[network.open_axes for _ in names] if dynamo else None,
        dynamic_axes=None if dynamo else dict.fromkeys(names + network.outputs, network.open_axes),
        verbose=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help=f"NAME is one of {', '.join(BUILDERS)}")
    for path in parser.parse_args().paths:
        name = path.stem.removesuffix("_script").removesuffix("_dynamo")
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(0)
        export(BUILDERS[name](), path, dynamo=path.stem.endswith("_dynamo"))


if __name__ == "__main__":
    main()
