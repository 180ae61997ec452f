"""Corners of the ONNX specification that its own test data does not reach."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

from tests.bundle import Bundle
from tests.support import QUICK, assert_agrees, make_model, node, random, refusal, run_reference

EXACT = "--cflags=-O0", "--rtol=0", "--atol=0"


def test_six_bit_floats_are_listed_one_by_one():
    lists = {f"{code}_{n}": (code, n) for code in (TensorProto.FLOAT6E2M3, TensorProto.FLOAT6E3M2) for n in (3, 5)}
    casts = [node("Cast", name, f"y{name}", to=TensorProto.FLOAT) for name in lists]
    model = make_model(casts, {}, [f"y{name}" for name in lists], opset=28)
    values = np.float32([1, 2, -3, 0.5, 4])
    model.graph.initializer.extend(helper.make_tensor(name, code, [n], values[:n]) for name, (code, n) in lists.items())
    assert all(tensor.int32_data for tensor in model.graph.initializer)
    assert_agrees(model, [{}], *QUICK, expected_list=[[values[:n] for _, n in lists.values()]])


@pytest.mark.parametrize("versions", [(11, 13), (13, 11)])
def test_the_highest_version_of_a_domain_counts(versions):
    feeds = {"x": random(2, 3, 4)}
    model = make_model([node("Softmax", "x", "y")], feeds, ["y"], opset=13)
    expected = run_reference(model, feeds)
    model.opset_import[0].version = versions[0]
    model.opset_import.append(helper.make_opsetid("", versions[1]))
    assert_agrees(model, [feeds], *QUICK, expected_list=[expected])


def test_unnamed_outputs_do_not_make_batch_normalization_train():
    feeds, constants = {"x": random(2, 3, 4)}, {"p": abs(random(3))}
    model = make_model([node("BatchNormalization", "x p p p p", "y")], feeds, ["y"], constants, opset=9)
    expected = run_reference(model, feeds)
    model.graph.node[0].output.extend([""] * 4)
    assert_agrees(model, [feeds], *QUICK, expected_list=[expected])


def test_integer_results_that_fit_although_their_sums_do_not():
    feeds = {
        "narrow": np.int32([[30000, 40000], [2**30 + 9, 2**30 + 7], [1, 2]]),
        "wide": np.int64([[3 << 40, 4 << 40], [3 << 60, 4 << 60], [2**62, 2**62 + 2**12], [1, 2]]),
    }
    bundle = Bundle()
    for name in feeds:
        for operator in "ReduceL2", "ReduceLogSum", "ReduceMean":
            bundle.add(operator, name, axes=[1])
        bundle.add("ReduceMean", bundle.add("Neg", name), axes=[1])
    bundle.check(feeds, options=QUICK)


def test_a_mean_of_int64_keeps_every_digit_while_its_sum_fits():
    feeds = {"x": np.int64([2**60 + 1, 2**60 + 5])}
    model = make_model([node("ReduceMean", "x", "y")], feeds, ["y"])
    assert_agrees(model, [feeds], *QUICK, expected_list=[[np.int64([2**60 + 3])]])


def test_nan_is_no_category_of_one_hot():
    feeds = {"x": np.float32([0, np.nan, -1, 2])}
    model = make_model([node("OneHot", "x depth pair", "y")], feeds, ["y"], {"depth": 3, "pair": np.float32([0, 1])})
    assert_agrees(model, [feeds], *QUICK, expected_list=[ReferenceEvaluator(model).run(None, feeds)])


def test_an_open_mask_of_opset_23_stretches_like_a_fixed_one():
    query, mask = random(1, 2, 3, 4), random(3, 3)
    model = make_model([node("Attention", "q q q mask", "y")], {"q": query, "mask": [3, "keys"]}, ["y"], opset=23)
    masks = mask, mask[:, :1]
    expected = [run_reference(model, {"q": query, "mask": own + np.zeros_like(mask)}) for own in masks]
    assert_agrees(model, [{"q": query, "mask": own} for own in masks], *QUICK, expected_list=expected)


def test_a_scale_of_zero_is_not_taken_for_the_default():
    model = make_model([node("Attention", "q q q", "y", scale=0.0)], {"q": [1, 2, 3, 4]}, ["y"], opset=23)
    assert "scale cannot be 0" in refusal(model)


def test_a_text_is_not_cut_short_at_a_nul():
    words = {"x": np.array(["a"], object)}
    model = make_model([node("StringNormalizer", "x", "y", stopwords=["a\0b"])], words, ["y"])
    assert '"stopwords" holds a NUL' in refusal(model)


def test_a_range_may_span_more_than_int64_holds():
    least, most = -(2**63), 2**63 - 1
    triples = [(least, most, 2**62), (most, least, least), (most, least, 1), (least, most, -1), (7, -3, -4), (2, 2, 1)]
    bundle = Bundle()
    bundle.add("Range", "start", "limit", "delta")
    bundle.add("Range", *np.int64([-(3 << 61), 3 << 61, 2**61]))
    feeds = [dict(zip(["start", "limit", "delta"], map(np.array, triple), strict=True)) for triple in triples]
    bundle.check(*feeds, options=EXACT)


def test_dynamic_quantization_of_values_that_are_not_finite():
    model = make_model([node("DynamicQuantizeLinear", "x", "y scale zero")], {"x": [40]}, ["y", "scale", "zero"])
    body = ReferenceEvaluator(onnx.defs.get_schema("DynamicQuantizeLinear").function_body)
    odd = [np.inf], [-np.inf], [np.nan], [np.inf, -np.inf], [3e38, -3e38]
    feeds = [{"x": np.float32([*random(40 - len(values)), *values])} for values in odd]
    with np.errstate(all="ignore"):
        expected = [body.run(None, each, attributes={}) for each in feeds]
    assert_agrees(model, feeds, *EXACT, expected_list=expected)


def test_axes_that_form_a_set_may_repeat():
    bundle = Bundle()
    bundle.add("ReduceSum", "x", [0, -3, 2, 2], keepdims=0)
    bundle.add("ReduceMax", "x", axes=[1, 1, -2])
    bundle.add("MeanVarianceNormalization", "x", axes=[1, 1])
    bundle.add("Squeeze", "x", [0, -3])
    bundle.check({"x": random(1, 3, 4)}, options=QUICK)


def test_the_first_gru_may_state_its_misspelt_default():
    feeds, weights = {"x": random(3, 2, 4)}, {"w": random(1, 6, 4), "r": random(1, 6, 2)}
    gru = node("GRU", "x w r", ["", "y"], hidden_size=2)
    expected = run_reference(make_model([gru], feeds, ["y"], weights), feeds)
    gru.attribute.append(onnx.defs.get_schema("GRU", 1).attributes["direction"].default_value)
    assert_agrees(make_model([gru], feeds, ["y"], weights, opset=1), [feeds], *QUICK, expected_list=[expected])


def test_a_cast_to_a_narrow_float_rounds_once():
    """The values lie a hair to either side of ties, so a float in between would make them ties."""
    ties = np.outer(1 + 2.0 ** -np.arange(2, 12) * np.array([[1], [3]]), 2.0 ** np.r_[-134, -129, -25, -15, -7, 0, 15])
    reals = np.r_[np.outer(ties, [1 + 2**-45, 1, 1 - 2**-45, -1 - 2**-45]).ravel(), np.inf, 1e300, 2**-134 + 2**-170]
    wholes = np.add.outer(np.outer([257, 259], 1 << np.arange(10, 55)), [-1, 0, 1]).ravel()
    feeds = {"reals": reals, "signed": np.r_[wholes, -wholes], "unsigned": np.uint64(wholes) * np.uint64(2) + 1}
    feeds["short"] = np.int32(feeds["signed"][abs(feeds["signed"]) < 2**31])
    bundle = Bundle(25)
    for x in *feeds, reals:
        bundle.add("Cast", x, to=TensorProto.BFLOAT16)
    for dtype in np.float16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2fnuz, ml_dtypes.float4_e2m1fn:
        bundle.add("Cast", "reals", to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
    with np.errstate(all="ignore"):
        bundle.check_with_evaluator(feeds, options=EXACT)
