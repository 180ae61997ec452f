"""Models of any size, in several shapes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Network:
    def __init__(self, *shape: int | str) -> None:
        self.shape = shape
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.draw = np.random.default_rng(0)

    def weight(self, *shape: int, scale: float = 1, middle: float = 0) -> str:
        values = (self.draw.random(shape, np.float32) * 2 - 1) * np.float32(scale) + np.float32(middle)
        self.weights.append(numpy_helper.from_array(values, f"w{len(self.weights)}"))
        return str(self.weights[-1].name)

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [f"t{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def model(self) -> onnx.ModelProto:
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, self.shape)
        y = helper.make_tensor_value_info(self.nodes[-1].output[0], onnx.TensorProto.FLOAT, None)
        opsets = helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)
        graph = helper.make_graph(self.nodes, "growing", [x], [y], self.weights)
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def layers(nodes: int, rows: int | str = 1) -> onnx.ModelProto:
    """Residual dense layers, one after the other."""
    net, x = Network(rows, 16), "x"
    for _ in range(nodes // 4):
        sums = net.apply("Add", net.apply("MatMul", x, net.weight(16, 16, scale=0.01)), net.weight(16, scale=0.01))
        x = net.apply("Add", x, net.apply("Relu", sums))
    return net.model()


def elementwise(nodes: int) -> onnx.ModelProto:
    net, x = Network(1, 64), "x"
    for _ in range(nodes // 3):
        x = net.apply("Abs", net.apply("Add", net.apply("Mul", x, net.weight(64)), net.weight(64)))
    return net.model()


def fan(nodes: int, joiner: str, rows: int | str = 1) -> onnx.ModelProto:
    """Many branches from one tensor into one node."""
    net = Network(rows, 16)
    branches = [net.apply("Relu", net.apply("MatMul", "x", net.weight(16, 16))) for _ in range(nodes // 2)]
    net.apply(joiner, *branches, **{"axis": 1} if joiner == "Concat" else {})
    return net.model()


def dense(widths: Sequence[int]) -> onnx.ModelProto:
    """Each weight is scaled and transposed on its way into the file."""
    net, x = Network(1, widths[0]), "x"
    for width in widths:
        scaled = net.apply("Mul", net.weight(width, width, scale=width**-0.5), net.weight(width))
        x = net.apply("Relu", net.apply("Gemm", x, scaled, transB=1))
    return net.model()


def convolutions(megabytes: int) -> onnx.ModelProto:
    """The megabytes are those of the file. Winograd's transforms write several times as many."""
    net, x = Network(1, 160, 28, 28), "x"
    for _ in range(megabytes):
        x = net.apply("Conv", x, net.weight(160, 160, 3, 3, scale=0.03), pads=[1] * 4)
        x = net.apply("Relu", net.apply("BatchNormalization", x, *(net.weight(160, middle=2) for _ in range(4))))
    return net.model()


def forest(trees: int) -> onnx.ModelProto:
    """Full trees of 32 leaves."""
    net, size = Network("rows", 50), 63
    tree, number = np.divmod(np.arange(trees * size), size)
    is_leaf = number >= size // 2
    columns = {
        "nodes_treeids": tree,
        "nodes_nodeids": number,
        "nodes_featureids": net.draw.integers(50, size=tree.size),
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_values": net.draw.random(tree.size),
        "nodes_truenodeids": np.where(is_leaf, 0, 2 * number + 1),
        "nodes_falsenodeids": np.where(is_leaf, 0, 2 * number + 2),
        "target_treeids": tree[is_leaf],
        "target_nodeids": number[is_leaf],
        "target_ids": 0 * number[is_leaf],
        "target_weights": net.draw.random(is_leaf.sum()),
    }
    lists = {name: column.tolist() for name, column in columns.items()}
    net.apply("TreeEnsembleRegressor", "x", domain="ai.onnx.ml", n_targets=1, **lists)
    return net.model()


# Each maker, with the largest size that is measured and its unit.
SHAPES: dict[str, tuple[Callable[[int], onnx.ModelProto], int, str]] = {
    "layers": (layers, 100_000, "nodes"),
    "open_layers": (lambda nodes: layers(nodes, "rows"), 100_000, "nodes"),
    "elementwise": (elementwise, 100_000, "nodes"),
    "concat": (lambda nodes: fan(nodes, "Concat"), 100_000, "nodes"),
    "sum": (lambda nodes: fan(nodes, "Sum"), 100_000, "nodes"),
    "one_weight": (lambda megabytes: dense([round(500 * megabytes**0.5)]), 1000, "MB"),
    "many_weights": (lambda megabytes: dense([250] * 4 * megabytes), 1000, "MB"),
    "convolutions": (convolutions, 200, "MB"),
    "trees": (forest, 100_000, "trees"),
}
