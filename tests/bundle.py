"""Tests many nodes with one build."""

import numpy as np
from onnx.reference import ReferenceEvaluator

from tests.support import assert_agrees, make_model, node


class Bundle:
    """Many nodes in one model, since building the C takes longer than anything else."""

    def __init__(self, opset=17):
        self.opset, self.nodes, self.constants, self.outputs = opset, [], {}, []

    def name_of(self, operand):
        if isinstance(operand, str):
            return operand
        name = f"constant_{len(self.constants)}"
        self.constants[name] = np.asarray(operand)
        return name

    def add(self, operator, *operands, results=1, **attributes):
        """An operand is a tensor's name or a constant. Each result is an output; the first one's name is returned."""
        names = [f"{operator}_{len(self.nodes)}_{i}" for i in range(results)]
        self.nodes.append(node(operator, [self.name_of(operand) for operand in operands], names, **attributes))
        self.outputs += names
        return names[0]

    def model(self, inputs):
        return make_model(self.nodes, inputs, self.outputs, self.constants, self.opset)

    def check(self, *feeds_list, shapes=None, options=(), **keywords):
        """`shapes` declares the inputs whose shapes are open."""
        assert_agrees(self.model(feeds_list[0] | (shapes or {})), feeds_list, *options, **keywords)

    def check_with_evaluator(self, *feeds_list, **keywords):
        """For what ONNX Runtime lacks, ONNX's reference evaluator answers."""
        evaluator = ReferenceEvaluator(self.model(feeds_list[0]))
        self.check(*feeds_list, expected_list=[evaluator.run(None, feeds) for feeds in feeds_list], **keywords)
