"""Seeded random graphs, checked a batch at a time because building C is the slow part."""

from collections import Counter

from tests.fuzz import layers, tensors
from tests.fuzz.builder import Builder, model_of
from tests.fuzz.themes import THEMES
from tests.kernels import fired, least_ram
from tests.support import assert_agrees

GRAPHS_PER_BATCH, FEEDS, THEME_PERIOD = 20, 2, 3
STEPS = [
    *[layers.activation, layers.convolution, layers.dense, tensors.arithmetic, tensors.reshaping, tensors.slicing] * 2,
    *[layers.wide_convolution, layers.attention, layers.excitation, layers.inverted_residual] * 2,
    *(layers.transposed_convolution, layers.pooling, layers.branches, layers.classifier, layers.feed_forward),
    *(layers.product, layers.normalisation, layers.recurrent, layers.resizing, layers.embedding, tensors.updating),
    *(layers.sampling, layers.signal, layers.quantization, tensors.logic, tensors.integers, tensors.reduction),
    *(tensors.indexing, tensors.selection, tensors.control, tensors.sequence, tensors.text, tensors.microsoft),
    *(layers.first_token, layers.wide_convolution, *[layers.quantized_layer] * 6),
]
# It stands for the smallest budget that the model at hand accepts.
LEAST_RAM = "--max-ram=least"
OPTIONS = [[], ["--threads=3"], [], ["--target=portable"], ["--optimize=size"], ["--strip-rows=3"], []]
OPTIONS += [[LEAST_RAM], ["--target=portable", LEAST_RAM], ["--target=portable", "--blas"], ["--blas", "--threads=2"]]


def theme_of(batch):
    return THEMES[batch // THEME_PERIOD % len(THEMES)] if batch % THEME_PERIOD == 2 else None


def random_graph(seed, counts):
    b = Builder(seed, FEEDS, f"g{seed}.")
    shape = [b.pick(1, 2, 3, 5, 8, 16, 17, 33) for _ in range(b.pick(1, 2, 2, 3, 3))]
    if b.below(5) < 2:
        shape = [b.pick(1, 1, 2), b.pick(1, 3, 8, 16), *(b.pick(1, 4, 7, 12, 19, 30) for _ in range(2))]
    theme = theme_of(seed // GRAPHS_PER_BATCH)
    x = None if theme else b.partly_open_input(*shape)
    wanted = 2 + b.below(3) - bool(theme)
    while wanted:
        step = b.pick(*STEPS) if x else theme.opening
        result = b.attempt(step, x)
        if result:
            counts[f"operators: {step.__name__.replace('_', ' ')}"] += 1
            b.values.append(x := result)
            wanted -= 1
    return b, {value.name: value for value in (x, b.pick(x, x, x, *b.values))}


def with_least_ram(model, feeds, options):
    bounds = {
        dimension.dim_param: max(feed[value.name].shape[place] for feed in feeds)
        for value in model.graph.input
        for place, dimension in enumerate(value.type.tensor_type.shape.dim)
        if dimension.dim_param
    }
    options = [option for option in options if option != LEAST_RAM]
    options += [f"--dim={name}=0..{bound}" for name, bound in bounds.items()]
    return [*options, f"--max-ram={least_ram(model, *options)}"]


def check_graphs(seeds, options, sanitized=False):
    """Returns how often each kind of step, each rewrite and each schedule occurred."""
    theme = theme_of(seeds[0] // GRAPHS_PER_BATCH)
    if theme and theme.is_alone and len(seeds) > 1:
        return sum((check_graphs([seed], options, sanitized) for seed in seeds), Counter())
    counts, nodes, inputs, constants, outputs = Counter(), [], {}, {}, {}
    feeds = [{} for _ in range(FEEDS)]
    for seed in seeds:
        b, results = random_graph(seed, counts)
        nodes += b.nodes
        inputs |= b.inputs
        constants |= b.constants
        outputs |= results
        for feed, own in zip(feeds, b.feeds(), strict=True):
            feed |= own
    model = model_of(nodes, inputs, list(outputs), constants)
    if LEAST_RAM in options:
        options = with_least_ram(model, feeds, options)
    expected = [[value.arrays[i] for value in outputs.values()] for i in range(FEEDS)]
    assert_agrees(
        model, feeds, *options, *([] if sanitized else ["--cflags=-O1"]), sanitized=sanitized, expected_list=expected
    )
    return counts + fired(model, *options)


def batch_settings(batch):
    seeds = range(batch * GRAPHS_PER_BATCH, (batch + 1) * GRAPHS_PER_BATCH)
    theme = theme_of(batch)
    return (
        seeds,
        list(theme.options) if theme and theme.options is not None else OPTIONS[batch % len(OPTIONS)],
        batch % 10 == 0,
    )
