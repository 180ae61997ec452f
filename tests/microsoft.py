"""Builds one model out of many com.microsoft nodes, since each model costs a run of the C compiler."""

import numpy as np
from onnx import helper

from tests.support import QUICK, assert_agrees, make_model, node, run_reference

DOMAIN = "com.microsoft"


def integers(dtype, *shape, seed=0):
    """Values from the whole range of the type."""
    limits = np.iinfo(dtype)
    return np.random.default_rng([seed, *shape]).integers(limits.min, limits.max + 1, shape).astype(dtype)


class Nodes:
    """Nodes side by side, whose results are all outputs. `inputs` is as in `make_graph`."""

    def __init__(self, opset=21, **inputs):
        self.opset, self.inputs = opset, inputs
        self.nodes, self.outputs, self.constants = [], [], {}

    def name(self, argument):
        if argument is None or isinstance(argument, str):
            return argument or ""
        name = f"constant{len(self.constants)}"
        self.constants[name] = np.float32(argument) if isinstance(argument, float) else argument
        return name

    def add(self, operator, *arguments, results=(0,), domain=DOMAIN, **attributes):
        """An argument is a name, a constant, or None. `results` are the positions of the outputs to compare."""
        outputs = [f"{operator}{len(self.nodes)}_{i}" if i in results else "" for i in range(max(results) + 1)]
        self.nodes.append(node(operator, [self.name(each) for each in arguments], outputs, domain=domain, **attributes))
        self.outputs += filter(None, outputs)
        return outputs[0]

    def model(self):
        model = make_model(self.nodes, self.inputs, self.outputs, self.constants, self.opset)
        model.opset_import.append(helper.make_opsetid(DOMAIN, 1))
        return model

    def check(self, feeds_list, *options, like=None, **keywords):
        """`like` holds equivalent nodes, for the forms that ONNX Runtime does not run on a CPU."""
        if like:
            keywords["expected_list"] = [run_reference(like.model(), feeds) for feeds in feeds_list]
        return assert_agrees(self.model(), feeds_list, *(options or QUICK), **keywords)
