"""Small models to fuzz. Each operator whose indices or sizes come from data is alone, since a status ends the call."""

import numpy as np
from onnx import TensorProto, helper

from tests import samples
from tests.forests import FEATURES, MODES, grown
from tests.hostile.generated.fuzzing import ROOMS, THREADS, Case
from tests.irregular import texts, tokenizer, vectorizer
from tests.microsoft import DOMAIN, integers
from tests.support import make_graph, make_model, node, random

CLASSICAL = "ai.onnx.ml"
ROWS, IMAGE = random(3, 5), random(1, 2, 5, 6)
DOCUMENTS = texts("the cat, the HAT", "", "Ünï cödé 日本語 😀", "-12.5e3")


def opened(name, value, fixed=(1,)):
    """Declares an extent of 5 as the dimension n5, unless it is in `fixed` or the length of a list of int64."""
    is_list = value.ndim == 1 and value.dtype == np.int64 and not name.endswith("indices")
    return value.dtype, [extent if is_list or extent in fixed else f"n{extent}" for extent in value.shape]


def case(nodes, constants=None, fixed=(), options=(), opset=24, **example):
    """It returns what no node reads."""
    example = {name: np.asarray(value) for name, value in example.items()}
    inputs = {name: opened(name, value, (1, *fixed)) for name, value in example.items()}
    read = {name for each in nodes for name in each.input}
    outputs = [name for each in nodes for name in each.output if name not in read]
    model = make_model(nodes, inputs, outputs, constants, opset)
    model.opset_import.extend([helper.make_opsetid(DOMAIN, 1), helper.make_opsetid(CLASSICAL, 3)])
    return Case(model, example, (*ROOMS, *options))


def single(operator, *values, outputs="y", fixed=(), **attributes):
    example = {f"input{i}": value for i, value in enumerate(values) if value is not None}
    inputs = [f"input{i}" * (value is not None) for i, value in enumerate(values)]
    return case([node(operator, inputs, outputs, **attributes)], fixed=fixed, **example)


def loop(nodes, carried, results, **example):
    """It collects the step's number, so the capacity ends it."""
    inputs = {"step": (np.int64, []), "go": (np.bool_, [])} | dict.fromkeys(f"{name}_in" for name in carried.split())
    body = make_graph([*nodes, node("Identity", "step", "seen")], inputs, [*results.split(), "seen"])
    outputs = [f"{name}_last" for name in results.split()[1:]] + ["steps"]
    return case([node("Loop", f"limit start {carried}", outputs, body=body)], limit=2, start=True, **example)


def forest(*options, **attributes):
    trees = node("TreeEnsembleRegressor", "x", "y", domain=CLASSICAL, n_targets=2, **grown(targets=2, **attributes))
    return case([trees], fixed=[FEATURES], options=options, x=random(70, FEATURES))


def classifier():
    nodes = [
        node("OneHotEncoder", "words", "hot", domain=CLASSICAL, cats_strings=["a", "b", "é"]),
        node("OneHotEncoder", "x", "counted", domain=CLASSICAL, cats_int64s=[0, 1, 2]),
        node("ReduceSum", "counted middle", "counts", keepdims=0),
        node("Add", "hot counts", "features"),
        node("LinearClassifier", "features", "label scores", domain=CLASSICAL, classlabels_strings=["x", "y", "z"],
             coefficients=random(9).tolist(), post_transform="SOFTMAX"),
        node("SVMClassifier", "x", "voted chances", domain=CLASSICAL, classlabels_ints=[4, 2, 9], kernel_type="RBF",
             vectors_per_class=[1, 1, 1], support_vectors=random(15).tolist(), coefficients=random(6).tolist(),
             kernel_params=[0.2, 0.0, 0.0], rho=[0.1] * 3, prob_a=[-0.7] * 3, prob_b=[0.1] * 3),
    ]  # fmt: skip
    return case(nodes, {"middle": [1]}, fixed=[5], words=texts("a", "é", "other"), x=ROWS)


def quantized():
    nodes = [
        node("QuantizeLinear", "x scale zero", "a"),
        node("QLinearConv", "a scale zero filter scale none scale zero bias", "b", pads=[1] * 4),
        node("DequantizeLinear", "b scale zero", "c"),
        node("Softmax", "c", "d", axis=1),
        node("QuantizeLinear", "d scale zero", "e"),
        node("DynamicQuantizeLinear", "x", "f step offset"),
        node("MatMulInteger", "f f offset", "g"),
    ]
    constants = {"scale": np.float32(0.02), "zero": np.uint8(120), "none": np.int8(0)}
    constants |= {"filter": integers(np.int8, 10, 4, 3, 3), "bias": integers(np.int32, 10)}
    return case(nodes, constants, fixed=[4], x=random(1, 4, 5, 5))


def words():
    nodes = [
        node("StringNormalizer", "x", "lower", case_change_action="LOWER", stopwords=["a"]),
        tokenizer("lower", "tokens", tokenexp=r"\w+|\pL"),
        vectorizer("tokens", "counts", ["the", "cat", "the", "cat"], [0, 2], [0, 1, 2], (1, 2), skips=1),
        tokenizer("x", "fields", separators=[",", " +"], mark=1),
        node("StringSplit", "x", "pieces lengths", delimiter="e", maxsplit=3),
        node("RegexFullMatch", "x", "matches", pattern="(a|t.*)+"),
    ]
    return case(nodes, x=DOCUMENTS)


def numbers_in_text():
    nodes = [node("Cast", "x", "real", to=TensorProto.DOUBLE), node("Cast", "real", "text", to=TensorProto.STRING)]
    nodes += [node("StringConcat", "text x", "joined"), node("Unique", "joined", "y")]
    return case(nodes, x=texts("-12.5e3", "1" * 30, "inf", ".1e-320"))


def sequences():
    nodes = [
        node("SplitToSequence", "x length_indices", "pieces"),
        node("SequenceInsert", "pieces x place", "longer"),
        node("SequenceErase", "longer other", "shorter"),
        node("SequenceAt", "shorter place", "item"),
        node("ConcatFromSequence", "shorter", "joined", axis=0),
    ]
    return case(nodes, x=ROWS, length_indices=[1, 2], place=1, other=0)


def given_sequence():
    model = samples.containers()
    model.graph.node.append(node("ConcatFromSequence", "items", "joined", axis=0))
    model.graph.output.add(name="joined")
    return Case(model, {"items.size": 6, "items.length": 2, "items.shapes": [1, 2, 2, 2]})


def bools():
    nodes = [node("Cast", "x", "indices", to=TensorProto.INT64), node("Gather", "table indices", "y")]
    return case([*nodes, node("NonZero", "x", "places")], fixed=[2], x=[True, False, True], table=random(2))


def grouped_attention(keys):
    past, key = random(2, 1, 6, 4), random(2, keys, 4)
    values = random(2, 3, 8), key, key, past, past, np.int32([5 + keys, 4]), np.int32(6 + keys)
    heads = {"num_heads": 2, "kv_num_heads": 1}
    return single("GroupQueryAttention", *values, outputs="y keys values", fixed=[0, 4, 8], domain=DOMAIN, **heads)


def given_map():
    nodes = [
        node("DictVectorizer", "x", "words", domain=CLASSICAL, int64_vocabulary=[4, 1, 4, 9]),
        node("CastMap", "x", "dense", domain=CLASSICAL),
        node("CastMap", "x", "sparse", domain=CLASSICAL, cast_to="TO_STRING", map_form="SPARSE", max_map=4),
    ]
    kind = helper.make_map_type_proto(TensorProto.INT64, helper.make_tensor_type_proto(TensorProto.FLOAT, []))
    model = make_model(nodes, {"x": kind}, ["words", "dense", "sparse"])
    model.opset_import.add(domain=CLASSICAL, version=3)
    return Case(model)


def cropped_layers():
    """Layers on extents that the data decides, whose NaNs then pick a row."""
    nodes = [
        node("Slice", "x starts ends axes", "a"),
        node("Conv", "a filter", "b", pads=[1, 0, 0, 1]),
        node("AveragePool", "b", "c", kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
        node("MaxPool", "b", "d places", kernel_shape=[2, 1], auto_pad="SAME_LOWER"),
        node("MaxUnpool", "d places", "e", kernel_shape=[2, 1]),
        node("Softmax", "c", "f"),
        node("ArgMax", "f", "indices", axis=1),
        node("Gather", "filter indices", "y"),
    ]
    return case(nodes, {"axes": [2, 3], "filter": random(9, 2, 3, 3)}, fixed=[2], x=IMAGE, starts=[0, 1], ends=[5, 6])


def threaded_layers():
    nodes = [
        node("Conv", "x first", "a", pads=[1] * 4),
        node("Relu", "a", "b"),
        node("Conv", "b depthwise", "c", pads=[1] * 4, strides=[2, 1], group=24),
        node("Conv", "c last", "d"),
        node("Softmax", "d", "y", axis=1),
    ]
    weights = {"first": random(24, 8, 3, 3), "depthwise": random(24, 1, 3, 3), "last": random(70, 24, 1, 1)}
    return case(nodes, weights, fixed=[8], options=[THREADS], x=random(1, 8, 5, 6))


def threaded_attention():
    """The batch is not the first axis, or the cost model would take it for 1 and start no threads."""
    nodes = [node("Squeeze", "x first", "a"), node("MatMul", "a weights", "q")]
    nodes.append(node("Attention", "q q q", "y", q_num_heads=2, kv_num_heads=2))
    return case(nodes, {"first": [0], "weights": random(8, 36)}, fixed=[8], options=[THREADS], x=random(1, 2, 3, 8))


def growing_loop():
    nodes = [node("Concat", "x_in x_in", "x_out", axis=0), node("Gather", "x_in step", "row")]
    nodes += [node("ReduceMax", "row", "most", keepdims=0), node("Less", "most bound", "go_on")]
    return loop(nodes, "x", "go_on x_out row", x=ROWS, bound=np.float32(9))


BOXES = np.float32([[0, 0, 3, 3], [1, 0, 4, 2.5], [-1, 2, 9, 3]])
STATES = *ROOMS, "--state=*_in=*_out", "--dim=past=0..6"
# Those that `make test` builds.
QUICK = {
    "gather": case([node("Gather", "x indices", "y", axis=1)], x=ROWS, indices=[4, -1]),
    "scatter": single("ScatterND", ROWS, [[2], [0]], random(2, 5), reduction="add"),
    "reshape": single("Reshape", ROWS, [5, -1, 1]),
    "slice": single("Slice", ROWS, [2, 0], [0, 4], [0, 1], [-1, 2]),
    "pad": single("Pad", ROWS, [1, -1, 2, 3], mode="reflect"),
    "loop": growing_loop(),
    "sequences": sequences(),
    "words": words(),
    "numbers_in_text": numbers_in_text(),
    "bools": bools(),
    "walked_forest": forest(trees=3, leaves=9),
    "quantized": quantized(),
    "states": Case(samples.stateful(), {"past": 2}, STATES),
}
CASES = QUICK | {
    "gather_elements": single("GatherElements", ROWS, [[2, -3], [0, 1]]),
    "gather_nd": single("GatherND", ROWS, [[2, -3], [0, 1], [1, 4]], fixed=[2]),
    "scatter_mean": single("ScatterElements", np.int32(ROWS), [[2, 1]], np.int32([[7, 9]]), reduction="mean"),
    "tensor_scatter": single("TensorScatter", random(2, 5, 4), random(2, 3, 4), np.int32([1, 4]), mode="circular"),
    "compress": single("Compress", ROWS, [True, False], axis=1),
    "one_hot": single("OneHot", ROWS, 4, np.float32([0, 1]), fixed=[2]),
    "expand": single("Expand", ROWS, [2, 1, 5]),
    "tile": single("Tile", ROWS, [2, 3]),
    "range": single("Range", 1, 9, 2),
    "real_range": single("Range", *np.float32([1, 9, 2])),
    "split": single("Split", ROWS, [1, 2], outputs="a b"),
    "wrap": single("Pad", ROWS, [4, -1], np.float32(0), [-1], mode="wrap"),
    "crop": single("CenterCropPad", ROWS, [6, 2]),
    "reduce": single("ReduceMean", np.int32(IMAGE), [1, -1], keepdims=0),
    "running_sum": single("CumSum", ROWS, 1, reverse=1),
    "top_k": single("TopK", ROWS, [2], outputs="y places"),
    "suppression": single("NonMaxSuppression", BOXES[None], random(1, 2, 3), [2], np.float32([0.3]), fixed=[4]),
    "scales": single("Resize", ROWS, None, np.float32([2, 0.5]), fixed=[2], mode="cubic", antialias=1),
    "sizes": single("Resize", ROWS, None, None, [4, 7], keep_aspect_ratio_policy="not_larger"),
    "grid": single("GridSample", IMAGE, random(1, 3, 4, 2), mode="cubic", padding_mode="reflection"),
    "align": single("RoiAlign", IMAGE, BOXES / 2, np.int32([0, 0, 0]), fixed=[4], output_height=2),
    "roi_pool": single("MaxRoiPool", IMAGE, np.float32([[0, 1, 1, 4, 3]] * 3), pooled_shape=[2, 2]),
    "unpool": single("MaxUnpool", IMAGE, np.ones(IMAGE.shape, int), [1, 2, 10, 12], kernel_shape=[2, 2]),
    "columns": single("Col2Im", random(1, 4, 6), [3, 4], [2, 2]),
    "transform": single("DFT", random(1, 5, 2), 7, 1, fixed=[2]),
    "frames": single("STFT", random(1, 12, 1), 2, None, 4),
    "lengths": single("LSTM", random(5, 3, 2), random(1, 8, 2), random(1, 8, 2), None, np.int32([5, 0, 2]),
                      fixed=[2, 8], hidden_size=2),
    "attention": single("Attention", *[random(2, 1, 3, 4)] * 3, None, None, None, [3, 1], is_causal=1),
    "grouped_attention": grouped_attention(3),
    "borrowed_cache": grouped_attention(0),
    "masked_heads": single("MultiHeadAttention", *[random(2, 3, 8)] * 3, None, np.int32([3, 2, 0, 1]), fixed=[8],
                           domain=DOMAIN, num_heads=2, unidirectional=1),
    "rotary": single("RotaryEmbedding", random(2, 3, 8), [1], random(5, 4), random(5, 4), fixed=[4, 8], domain=DOMAIN),
    "embedding": single("EmbedLayerNormalization", np.int32([[1, 2, 0]]), None, random(5, 4), random(6, 4), None,
                        random(4), random(4), fixed=[4], domain=DOMAIN),
    "block_gather": single("GatherBlockQuantized", integers(np.uint8, 5, 9), [[4, -1]], random(5, 2),
                           integers(np.uint8, 5, 1), domain=DOMAIN, block_size=16),
    "block_product": single("MatMulNBits", random(3, 20), integers(np.uint8, 4, 2, 8), random(4, 2), None,
                            np.ones(20, np.int32), fixed=[20], domain=DOMAIN, K=20, N=4, block_size=16),
    "given_map": given_map(),
    "given_sequence": given_sequence(),
    "branches": Case(samples.irregular(), {"length": 3}),
    "network": Case(samples.network(), most_bytes=1 << 18),
    "network_in_little_ram": Case(samples.network(), options=("--dim=batch=0..2", "--optimize=size")),
    "cropped_layers": cropped_layers(),
    "threaded_layers": threaded_layers(),
    "threaded_attention": threaded_attention(),
    "classifier": classifier(),
    "masked_forest": forest("--optimize=speed", trees=21, leaves=40),
    "swept_forest": forest("--optimize=speed", trees=30, leaves=250, modes=MODES[:4]),
    "deep_forest": forest("--optimize=speed", trees=9, leaves=300),
}  # fmt: skip
