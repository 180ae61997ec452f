"""Makes a model of one operator."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper, parser

Shape = tuple[int, ...]
Attributes = dict[str, Any]
Models = Iterator[onnx.ModelProto]

# An input's name gives the range of its values, or of each of its columns. For texts it is that of the count of words.
KINDS: dict[str, tuple[Any, Any]] = {
    "positive": (1, 3),
    "index": (0, 3),
    "whole": (1, 99),
    "share": (0, 1),
    "slight": (-0.2, 0.2),
    "one": (1, 1),
    "small": (29, 29),
    "large": (783, 783),
    "text": (3, 12),
    "corners": ((0, 0, 5, 5), (4, 4, 9, 9)),
    "region": ((0, 0, 0, 5, 5), (0, 4, 4, 9, 9)),
    "centred": ((0, 0, 0.05, 0.05), (1, 1, 0.3, 0.3)),
}
RANGES = {f"{kind}{place}": limits for kind, limits in KINDS.items() for place in range(8)}


@dataclass(frozen=True)
class Fed:
    shape: Shape
    element: int = TensorProto.FLOAT
    kind: str = "x"


def model(
    name: str, *arguments: Any, results: int = 1, version: int = 23, steps: str = "", **attributes: Any
) -> onnx.ModelProto:
    """The name starts with the operator's. Arguments other than `Fed` are constants, and None is absent.

    `steps` are nodes in ONNX's text form, for an operator that cannot stand alone.
    """
    names = ["" if each is None else f"{getattr(each, 'kind', 'c')}{i}" for i, each in enumerate(arguments)]
    named = [(name, each) for name, each in zip(names, arguments, strict=True) if name]
    outputs = [f"y{i}" for i in range(results)]
    node = helper.make_node(name.partition("_")[0], names, outputs, **attributes)
    graph = helper.make_graph(
        parser.parse_graph(f"steps () => () {{ {steps} }}").node if steps else [node],
        name,
        [
            helper.make_tensor_value_info(name, each.element, each.shape)
            for name, each in named
            if isinstance(each, Fed)
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(each), name) for name, each in named if not isinstance(each, Fed)],
    )
    opsets = [helper.make_opsetid(*pair) for pair in ({"": 23} | {node.domain: version}).items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


microsoft = partial(model, domain="com.microsoft", version=1)


def weights(*shape: int) -> Any:
    return np.random.default_rng(shape).uniform(-0.3, 0.3, shape).astype(np.float32)


def codes(*shape: int, dtype: type = np.int8) -> Any:
    """Within 7 bits, so that ONNX Runtime's sums of products saturate on no processor."""
    return (weights(*shape) * 200 + 60 * (dtype == np.uint8)).astype(dtype)
