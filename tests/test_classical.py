"""The operators of ai.onnx.ml other than trees, against ONNX Runtime."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnxcc import backend
from tests.irregular import texts
from tests.microsoft import Nodes
from tests.support import (
    QUICK,
    assert_agrees,
    compile_model,
    make_graph,
    make_model,
    node,
    onnxcc,
    random,
    refusal,
    run,
    run_reference,
    save_model,
)

DOMAIN = "ai.onnx.ml"
NAN, INFINITY = float("nan"), float("inf")
TRANSFORMS = "NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"
KERNELS = {"LINEAR": [0.0, 0, 0], "POLY": [0.2, 0.5, 3], "RBF": [0.2, 0, 0], "SIGMOID": [0.2, 0.1, 0]}


class Classical(Nodes):
    def __init__(self, version=4, **inputs):
        super().__init__(**inputs)
        self.version = version

    def add(self, operator, *arguments, domain=DOMAIN, **attributes):
        return super().add(operator, *arguments, domain=domain, **attributes)

    def model(self):
        model = super().model()
        model.opset_import.append(helper.make_opsetid(DOMAIN, self.version))
        return model


def floats(*shape, seed=0):
    return random(*shape, seed=seed).ravel().tolist()


def map_of(key, value):
    return helper.make_map_type_proto(key, helper.make_tensor_type_proto(value, []))


def machine(lengths, kernel, features=5, shift=0):
    classes, count = len(lengths), sum(lengths)
    return {
        "classlabels_ints": [7 * i - 3 for i in range(classes)],
        "vectors_per_class": lengths,
        "support_vectors": (random(count, features) + np.float32(shift)).ravel().tolist(),
        "coefficients": floats(classes - 1, count),
        "rho": floats(classes * (classes - 1) // 2),
        "kernel_type": kernel,
        "kernel_params": KERNELS[kernel],
    }


def test_scaler_rounds_as_the_reference_does():
    kinds = {"x": np.float32, "wide": np.float64, "whole": np.int64}
    nodes = Classical(**{name: (kind, ["n", 19]) for name, kind in kinds.items()})
    for name in kinds:
        nodes.add("Scaler", name, offset=floats(19), scale=floats(19, seed=1))
        nodes.add("Scaler", name, offset=[0.3], scale=[1.7])
    feeds = {name: (100 * random(9, 19, dtype=np.float64)).astype(kind) for name, kind in kinds.items()}
    nodes.check([feeds], "--rtol=0", "--atol=0")


def test_numeric_features():
    nodes = Classical(x=["n", 3], holes=["n", 3], whole=(np.int64, ["n", 3]), row=[3], picks=(np.int64, [2, 1]))
    for norm in "MAX", "L1", "L2":
        for name in "x", "whole", "row":
            nodes.add("Normalizer", name, norm=norm)
    nodes.add("Imputer", "holes", imputed_value_floats=[1.0, 2, 3], replaced_value_float=NAN)
    nodes.add("Imputer", "holes", imputed_value_floats=[9.0], replaced_value_float=-1.0)
    nodes.add("Imputer", "whole", imputed_value_int64s=[4, 5, 6], replaced_value_int64=-1)
    nodes.add("Binarizer", "x", threshold=0.5)
    nodes.add("FeatureVectorizer", "x", "x", "x", inputdimensions=[2, 3, 5])
    nodes.add("FeatureVectorizer", "whole", inputdimensions=[3])
    for name in "x", "whole", "row", texts("a", "b", "c"):
        nodes.add("ArrayFeatureExtractor", name, "picks")
    x = np.float32([[0.5, -3, 2], [0, 0, 0], [-1, -2, -4]])
    holes = np.float32([[NAN, -1, 2], [INFINITY, NAN, NAN], [-1, 0, 1]])
    feeds = {"x": x, "holes": holes, "whole": x.astype(np.int64), "row": x[0], "picks": np.int64([[2], [0]])}
    nodes.check([feeds], *QUICK, sanitized=True)


def test_categories():
    nodes = Classical(word=(object, ["n", 1]), whole=(np.int64, ["n"]), real=["n"], wide=(np.float64, ["n"]))
    words, wholes = ["b", "", "é"], [2**62, -1, 3]
    for name in "word", "whole":
        nodes.add("CategoryMapper", name, cats_strings=words, cats_int64s=wholes, default_string="?", default_int64=8)
    nodes.add("LabelEncoder", "word", keys_strings=words, values_floats=[1.0, 2, 3], default_float=NAN)
    nodes.add("LabelEncoder", "word", keys_strings=words, values_strings=["x", "y", "z"])
    nodes.add("LabelEncoder", "whole", keys_int64s=[-1, 0, 1], values_int64s=[5, 3, 9])
    nodes.add("LabelEncoder", "real", keys_floats=[NAN, 0, 3.5], values_int64s=[5, 3, 9], default_int64=-7)
    doubles = {"keys_tensor": [3.5, NAN], "values_tensor": [0.1, 0.2], "default_tensor": [0.3]}
    nodes.add("LabelEncoder", "wide", **{name: numpy_helper.from_array(np.float64(v)) for name, v in doubles.items()})
    nodes.add("OneHotEncoder", "word", cats_strings=[*words, "b"])
    for name in "whole", "real", "wide":
        nodes.add("OneHotEncoder", name, cats_int64s=wholes)
        nodes.add("OneHotEncoder", name, cats_int64s=[0, 1, 2, 3])
    real = np.float32([-NAN, -0.0, 3.5, -1, 1e30])
    feeds = {
        "word": texts("é", "b", "other", "", "B").reshape(5, 1),
        "whole": np.int64([3, 2**62, -(2**63), 0, -1]),
        "real": real,
        "wide": np.float64(real),
    }
    nodes.check([feeds], *QUICK, sanitized=True)


def test_first_label_encoder_goes_both_ways():
    nodes = Classical(1, word=(object, [3]), whole=(np.int64, [3]))
    for name in "word", "whole":
        nodes.add("LabelEncoder", name, classes_strings=["a", "b"], default_string="?", default_int64=-2)
    nodes.check([{"word": texts("b", "c", "a"), "whole": np.int64([1, 2, 0])}])


def test_unknown_category_gives_a_status():
    nodes = Classical(word=(object, [2]))
    nodes.add("OneHotEncoder", "word", cats_strings=["a", "b"], zeros=0)
    compiled = backend.prepare(nodes.model(), options=QUICK[:1])
    assert compiled.run(texts("b", "a"))[0].tolist() == [[0, 1], [1, 0]]
    with pytest.raises(backend.RunError, match="not among the categories"):
        compiled.run(texts("b", "c"))


def test_linear_models():
    nodes = Classical(x=["n", 5], whole=(np.int64, [5]))
    three = {"coefficients": floats(3, 5), "intercepts": floats(3)}
    for transform in TRANSFORMS:
        nodes.add(
            "LinearClassifier", "x", results=(0, 1), classlabels_ints=[4, 2, 9], post_transform=transform, **three
        )
        nodes.add("LinearRegressor", "x", targets=3, post_transform=transform, **three)
    nodes.add("LinearClassifier", "whole", results=(0, 1), classlabels_strings=["a", "b", "c"], **three)
    nodes.add(
        "LinearClassifier", "x", results=(0, 1), classlabels_ints=[4, 2], coefficients=floats(5), intercepts=[0.1]
    )
    nodes.add("LinearRegressor", "x", coefficients=floats(5))
    nodes.add("LinearRegressor", "x", coefficients=[0.05] * 5, intercepts=[0.5], post_transform="PROBIT")
    nodes.add("LinearRegressor", "x", coefficients=[0.0] * 5 + floats(2, 5), targets=3, post_transform="SOFTMAX_ZERO")
    nodes.check([{"x": random(rows, 5), "whole": np.arange(5)} for rows in (1, 20)])


def test_one_score_for_two_classes_is_a_margin():
    """ONNX Runtime leaves the logistic function out here. The expected values are logistic regression's."""
    nodes = Classical(x=[9, 5])
    model = {"coefficients": floats(5), "intercepts": [0.25], "post_transform": "LOGISTIC"}
    nodes.add("LinearClassifier", "x", results=(0, 1), classlabels_ints=[4, 2], **model)
    chance = 1 / (1 + np.exp(-(random(9, 5) @ random(5) + np.float32(0.25))))
    expected = [np.where(chance > 0.5, 2, 4), np.stack([1 - chance, chance], 1)]
    assert_agrees(nodes.model(), [{"x": random(9, 5)}], *QUICK, expected_list=[expected])


@pytest.mark.parametrize("kernel", KERNELS)
def test_support_vector_machines(kernel):
    nodes = Classical(x=["n", 5])
    for lengths in [3, 18], [16, 1, 0, 7]:
        given = machine(lengths, kernel)
        pairs = len(given["rho"])
        nodes.add("SVMClassifier", "x", results=(0, 1), **given)
        nodes.add("SVMClassifier", "x", results=(0, 1), prob_a=[-0.7] * pairs, prob_b=floats(pairs, seed=1), **given)
    given = machine([3, 18], kernel)
    del given["classlabels_ints"], given["vectors_per_class"]
    for one_class in 0, 1:
        nodes.add("SVMRegressor", "x", n_supports=21, one_class=one_class, **given)
    nodes.check([{"x": random(rows, 5, seed=2)} for rows in (1, 37)], *QUICK, sanitized=kernel == "POLY")


def test_labels_need_no_room_for_text():
    nodes = Classical(word=(object, [100]))
    nodes.add("LabelEncoder", "word", keys_strings=["a", "b"], values_strings=["first", "second"])
    nodes.check([{"word": texts(*"ab" * 50)}], *QUICK, "--text-capacity=8")


def test_machines_without_vectors():
    nodes = Classical(x=["n", 5])
    plain = {"rho": [0.5], "kernel_params": [0.0, 0, 0]}
    nodes.add("SVMRegressor", "x", coefficients=floats(5), **plain)
    nodes.add("SVMClassifier", "x", results=(0, 1), coefficients=floats(3, 5), classlabels_ints=[4, 2, 9], **plain)
    nodes.check([{"x": random(11, 5)}])


@pytest.mark.parametrize("options", [(), ("--target=portable", "--optimize=speed")])
def test_radial_kernel_far_from_the_origin(options):
    nodes = Classical(x=["n", 5])
    nodes.add("SVMClassifier", "x", results=(0, 1), **machine([20, 9, 14], "RBF", shift=10_000))
    nodes.check([{"x": random(rows, 5, seed=2) + np.float32(10_000)} for rows in (1, 37)], "--cflags=-O0", *options)


@pytest.mark.parametrize("labels", [["z", 'a"*/', "m"], [9, -(2**63), 4]])
def test_zip_map(labels, tmp_path):
    nodes = Classical(x=["n", 3])
    name = nodes.add("ZipMap", "x", **{"classlabels_" + ("strings" if "z" in labels else "int64s"): labels})
    model, feeds = nodes.model(), {"x": random(4, 3)}
    path = save_model(model, tmp_path)
    nodes.check([feeds])
    for reference in "onnxruntime", "builtin":
        onnxcc("verify", path, "--reference", reference, *QUICK)
    assert list(backend.prepare(model, options=QUICK[:1]).run(feeds)) == run_reference(model, feeds)
    assert json.loads(onnxcc("info", "--json", path).stdout)["outputs"][0]["labels"] == labels
    assert "float [n, 3], with the labels " in onnxcc("info", path).stdout

    form = '"%s\\n", ' if "z" in labels else '"%lld\\n", (long long)'
    main = f"int main(void) {{ for (int i = 0; i < 3; i++) printf({form}model_{name}_labels[i]); }}"
    (tmp_path / "main.c").write_text(f'#include "model.h"\n#include <stdio.h>\n{main}\n')
    source = compile_model(model, tmp_path, QUICK[0])
    run("cc", "-std=c99", "-Wall", "-pedantic", "-Werror", source, tmp_path / "main.c", "-o", tmp_path / "main")
    assert run(tmp_path / "main").stdout.split() == [str(label) for label in labels]


def test_map_inputs(tmp_path):
    nodes = Classical(
        named=map_of(TensorProto.STRING, TensorProto.FLOAT),
        numbered=map_of(TensorProto.INT64, TensorProto.FLOAT),
    )
    nodes.add("DictVectorizer", "named", string_vocabulary=["c", "a", "b"])
    nodes.add("DictVectorizer", "numbered", int64_vocabulary=[30, 2, 1])
    nodes.add("DictVectorizer", "named", string_vocabulary=["b", "c", "a", "b"])
    for kind in "TO_FLOAT", "TO_INT64":
        nodes.add("CastMap", "numbered", cast_to=kind, map_form="DENSE")
        nodes.add("CastMap", "numbered", cast_to=kind, map_form="SPARSE", max_map=4)
    model, feeds = nodes.model(), {"named": {"b": 1.5, "other": 2.0, "c": 3.0}, "numbered": {30: 1.5, 0: -2.5, 2: 7.0}}
    expected = run_reference(model, feeds)
    stored = {name: {key: np.float32(value) for key, value in each.items()} for name, each in feeds.items()}
    assert_agrees(model, [stored], *QUICK, expected_list=[expected], sanitized=True)
    compiled = backend.prepare(model, options=QUICK[:1])
    assert [each.tolist() for each in compiled.run(feeds)] == [each.tolist() for each in expected]
    assert compiled.run({"named": {}, "numbered": {}})[0].tolist() == [[0, 0, 0]]
    for reference in "onnxruntime", "builtin":
        report = onnxcc("verify", save_model(model, tmp_path), "--reference", reference, *QUICK).stdout
        assert "note: output 'DictVectorizer" not in report


def test_seeded_inputs_reach_the_categories_of_each_column(tmp_path):
    nodes = Classical(words=(object, ["n", 2]), x=["n", 2])
    for column, known in enumerate([["red", "green"], ["north", "south"]]):
        picked = nodes.add("ArrayFeatureExtractor", "words", np.int64([column]))
        nodes.add("OneHotEncoder", picked, cats_strings=known, zeros=0)
    scaled = nodes.add("Scaler", "x", offset=[100.0, -300], scale=[0.5, 4])
    nodes.add("LabelEncoder", scaled, keys_floats=[1000.0, 2000], values_int64s=[1, 2])
    assert "never varies" not in onnxcc("verify", save_model(nodes.model(), tmp_path), *QUICK).stdout


def test_distances_and_hashes():
    kinds = np.int32, np.uint32, np.int64, np.uint64, np.float32, np.float64
    numbers = {np.dtype(kind).name: (np.arange(-3, 4) * 1234567891).astype(kind) for kind in kinds}
    feeds = {"x": random(3, 5), "words": texts("", "a", "abc", "abcd", "naïve words"), **numbers}
    nodes = Classical(**feeds)
    for metric in "euclidean", "sqeuclidean":
        nodes.add("CDist", "x", random(21, 5), metric=metric, domain="com.microsoft")
    for name in "words", *numbers:
        nodes.add("MurmurHash3", name, domain="com.microsoft")
        nodes.add("MurmurHash3", name, positive=0, seed=42, domain="com.microsoft")
    nodes.check([feeds], *QUICK, "--rtol=1e-5", "--atol=0", sanitized=True)


@pytest.mark.parametrize("rows", [0, 1, 21])
def test_independent_steps_of_a_scan_run_together(rows, tmp_path):
    steps = [
        node("Identity", "kept", "next"),
        node("Neg", "kept", "same"),
        node("Sub", "kept point", "difference"),
        node("ReduceSumSquare", "difference", "distance", axes=[1], keepdims=0),
        node("ReduceMax", "same", "largest", axes=[1], keepdims=0),
        node("Add", "distance largest", "sum"),
    ]
    results = {"next": ["n", 6], "distance": ["n"], "sum": ["n"], "largest": ["n"]}
    body = make_graph(steps, {"kept": ["n", 6], "point": [6]}, results)
    scan = node("Scan", "x points", "last a b c", body=body, num_scan_inputs=1, scan_input_directions=[1])
    model = make_model([scan], {"x": ["n", 6]}, ["last", "a", "b", "c"], {"points": random(rows, 6)})
    x = random(5, 6, seed=1)
    distances = ((x - random(rows, 6)[::-1, None]) ** 2).sum(2)
    largest = np.broadcast_to((-x).max(1), distances.shape)
    assert_agrees(model, [{"x": x}], "--cflags=-O0", expected_list=[[x, distances, distances + largest, largest]])
    assert "batch the steps" in onnxcc("info", save_model(model, tmp_path), "--dump-after=counts").stderr


@pytest.mark.parametrize(
    ("operator", "attributes", "message"),
    [
        ("Scaler", {"offset": [1.0, 2], "scale": [1.0]}, "offset"),
        ("Normalizer", {"norm": "L3"}, "MAX, L1, L2"),
        ("Imputer", {"imputed_value_int64s": [1]}, "imputed_value_floats"),
        ("FeatureVectorizer", {"inputdimensions": [1, 2]}, "2 values for 1 inputs"),
        ("FeatureVectorizer", {"inputdimensions": [-1]}, "inputdimensions is -1"),
        ("LabelEncoder", {"keys_floats": [1.0, 2], "values_int64s": [1]}, "the list of values"),
        ("LabelEncoder", {"keys_strings": ["a"], "values_int64s": [1]}, "the keys are string"),
        ("LabelEncoder", {"keys_floats": [1.0]}, "one list of values"),
        ("OneHotEncoder", {}, "either cats_strings or cats_int64s"),
        ("DictVectorizer", {"int64_vocabulary": [1]}, "must be a map"),
        ("ZipMap", {"classlabels_int64s": [1, 2]}, "the list of labels"),
        ("LinearRegressor", {"coefficients": floats(4)}, "features"),
        ("LinearRegressor", {"coefficients": floats(5), "targets": 2}, "2 equal rows"),
        (
            "LinearClassifier",
            {"coefficients": floats(15), "classlabels_ints": [1, 2, 3], "intercepts": [1.0]},
            "interc",
        ),
        ("SVMClassifier", machine([2, 3], "RBF") | {"vectors_per_class": [6, -1]}, "vectors_per_class is -1"),
        ("SVMClassifier", machine([2, 3], "RBF") | {"vectors_per_class": [5]}, "vectors_per_class for each"),
        ("SVMClassifier", machine([2, 3], "RBF") | {"rho": [1.0, 2]}, "rho"),
        ("SVMClassifier", machine([2, 3], "RBF") | {"coefficients": [1.0]}, "coefficients"),
        ("SVMClassifier", machine([2, 3], "RBF") | {"prob_a": [1.0]}, "prob_b"),
        ("SVMClassifier", machine([2, 3], "RBF") | {"kernel_params": [1.0]}, "gamma, coef0 and degree"),
    ],
)
def test_malformed_attributes_are_refused(operator, attributes, message):
    nodes = Classical(x=[2, 5])
    nodes.add(operator, "x", **attributes)
    assert message in refusal(nodes.model())


def test_newer_opset_is_refused(tmp_path):
    nodes = Classical(6, x=[2])
    nodes.add("Binarizer", "x")
    assert "ai.onnx.ml opset 6 is newer than 5" in refusal(nodes.model())
    compile_model(nodes.model(), tmp_path, "--assume-newest-opset")
