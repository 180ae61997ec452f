"""Quantize an exported network with ONNX Runtime's quantizer, in the form that the result's name stands for."""

import argparse
import logging
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import onnx

from models.inputs import draw_inputs

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic, quantize_static

CALIBRATION_INPUTS = 4


def static(model: onnx.ModelProto, path: Path, **options: object) -> None:
    feeds = (draw_inputs(model.graph, {}, {}, seed) for seed in range(1, 1 + CALIBRATION_INPUTS))
    quantize_static(model, path, SimpleNamespace(get_next=partial(next, feeds, None)), **options)


# Unsigned activations with signed weights are what x86 multiplies, so both peers take this form as it stands.
per_channel = partial(static, per_channel=True, activation_type=QuantType.QUInt8)

QUANTIZERS: dict[str, Callable[[onnx.ModelProto, Path], None]] = {
    "mobilenet_v2_int8": per_channel,
    "resnet50_int8": per_channel,
    "minilm_int8": quantize_dynamic,
    "qoperator_int8": partial(static, quant_format=QuantFormat.QOperator, activation_type=QuantType.QUInt8),
    "per_tensor_int8": static,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("result", type=Path, help=f"NAME.onnx, where NAME is one of {', '.join(QUANTIZERS)}")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    model = onnx.load(arguments.source)
    # The quantizer transposes some weights, and then trips over their declared shapes.
    del model.graph.value_info[:]
    QUANTIZERS[arguments.result.stem](model, arguments.result)


if __name__ == "__main__":
    main()
