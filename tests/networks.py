"""Seeded random networks, made to reach the passes and schedules with sizes that nobody tuned for."""

import numpy as np

from tests.support import make_model, node

CHANNELS = (1, 2, 3, 5, 8, 12, 16, 17, 24, 32, 40, 67, 96)


class Network:
    """Adds layers to one running tensor, whose shape it follows for the smallest input."""

    def __init__(self, seed, shape):
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants = [], {}
        self.value, self.shape = "x", list(shape)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def constant(self, value):
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(value)
        return name

    def weights(self, *shape, scale=1.0, offset=0.0):
        return self.constant((offset + scale * self.random.standard_normal(shape)).astype(np.float32))

    def apply(self, operator, *others, **attributes):
        name = f"t{len(self.nodes)}"
        self.nodes.append(node(operator, [self.value, *others], [name], **attributes))
        self.value = name
        return name

    def model(self, declared, others=()):
        return make_model(self.nodes, {"x": declared}, [self.value, *others], self.constants, opset=20)

    def activate(self):
        kind = self.pick("Relu", "Clip", "Sigmoid", "Tanh", "LeakyRelu", "HardSwish", "Gelu", "swish", None)
        if kind == "swish":
            before = self.value
            self.apply("Sigmoid")
            self.apply("Mul", before)
        elif kind == "Clip":
            self.apply(kind, self.constant(np.float32(0)), self.constant(np.float32(6)))
        elif kind:
            self.apply(kind)

    def slide(self, kernel, strides, pads, dilations):
        rank = len(kernel)
        for i in range(rank):
            span = (kernel[i] - 1) * dilations[i] + 1
            self.shape[2 + i] = (self.shape[2 + i] + pads[i] + pads[rank + i] - span) // strides[i] + 1

    def random_window(self):
        kernel = [min(self.pick(1, 2, 3, 3, 5), extent) for extent in self.shape[2:]]
        pads = [self.pick(0, size // 2, size // 2) for size in kernel * 2]
        return kernel, [self.pick(1, 1, 2) for _ in kernel], pads

    def convolve(self, channels, kernel, strides=None, pads=None, group=1, dilations=None):
        ones = [1] * len(kernel)
        strides, dilations, pads = strides or ones, dilations or ones, pads or [size // 2 for size in kernel * 2]
        depth = self.shape[1] // group
        filters = self.weights(channels, depth, *kernel, scale=(depth * np.prod(kernel)) ** -0.5)
        self.apply(
            "Conv", filters, self.weights(channels), strides=strides, pads=pads, group=group, dilations=dilations
        )
        self.shape[1] = channels
        self.slide(kernel, strides, pads, dilations)

    def normalise_batch(self):
        count = self.shape[1]
        statistics = [self.weights(count), self.weights(count, scale=0.1, offset=1)]
        self.apply("BatchNormalization", self.weights(count), self.weights(count), *statistics)

    def convolution_layer(self):
        kernel, strides, pads = self.random_window()
        inputs = self.shape[1]
        group = self.pick(1, 1, 1, inputs, 2 if inputs % 2 == 0 else 1)
        channels = inputs if group == inputs > 1 else group * self.pick(*CHANNELS)
        dilations = [self.pick(1, 1, 2) if extent > 9 else 1 for extent in self.shape[2:]]
        self.convolve(channels, kernel, strides, pads, group, dilations)
        if self.pick(True, False):
            self.normalise_batch()
        self.activate()

    def pooling_layer(self):
        kernel, strides, pads = self.random_window()
        self.apply(self.pick("MaxPool", "AveragePool"), kernel_shape=kernel, strides=strides, pads=pads)
        self.slide(kernel, strides, pads, [1] * len(kernel))

    def inverted_residual(self, size=None, stride=None):
        size, stride = size or self.pick(3, 5), stride or self.pick(1, 2)
        start, channels, rank = self.value, self.shape[1], len(self.shape) - 2
        self.convolve(6 * channels, [1] * rank)
        self.activate()
        self.convolve(6 * channels, [size] * rank, [stride] * rank, group=6 * channels)
        self.normalise_batch()
        self.activate()
        self.convolve(channels, [1] * rank)
        if stride == 1:
            self.apply("Add", start)

    def branches(self):
        start, channels = self.value, self.shape[1]
        self.convolve(self.pick(*CHANNELS), [self.pick(1, 3)] * (len(self.shape) - 2))
        self.apply("Concat", start, axis=1)
        self.shape[1] += channels

    def excitation(self):
        start, shape = self.value, list(self.shape)
        self.apply("GlobalAveragePool")
        self.convolve(shape[1], [1] * (len(shape) - 2))
        self.apply("Sigmoid")
        self.apply("Mul", start)
        self.shape = shape

    def dense(self, width):
        self.apply("MatMul", self.weights(self.shape[-1], width, scale=self.shape[-1] ** -0.5))
        self.shape[-1] = width
        return self.apply("Add", self.weights(width))

    def dense_layer(self):
        self.dense(self.pick(*CHANNELS, 130, 300))
        self.activate()

    def layer_norm(self):
        if self.shape[-1] > 4:
            self.apply("LayerNormalization", self.weights(self.shape[-1]), self.weights(self.shape[-1]))

    def softmax(self):
        self.apply(self.pick("Softmax", "LogSoftmax"), axis=self.pick(1, -1))

    def attention(self):
        heads, size, start, width = self.pick(1, 2, 3), self.pick(4, 16, 20), self.value, self.shape[-1]
        parts = []
        for order in [0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]:
            self.value, self.shape[-1] = start, width
            self.dense(heads * size)
            self.apply("Reshape", self.constant([0, 0, heads, size]))
            parts.append(self.apply("Transpose", perm=order))
        self.value = parts[0]
        self.apply("MatMul", parts[1])
        self.apply("Div", self.constant(np.float32(size)))
        self.apply("Softmax")
        self.apply("MatMul", parts[2])
        self.apply("Transpose", perm=[0, 2, 1, 3])
        self.apply("Reshape", self.constant([0, 0, heads * size]))


def random_network(seed):
    """A model, and feeds for it: one where its shape is fixed, and several where dimensions are open."""
    random = np.random.default_rng([seed, 1])
    is_image = seed % 3 != 0
    if is_image:
        space = random.integers(3, 45, 2 if seed % 7 else 1)
        shape = [random.integers(1, 4), random.choice(CHANNELS[:8]), *space]
    else:
        shape = [random.integers(1, 4), random.integers(1, 90), random.choice(CHANNELS)]
    network = Network(seed, [int(extent) for extent in shape])
    declared = list(network.shape)
    kinds = (
        ["convolution_layer"] * 3 + ["pooling_layer", "inverted_residual", "branches", "excitation"]
        if is_image
        else ["dense_layer", "dense_layer", "layer_norm", "attention", "softmax"]
    )
    network.convolution_layer() if is_image else network.dense_layer()
    early = network.value
    for _ in range(3):
        getattr(network, network.pick(*kinds))()
    may_open = [0, *range(2, len(shape))] if is_image else [0, 1]
    opened = [axis for axis in may_open if random.random() < 0.3]
    if is_image and opened in ([], [0]) and network.pick(True, False):
        network.apply("Flatten")
        network.shape = [network.shape[0], int(np.prod(network.shape[1:]))]
        network.dense(network.pick(1, 2, 10, 33))
    feeds = []
    for growth in (0, 1, 19) if opened else (0,):
        grown = [
            extent + (min(growth, 6) if axis == 0 else growth) * (axis in opened)
            for axis, extent in enumerate(declared)
        ]
        feeds.append({"x": random.standard_normal(grown).astype(np.float32)})
    declared = [f"size{axis}" if axis in opened else extent for axis, extent in enumerate(declared)]
    return network.model(declared, [early] if seed % 5 == 0 and early != network.value else []), feeds
