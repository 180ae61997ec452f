"""Grows a graph node by node. ONNX Runtime evaluates each node at once, which gives its shape and shows whether it is
well enough conditioned to compare."""

from dataclasses import dataclass

import numpy as np

from tests.support import make_model, node, open_session

OPSET = 23
MOST_ELEMENTS = 300_000
# Their results are the same bits in any correct implementation, if their inputs are.
EXACT = (
    "Abs Neg Relu Clip Min Max Add Sub Mul Where Cast Floor Ceil Round Sign Less Greater Equal And Or Xor Not Mod "
    "Reshape Transpose Flatten Squeeze Unsqueeze Expand Tile Slice Split Concat Pad Gather GatherElements GatherND "
    "ScatterND DepthToSpace SpaceToDepth Trilu MaxPool ReduceMax ReduceMin Shape Identity TopK Compress"
)


def model_of(nodes, inputs, outputs, constants):
    model = make_model(nodes, inputs, outputs, constants, OPSET)
    model.opset_import.add(domain="com.microsoft", version=1)
    model.opset_import.add(domain="ai.onnx.ml", version=3)
    return model


class Unsuitable(Exception):
    """The step cannot be taken on this value. Another is tried."""


def need(condition):
    if not condition:
        raise Unsuitable


@dataclass
class Value:
    name: str
    arrays: list  # one for each feed
    is_exact: bool = True
    is_constant: bool = False

    @property
    def shape(self):
        """The least extents among the feeds."""
        return [min(extents) for extents in zip(*(array.shape for array in self.arrays), strict=True)]

    @property
    def rank(self):
        return self.arrays[0].ndim

    def is_fixed(self, *axes):
        return all(len({array.shape[axis] for array in self.arrays}) == 1 for axis in axes)


class Builder:
    def __init__(self, seed, feed_count=1, prefix=""):
        self.random = np.random.default_rng(seed)
        self.feed_count, self.prefix = feed_count, prefix
        self.nodes, self.constants, self.inputs, self.values = [], {}, {}, []
        self.name_count = 0

    def name(self):
        self.name_count += 1
        return f"{self.prefix}t{self.name_count}"

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def below(self, limit):
        return int(self.random.integers(limit))

    def input(self, *shapes):
        """`shapes` has one for each feed. Axes whose extents differ are open."""
        value = Value(self.name(), [self.random.standard_normal(shape).astype(np.float32) for shape in shapes])
        names = [f"{self.prefix}size{'_'.join(map(str, extents))}" for extents in zip(*shapes, strict=True)]
        declared = [int(extent) if value.is_fixed(axis) else names[axis] for axis, extent in enumerate(shapes[0])]
        self.inputs[value.name] = declared
        self.values.append(value)
        return value

    def partly_open_input(self, *shape):
        return self.input(shape, [extent + (self.pick(1, 6) if self.below(6) == 0 else 0) for extent in shape])

    def constant(self, content, dtype=None):
        array = np.asarray(content, dtype or (np.float32 if isinstance(content, float) else None))
        value = Value(self.name(), [array] * self.feed_count, is_constant=True)
        self.constants[value.name] = array
        return value

    def weights(self, *shape, scale=1.0, offset=0.0):
        need(np.prod(shape) <= MOST_ELEMENTS)
        return self.constant(offset + scale * self.random.standard_normal(shape), np.float32)

    def apply(self, operator, *arguments, outputs=1, **attributes):
        """Plain lists and numbers among the arguments become constants, and None is an absent input."""
        given = [each if each is None or isinstance(each, Value) else self.constant(each) for each in arguments]
        names = [self.name() for _ in range(outputs)]
        step = node(operator, [each.name if each else "" for each in given], names, **attributes)
        results = self.add([step], [each for each in given if each], names, operator in EXACT.split())
        return results[0] if outputs == 1 else results

    def add(self, nodes, sources, names, is_exact=False):
        fed = {each.name: each for each in sources if not each.is_constant}
        declared = {name: (each.arrays[0].dtype, [None] * each.rank) for name, each in fed.items()}
        constants = {each.name: each.arrays[0] for each in sources if each.is_constant}
        try:
            session = open_session(model_of(nodes, declared, names, constants))
            runs = [
                session.run(None, {name: each.arrays[i] for name, each in fed.items()}) for i in range(self.feed_count)
            ]
        except Exception as error:
            raise Unsuitable from error
        is_exact = is_exact and all(each.is_exact for each in sources)
        results = [
            Value(name, list(arrays), is_exact) for name, arrays in zip(names, zip(*runs, strict=True), strict=True)
        ]
        for array in (array for result in results for array in result.arrays):
            need(0 < array.size <= MOST_ELEMENTS and array.ndim <= 6)
            # After large values or a cancellation, two right answers would differ by more than the tolerance.
            need(array.dtype.kind != "f" or (0 if is_exact else 0.02) <= np.abs(array).max() <= 60)
        self.nodes += nodes
        return results

    def attempt(self, step, value):
        """The step's result, or None with nothing changed."""
        saved = list(self.nodes), dict(self.constants), dict(self.inputs), list(self.values)
        try:
            return step(self, value)
        except Unsuitable:
            self.nodes, self.constants, self.inputs, self.values = saved
            return None

    def feeds(self):
        return [
            {value.name: value.arrays[i] for value in self.values if value.name in self.inputs}
            for i in range(self.feed_count)
        ]

    def model(self, *outputs):
        return model_of(self.nodes, self.inputs, [output.name for output in outputs], self.constants)
