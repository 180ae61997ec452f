"""The layers that networks are made of. Each takes the builder and a float value, and returns one."""

import numpy as np

from tests.fuzz.builder import need

CHANNELS = (1, 2, 3, 5, 8, 12, 16, 17, 24, 32, 40, 67)


def activation(b, x):
    kind = b.pick(
        "Relu", "Relu", "Clip", "swish", "Sigmoid", "Tanh", "LeakyRelu", "HardSwish", "Gelu", "Elu", "Softplus", "Erf"
    )
    if kind == "swish":
        return b.apply("Mul", x, b.apply("Sigmoid", x))
    return b.apply(kind, x, 0.0, 6.0) if kind == "Clip" else b.apply(kind, x)


def channels_of(x):
    need(3 <= x.rank <= 5 and x.is_fixed(1))
    return x.shape[1]


def random_window(b, x):
    kernel = [min(b.pick(1, 2, 3, 3, 5), extent) for extent in x.shape[2:]]
    pads = [b.pick(0, size // 2, size // 2) for size in kernel * 2]
    return kernel, {"strides": [b.pick(1, 1, 2) for _ in kernel], "pads": pads}


def convolve(b, x, channels, kernel, group=1, **window):
    depth = channels_of(x) // group
    filters = b.weights(channels, depth, *kernel, scale=(depth * np.prod(kernel)) ** -0.5)
    window = {"pads": [size // 2 for size in kernel * 2]} | window
    return b.apply("Conv", x, filters, b.pick(None, b.weights(channels)), group=group, **window)


def normalise_batch(b, x):
    count = channels_of(x)
    return b.apply(
        "BatchNormalization", x, *(b.weights(count) for _ in range(3)), b.weights(count, scale=0.1, offset=1)
    )


def convolution(b, x):
    inputs = channels_of(x)
    kernel, window = random_window(b, x)
    group = b.pick(1, 1, 1, inputs, 2 if inputs % 2 == 0 else 1)
    channels = inputs if group == inputs > 1 else group * b.pick(*CHANNELS)
    x = convolve(b, x, channels, kernel, group, dilations=[b.pick(1, 1, 2) for _ in kernel], **window)
    return normalise_batch(b, x) if b.below(2) else x


def wide_convolution(b, x):
    """Enough channels for Winograd's algorithm, and sometimes more weights than stay in a cache."""
    need(x.rank in (3, 4) and min(x.shape[2:]) >= 7)
    rank = x.rank - 2
    x = activation(b, convolve(b, x, b.pick(16, 33, 48, 64), [1] * rank))
    kernel = [b.pick(3, 3, 3, 3, 3, 2, 5) for _ in range(rank)]
    dilations = [b.pick(1, 1, 1, 2, 3) for _ in kernel]
    pads = [b.below(size + 1) for size in kernel * 2]
    group = b.pick(1, 1, 1, 2 - x.shape[1] % 2)
    return convolve(b, x, group * b.pick(9, 16, 40, 64, 200), kernel, group, pads=pads, dilations=dilations)


def transposed_convolution(b, x):
    inputs = channels_of(x)
    kernel, window = random_window(b, x)
    return b.apply("ConvTranspose", x, b.weights(inputs, b.pick(*CHANNELS[:7]), *kernel, scale=inputs**-0.5), **window)


def pooling(b, x):
    channels_of(x)
    kernel, window = random_window(b, x)
    kind = b.pick("MaxPool", "MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool")
    if kind == "AveragePool":
        window["count_include_pad"] = b.below(2)
    return (
        b.apply(kind, x) if "Global" in kind else b.apply(kind, x, kernel_shape=kernel, ceil_mode=b.below(2), **window)
    )


def inverted_residual(b, start, size=None, stride=None):
    size, stride = size or b.pick(3, 5), stride or b.pick(1, 2)
    channels, rank = channels_of(start), start.rank - 2
    x = activation(b, convolve(b, start, 6 * channels, [1] * rank))
    x = convolve(b, x, 6 * channels, [size] * rank, 6 * channels, strides=[stride] * rank)
    x = convolve(b, activation(b, normalise_batch(b, x)), channels, [1] * rank)
    return b.apply("Add", x, start) if stride == 1 else x


def branches(b, x):
    return b.apply("Concat", convolve(b, x, b.pick(*CHANNELS), [b.pick(1, 3)] * (x.rank - 2)), x, axis=1)


def excitation(b, x):
    channels = channels_of(x)
    points = [1] * (x.rank - 2)
    x = b.apply("Mul", x, b.apply("Sigmoid", convolve(b, b.apply("GlobalAveragePool", x), channels, points)))
    return convolve(b, x, b.pick(*CHANNELS[:7]), points) if b.below(4) else x


def embedding(b, x):
    need(x.is_exact and x.rank)
    depth, numbers = b.pick(2, 7, 20), b.apply("Floor", b.apply("Mul", x, 8.0))
    if b.below(2):
        hot = b.apply("OneHot", b.apply("Cast", numbers, to=7), depth, np.float32([0, 1]))
    else:
        labels = np.arange(depth, dtype=np.float32) - b.below(3)
        hot = b.apply("Cast", b.apply("Equal", b.apply("Unsqueeze", numbers, [-1]), labels), to=1)
    return dense(b, hot)


def dense(b, x, width=None):
    need(x.rank and x.is_fixed(-1))
    depth, width = x.shape[-1], width or b.pick(*CHANNELS, 130, 300)
    if x.rank == 2 and b.below(2):
        return b.apply(
            "Gemm", x, b.weights(width, depth, scale=depth**-0.5), b.weights(width), transB=1, alpha=b.pick(1.0, 0.5)
        )
    return b.apply("Add", b.apply("MatMul", x, b.weights(depth, width, scale=depth**-0.5)), b.weights(width))


def classifier(b, x):
    need(x.rank > 2)
    return dense(b, activation(b, b.apply("Flatten", b.pick(x, convolution(b, x)))), b.pick(1, 2, 10, 33))


def first_token(b, x):
    return b.apply("Gather", normalisation(b, dense(b, x)), b.pick(0, [1, 0]), axis=b.below(x.rank))


def feed_forward(b, x):
    need(x.rank and 16 <= x.arrays[0].size // x.shape[-1] <= 400)
    return dense(b, activation(b, dense(b, x, 600)), b.pick(5, 16, 130))


def product(b, x):
    need(x.rank >= 2)
    other = b.apply("Tanh", x)
    if b.below(3) == 0:
        equation = b.pick("...ij,...kj->...ik", "...ij,...ik->...kj", "...ij,...ij->...j")
        return b.apply("Einsum", b.apply("Mul", x, 0.1), other, equation=equation)
    swapped = b.apply("Transpose", other, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
    pair = [b.apply("Mul", x, 0.1), swapped]
    return b.apply("MatMul", *b.pick(pair, pair[::-1]))


def normalisation(b, x):
    need(x.rank >= 2)
    kind = b.pick(
        "LayerNormalization", "LayerNormalization", "RMSNormalization", "InstanceNormalization", "Softmax", "LogSoftmax"
    )
    if "Softmax" in kind:
        return b.apply(kind, x, axis=b.below(x.rank))
    count = channels_of(x) if "Instance" in kind else x.shape[-1]
    axes = tuple(range(2, x.rank)) if "Instance" in kind else -1
    need(("Instance" in kind or x.is_fixed(-1)) and all(array.std(axes).min() > 0.1 for array in x.arrays))
    return b.apply(kind, x, *(b.weights(count) for _ in range(1 if "RMS" in kind else 2)))


def attention(b, x):
    need(x.rank == 3)
    heads, size = b.pick(1, 2, 3), b.pick(4, 16, 20)
    parts = [dense(b, x, heads * size) for _ in range(3)]
    kind = b.pick("written out", "standard", "microsoft")
    if kind == "standard":
        return b.apply("Attention", *parts, q_num_heads=heads, kv_num_heads=heads, is_causal=b.below(2))
    if kind == "microsoft":
        return b.apply("MultiHeadAttention", *parts, num_heads=heads, domain="com.microsoft")
    orders = [0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]
    q, k, v = (
        b.apply("Transpose", b.apply("Reshape", part, [0, 0, heads, size]), perm=order)
        for part, order in zip(parts, orders, strict=True)
    )
    weights = b.apply("Softmax", b.apply("MatMul", b.apply("Div", q, float(size)), k))
    return b.apply("Reshape", b.apply("Transpose", b.apply("MatMul", weights, v), perm=orders[0]), [0, 0, heads * size])


def recurrent(b, x):
    need(x.rank == 3 and x.is_fixed(2))
    (kind, gates), hidden = b.pick(("LSTM", 4), ("GRU", 3), ("RNN", 1)), b.pick(3, 16, 21)
    direction = b.pick("forward", "reverse", "bidirectional")
    count, depth = 1 + (direction == "bidirectional"), x.shape[2]
    weights = [b.weights(count, gates * hidden, size, scale=0.5 * size**-0.5) for size in (depth, hidden)]
    options = {"linear_before_reset": b.below(2)} if kind == "GRU" else {}
    bias = b.weights(count, 2 * gates * hidden)
    return b.pick(*b.apply(kind, x, *weights, bias, outputs=2, hidden_size=hidden, direction=direction, **options))


def resizing(b, x):
    need(x.rank == 4)
    mode = b.pick("nearest", "linear", "cubic")
    scales = np.array([1, 1, b.pick(0.5, 2, 1), b.pick(0.5, 2, 4)], np.float32)
    transform = b.pick("asymmetric", "half_pixel")
    return b.apply("Resize", x, None, scales, mode=mode, coordinate_transformation_mode=transform)


def sampling(b, x):
    need(x.rank == 4 and x.is_fixed(0))
    grid = b.weights(x.shape[0], b.pick(1, 4), b.pick(3, 17), 2, scale=0.7)
    return b.apply(
        "GridSample", x, grid, padding_mode=b.pick("zeros", "border", "reflection"), align_corners=b.below(2)
    )


def signal(b, x):
    need(2 <= x.rank <= 4)
    x, onesided = b.apply("Mul", x, 0.2), b.below(2)
    result = b.apply("DFT", b.apply("Unsqueeze", x, [-1]), None, x.rank - 1, onesided=onesided)
    # ONNX Runtime's own error comes near the tolerance at lengths that are no power of two.
    spectra = [(np.fft.rfft if onesided else np.fft.fft)(array.astype(np.float64)) for array in x.arrays]
    result.arrays = [np.stack([spectrum.real, spectrum.imag], -1).astype(np.float32) for spectrum in spectra]
    return result


def quantization(b, x):
    need(x.is_exact)
    dtype = b.pick(np.int8, np.uint8)
    scale, zero = 2.0 ** -b.pick(4, 5), dtype(b.below(100))
    steps = b.apply("QuantizeLinear", x, scale, zero)
    if x.rank >= 2 and x.is_fixed(-1) and b.below(2):
        # Small enough that ONNX Runtime's pairs of products cannot saturate.
        weights = b.random.integers(-50, 50, (x.shape[-1], b.pick(*CHANNELS))).astype(np.int8)
        steps, scale, zero = b.apply("MatMulInteger", steps, weights, zero), scale / 256, None
    return b.apply("DequantizeLinear", steps, scale, zero)


def through_bytes(b, x, dtype, scale):
    zero = dtype(np.iinfo(dtype).min + b.below(256))
    return b.apply("DequantizeLinear", b.apply("QuantizeLinear", x, scale, zero), scale, zero)


def quantized_layer(b, x, kind=None):
    """Scales are powers of two, so that ONNX Runtime's floats are exact and ties are common."""
    need(x.is_exact and x.rank >= 2 and x.is_fixed(1))
    dtype, channels = b.pick(np.int8, np.uint8), x.shape[1]

    def rounded(value, scale):
        return through_bytes(b, value, dtype, scale)

    def weights(*shape, axis=0, kept=1):
        scales = np.float32(2.0 ** -b.random.integers(7, 10, shape[axis]))
        return b.apply(
            "DequantizeLinear", (b.random.integers(-128, 128, shape) * kept).astype(np.int8), scales, axis=axis
        )

    x, spatial = rounded(x, 2.0**-5), x.rank - 2
    kernel = [b.pick(1, 2, 3) for _ in range(spatial)]
    window = {
        "kernel_shape": kernel,
        "pads": [size // 2 for size in kernel] * 2,
        "strides": [b.pick(1, 1, 2)] * spatial,
    }
    kind = kind or b.pick(
        *["product", "pruned", "MaxPool", "Add"] * 2, "depthwise", "AveragePool", "Mul", "Concat", "Abs"
    )
    need(spatial or kind not in ("depthwise", "pruned", "MaxPool", "AveragePool"))
    if kind == "product" and not spatial:
        y = b.apply("MatMul", x, weights(channels, b.pick(*CHANNELS), axis=1))
    elif kind in ("product", "depthwise"):
        count, group = (b.pick(*CHANNELS), 1) if kind == "product" else (channels, channels)
        bias = np.float32(b.random.integers(-99, 99, count) / 256)
        y = b.apply("Conv", x, weights(count, channels // group, *kernel), bias, group=group, **window)
    elif kind == "two products":
        y = b.apply("Add", *(b.apply("Conv", x, weights(16, channels, *kernel), **window) for _ in range(2)))
    elif kind == "pruned":
        count, ones = b.pick(40, 64), [1] * spatial
        y = rounded(b.apply("Conv", x, weights(count, channels, *ones)), 2.0**-4)
        y = rounded(b.apply("Conv", y, weights(count, 1, *kernel), group=count, **window), 2.0**-4)
        y = b.apply("Conv", y, weights(b.pick(*CHANNELS), count, *ones, kept=b.random.random((count, *ones)) < 0.3))
    elif kind.endswith("Pool"):
        y = b.apply(kind, x, **window)
    elif kind == "Abs":
        y = b.apply(kind, x)
    else:
        y = b.apply(kind, x, rounded(b.apply("Neg", x), 2.0**-4), **({"axis": 1} if kind == "Concat" else {}))
    y = rounded(b.apply("Relu", y) if b.below(2) else y, 2.0 ** -b.pick(3, 4, 5))
    y.is_exact = True
    return y
