"""Steps that combine, move, index and loop over tensors. Each takes the builder and a float value, and returns one."""

import numpy as np

from tests.fuzz.builder import need
from tests.support import make_graph, node


def partner(b, x):
    """Something that broadcasts against x: an earlier value, a new input or a constant."""
    kind = b.below(3)
    if kind == 0:
        return b.pick(
            x, *(value for value in b.values if [a.shape for a in value.arrays] == [a.shape for a in x.arrays])
        )
    kept = [b.below(3) and (kind == 1 or x.is_fixed(axis)) for axis in range(x.rank)]
    start = b.below(x.rank + 1)
    shapes = [[extent if keep else 1 for extent, keep in zip(a.shape, kept, strict=True)][start:] for a in x.arrays]
    return b.input(*shapes) if kind == 1 else b.weights(*shapes[0])


def some_axes(b, x):
    need(x.rank)
    return [int(axis) - b.pick(0, x.rank) for axis in b.random.permutation(x.rank)[: 1 + b.below(x.rank)]]


def arithmetic(b, x):
    kind, other = b.pick("Add", "Sub", "Mul", "Min", "Max", "Div", "Pow", "Sqrt", "Log", "Sin", "Neg"), partner(b, x)
    if kind in ("Neg", "Sin"):
        return b.apply(kind, x)
    if kind in ("Add", "Sub", "Mul", "Min", "Max"):
        return b.apply(kind, *b.pick((x, other), (other, x)))
    positive = b.apply("Add", b.apply("Abs", x), 0.5)
    return b.apply(kind, *{"Div": (other, positive), "Pow": (positive, b.pick(2.0, -0.5, 1.5))}.get(kind, [positive]))


def logic(b, x):
    other = partner(b, x)
    need(x.is_exact and other.is_exact)
    mask = b.apply(b.pick("Less", "Greater", "Equal"), x, other)
    if b.below(2):
        mask = b.apply(b.pick("And", "Or", "Xor"), mask, b.apply("Not", b.apply("Less", x, 0.3)))
    return b.apply("Where", mask, partner(b, x), x) if b.below(3) else b.apply("Cast", mask, to=1)


def integers(b, x):
    need(x.is_exact)
    code, dtype = b.pick((3, np.int8), (6, np.int32), (7, np.int64), (10, None), (11, None), (1, None))
    x = b.apply(b.pick("Floor", "Round", "Identity"), b.apply("Mul", b.apply("Clip", x, -3.0, 3.0), 4.0))
    x = b.apply("Cast", x, to=code)
    if dtype:
        x = b.apply(b.pick("Add", "Mul", "Div", "Mod", "Max"), x, dtype(b.pick(-3, 2, 5)))
    return b.apply("Cast", x, to=1)


def reduction(b, x):
    axes = some_axes(b, x)
    kind = b.pick(
        "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2", "ReduceLogSumExp", "ArgMax", "CumSum"
    )
    if kind == "ArgMax":
        need(x.is_exact)
        return b.apply("Cast", b.apply(kind, x, axis=axes[0], select_last_index=b.below(2)), to=1)
    if kind == "CumSum":
        return b.apply(kind, x, axes[0], exclusive=b.below(2), reverse=b.below(2))
    # A sum of values of both signs may cancel to far less than its rounding errors.
    return b.apply(kind, b.apply("Abs", x) if kind in ("ReduceSum", "ReduceMean") else x, axes, keepdims=b.below(2))


def reshaping(b, x):
    need(x.rank)
    kind, axis = (
        b.pick("Transpose", "Transpose", "Flatten", "Unsqueeze", "split", "computed", "Tile", "Expand"),
        b.below(x.rank),
    )
    if kind == "Transpose":
        return b.apply(kind, x, perm=b.random.permutation(x.rank).tolist())
    if kind == "Flatten":
        return b.apply(kind, x, axis=axis)
    if kind == "split":
        need(x.is_fixed(*range(axis, x.rank)))
        return b.apply("Reshape", x, [0] * axis + [b.pick(2, 3, 4), -1] + x.shape[axis + 1 :])
    if kind == "computed":
        kept = b.apply("Gather", b.apply("Shape", x), b.random.permutation(x.rank)[: axis + 1])
        return b.apply("Reshape", x, b.apply("Concat", *b.pick((kept, [-1]), ([-1], kept)), axis=0))
    if kind == "Tile":
        return b.apply(kind, x, [b.pick(1, 1, 2) for _ in x.shape])
    x = b.apply("Unsqueeze", x, [axis])
    return b.apply("Expand", x, [3 if i == axis else 1 for i in range(x.rank)]) if kind == "Expand" else x


def slicing(b, x):
    axes = some_axes(b, x)
    kind = b.pick("Slice", "Slice", "Split", "Concat", "Pad", "Pad", "Trilu")
    if kind == "Slice":
        forwards = [(b.pick(0, 1, -3), b.pick(-1, 5, 2**63 - 1), b.pick(1, 1, 2, 3)) for _ in axes]
        starts, ends, steps = zip(*(b.pick(each, each, (-1, -(2**63), -each[2])) for each in forwards), strict=True)
        return b.apply(kind, x, starts, ends, axes, steps)
    if kind == "Split":
        need(x.shape[axes[0]] > 1)
        return b.pick(*b.apply(kind, x, outputs=2, axis=axes[0], num_outputs=2))
    if kind == "Concat":
        pieces = [x, b.apply("Tanh", x), b.apply("Neg", x)]
        return b.apply(kind, *(b.pick(*pieces) for _ in range(2 + b.below(2))), axis=axes[0])
    if kind == "Trilu":
        return b.apply(kind, x, b.pick(-1, 0, 2), upper=b.below(2))
    pads = [b.below(min(3, x.shape[axis])) for axis in axes * 2]
    return b.apply(
        kind, x, pads, b.pick(0.0, 1.5), axes, mode=b.pick("constant", "constant", "reflect", "edge", "wrap")
    )


def indexing(b, x):
    axis = some_axes(b, x)[0]
    kind, extent = b.pick("Gather", "Gather", "GatherElements", "GatherND", "ScatterElements"), x.shape[axis]
    if kind == "Gather":
        return b.apply(kind, x, b.random.integers(-extent, extent, b.pick((), (3,), (2, 9))), axis=axis)
    if kind == "GatherND":
        return b.apply(kind, x, np.stack([b.random.integers(0, size, 5) for size in x.shape[: axis % x.rank + 1]], 1))
    indices = b.random.integers(-extent, extent, [1 + b.below(size) for size in x.shape])
    if kind == "GatherElements":
        return b.apply(kind, x, indices, axis=axis)
    return b.apply(kind, x, indices, b.weights(*indices.shape), axis=axis, reduction=b.pick("add", "max"))


def updating(b, x):
    """What PyTorch writes for an assignment to a slice."""
    need(x.rank and x.is_fixed(*range(x.rank)))
    for _ in range(1 + b.below(2)):
        ranges = [np.arange(start := b.pick(0, b.below(size)), b.pick(size, start + 1)) for size in x.shape]
        indices = np.stack(np.meshgrid(*ranges[: 1 + b.below(x.rank)], indexing="ij"), -1)
        x = b.apply("ScatterND", x, indices, b.input(*[[*indices.shape[:-1], *x.shape[indices.shape[-1] :]]] * 2))
    return x


def selection(b, x):
    """Sorting, and sizes that the data decides."""
    need(x.is_exact and x.rank)
    kind, axis = b.pick("TopK", "Compress", "NonZero", "Unique"), b.below(x.rank)
    if kind == "TopK":
        return b.apply(kind, x, [1 + b.below(x.shape[axis])], outputs=2, axis=axis, largest=b.below(2))[0]
    if kind == "Unique":
        return b.apply(kind, b.apply("Round", b.apply("Abs", x)), sorted=b.below(2))
    if kind == "NonZero":
        return b.apply("GatherND", x, b.apply("Transpose", b.apply(kind, b.apply("Less", x, 0.2))))
    others = [other for other in range(x.rank) if other != axis]
    largest = b.apply("ReduceMax", x, np.array(others, np.int64), keepdims=0, noop_with_empty_axes=1)
    return b.apply(kind, x, b.apply("Greater", largest, float(np.median(largest.arrays[0]))), axis=axis)


def control(b, x):
    need(x.rank)
    kind, result = b.pick("If", "Loop", "Scan"), b.name()
    one, two, three, four, five = (b.name() for _ in range(5))
    like = [None] * x.rank
    if kind == "If":
        need(x.is_exact)
        condition = b.apply("Less", b.apply("ReduceMax", x, keepdims=0), float(x.arrays[0].max()) + b.pick(-0.01, 0.01))
        first = make_graph([node("Tanh", [x.name], [one])], {}, {one: like})
        second = make_graph(
            [b.pick(node("Neg", [x.name], [two]), node("Concat", [x.name] * 2, [two], axis=0))], {}, {two: like}
        )
        return b.add(
            [node(kind, [condition.name], [result], then_branch=first, else_branch=second)], [condition, x], [result]
        )[0]
    collected = b.name()
    if kind == "Loop":
        count, start, counter, going = b.constant(1 + b.below(3)), b.constant(True), b.name(), b.name()
        nodes = [node("Tanh", [one], [two]), node("Add", [two, x.name], [three]), node("Identity", [going], [four])]
        inputs = {counter: (np.int64, []), going: (np.bool_, []), one: like}
        body = make_graph(nodes, inputs, {four: (np.bool_, []), three: like, two: like})
        sources = [count, start, x]
        step = node(kind, [each.name for each in sources], [result, collected], body=body)
    else:
        nodes = [node("Add", [one, two], [three]), node("Sin", [three], [four]), node("Neg", [three], [five])]
        body = make_graph(nodes, {one: like[1:], two: like[1:]}, {four: like[1:], five: like[1:]})
        sources = [b.apply("Gather", x, 0), x]
        names = [each.name for each in sources]
        step = node(kind, names, [result, collected], body=body, num_scan_inputs=1, scan_input_directions=[b.below(2)])
    return b.pick(*b.add([step], sources, [result, collected]))


def sequence(b, x):
    axis = some_axes(b, x)[0]
    pieces, longer, result = b.name(), b.name(), b.name()
    position = b.constant(b.pick(0, -1))
    nodes = [
        node("SplitToSequence", [x.name], [pieces], axis=axis),
        node("SequenceInsert", [pieces, x.name, position.name], [longer]),
        node("ConcatFromSequence", [longer], [result], axis=axis),
    ]
    return b.add(nodes, [x, position], [result], is_exact=True)[0]


def text(b, x):
    need(x.is_exact and x.arrays[0].size < 2000)
    words = np.array(["", "ab", "Straße", "ba a"], object)
    chosen = b.apply("Gather", words, b.apply("Cast", b.apply("Clip", x, -3.0, 3.0), to=7))
    joined = b.apply("StringConcat", chosen, np.array(b.pick(*words), object))
    return b.apply("Where", b.apply("RegexFullMatch", joined, pattern=b.pick("(ab)+", ".*ß.{1,3}", "[ab ]*")), x, 1.0)


def microsoft(b, x):
    need(x.rank == 3 and x.is_fixed(-1))
    kind, width = b.pick("BiasGelu", "FastGelu", "QuickGelu", "FusedMatMul"), x.shape[-1]
    others = {"QuickGelu": [], "FusedMatMul": [b.weights(width, 9, scale=width**-0.5)]}.get(kind, [b.weights(width)])
    return b.apply(kind, x, *others, domain="com.microsoft")
