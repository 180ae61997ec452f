"""Operators on strings: empty, long and non-ASCII text, with no locale, and the statuses that text can give."""

# ruff: noqa: RUF001

import unicodedata

import numpy as np
import pytest
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

from tests.irregular import STRICT, assert_safely_agrees, model_of, texts, tokenizer, vectorizer
from tests.microsoft import DOMAIN
from tests.object_files import UNHARDENED, foreign_symbols, writable_sections
from tests.support import ROOT, SANITIZER_FLAGS, compile_model, node, refusal, run, run_reference

LIST = (np.object_, ["count"])
DOCUMENT = " ".join(np.random.default_rng(0).choice(["a", "É", "the", "Straße", "日"], 24000))


def test_concat_and_split():
    nodes = [
        node("StringConcat", "x endings", "joined"),
        node("StringSplit", "x", "words word_counts"),
        node("StringSplit", "x", "two two_counts", maxsplit=1),
        node("StringSplit", "joined", "fields field_counts", delimiter="é,"),
        node("StringSplit", "joined", "heads head_counts", delimiter=" ", maxsplit=2),
        node("Identity", "x", "same"),
    ]
    model = model_of(nodes, {"x": LIST}, {"endings": texts(["!"], ["é,"])})
    assert len(DOCUMENT.encode()) > 100_000
    feeds = [texts("", " a  b c  ", "é,é,x é", " ", "日本 語"), texts(""), texts(DOCUMENT)]
    assert_safely_agrees(model, [{"x": x} for x in feeds], "--text-capacity", "2M")


def test_split_follows_the_reference_where_onnx_runtime_differs():
    """That splits only at spaces, and finds no field in an empty text."""
    nodes = [node("StringSplit", "x", "words word_counts"), node("StringSplit", "x", "fields counts", delimiter=",")]
    model = model_of(nodes, {"x": LIST})
    feeds = [{"x": texts("", "a\tb\r\nc\xa0d\u3000e", ",")}, {"x": texts()}]
    assert_safely_agrees(model, feeds, expected_list=[ReferenceEvaluator(model).run(None, feed) for feed in feeds])


def normalizers(locale):
    cases = [(action, exact) for action in ("LOWER", "UPPER", "NONE") for exact in (0, 1)]
    attributes = {"stopwords": ["The", "σ", "É", "é"]} | ({"locale": locale} if locale else {})
    nodes = [
        node("StringNormalizer", "x", f"y{i}", case_change_action=action, is_case_sensitive=exact, **attributes)
        for i, (action, exact) in enumerate(cases)
    ]
    return model_of(nodes, {"x": (np.object_, [1, "count"])})


def test_normalizer_needs_no_locale():
    """ONNX Runtime needs one, so it is given the one that every machine has."""
    old = unicodedata.ucd_3_2_0
    letters = "".join(
        chr(code) for code in range(1, 0x10500) if old.category(chr(code)) not in ("Cn", "Cs", "Co", "Lo")
    )
    rows = ["", "the", "The", "Σ", "ς", "É", "İı", "the end", letters], ["The", "é"], [DOCUMENT]
    feeds = [{"x": texts(row)} for row in rows]
    expected = [run_reference(normalizers("C.UTF-8"), feed) for feed in feeds]
    assert_safely_agrees(normalizers(None), feeds, "--text-capacity", "2M", expected_list=expected)


def test_normalizer_in_the_locales_that_differ():
    cases = [("C", "LOWER"), ("tr_TR.UTF-8", "LOWER"), ("tr_TR.UTF-8", "UPPER")]
    nodes = [
        node("StringNormalizer", "x", f"y{i}", locale=locale, case_change_action=action)
        for i, (locale, action) in enumerate(cases)
    ]
    expected = [[texts("ii İı É"), texts("ıi iı é"), texts("Iİ İI É")], [texts()] * 3]
    assert_safely_agrees(
        model_of(nodes, {"x": LIST}), [{"x": texts("Ii İı É")}, {"x": texts()}], expected_list=expected
    )


def test_vectorizer():
    generator = np.random.default_rng(0)
    numbers = np.array([0, -1, 7, 2**40, -(2**63), 12, 5])
    words = texts("", "a", "é", "ab", "日本", "A", "b")
    grams = [np.unique(generator.integers(0, 6, (4 * length**2, length)), axis=0) for length in (1, 2, 3)]
    pool = np.concatenate([gram.ravel() for gram in grams])
    counts, total = [0, grams[0].size, grams[0].size + grams[1].size], sum(map(len, grams))
    columns, weights = (generator.permutation(total) + 2).tolist(), generator.random(total).tolist()
    cases = [((1, 3), 0, "TF"), ((1, 2), 2, "TFIDF"), ((2, 3), 50, "IDF"), ((3, 3), 1, "TF"), ((1, 1), 3, "TFIDF")]
    nodes = [
        vectorizer(name, f"{name}{i}", source[pool].tolist(), counts, columns, *case, weights=weights)
        for i, case in enumerate(cases)
        for name, source in (("numbers", numbers), ("words", words))
    ]
    model = model_of(nodes, {"numbers": (np.int64, ["rows", "length"]), "words": LIST})
    picks = [generator.integers(0, 7, shape) for shape in ((3, 40), (1, 1), (2, 0))]
    assert_safely_agrees(model, [{"numbers": numbers[pick], "words": words[pick.ravel()]} for pick in picks])


@pytest.mark.parametrize(
    ("pool", "counts", "columns", "words"),
    [
        ([1, 2, 3], [0, 2], [0, 1, 2], "whole n-grams"),
        ([1, 2], [0, 9], [0, 1], "whole n-grams"),
        ([1, 2], [0], [0], "an item for each"),
        ([1, 2], [0], [0, -1], "ngram_indexes is -1"),
        ([1, 1], [0], [0, 1], "repeats"),
        (["a"], [0], [0], "pool_int64s"),
    ],
)
def test_a_damaged_pool_is_refused(pool, counts, columns, words):
    assert words in refusal(model_of([vectorizer("x", "y", pool, counts, columns)], {"x": (np.int32, [4])}))


def test_casts():
    generator = np.random.default_rng(0)
    bits = generator.integers(0, 2**64, 500, np.uint64)
    special = [0, -0.0, np.nan, np.inf, -np.inf, 0.1, 1e-5, 1e-4, 1e8, 99999999.5, 12345678.5, 5e-324]
    reals = np.concatenate([special, bits.view(np.float64), generator.standard_normal(200)])
    whole = np.concatenate([[0, -1, 2**63 - 1, -(2**63)], bits[:20].view(np.int64)])
    decimals = [repr(float(real)) for real in reals if not 0 < abs(real) < 1e-307]
    decimals += ["+INF", "-inf", "NaN", " 1E3", ".5", "5.", "9007199254740993", "9007199254740993." + "0" * 900 + "1"]
    feed = {"reals": reals, "whole": whole, "decimals": texts(*decimals), "digits": texts(*map(str, whole), "12.9")}
    nodes = [node("Cast", "decimals", f"real{to}", to=to) for to in (TensorProto.DOUBLE, TensorProto.FLOAT)]
    nodes += [node("Cast", "digits", f"whole{to}", to=to) for to in (TensorProto.INT64, TensorProto.UINT64)]
    sources = [("reals", to) for to in (TensorProto.DOUBLE, TensorProto.FLOAT)]
    sources += [("whole", to) for to in (TensorProto.INT64, TensorProto.UINT64, TensorProto.INT8, TensorProto.BOOL)]
    for name, to in sources:
        nodes += [node("Cast", name, f"_{to}", to=to), node("Cast", f"_{to}", f"text{to}", to=TensorProto.STRING)]
    assert_safely_agrees(model_of(nodes, feed), [feed])


def pipeline():
    nodes = [
        node("StringNormalizer", "documents", "_lower", case_change_action="LOWER", stopwords=["-"]),
        node("StringSplit", "_lower", "_words _lengths", delimiter=" "),
        vectorizer("_words", "_counts", ["a", "é", "a", "é"], [0, 2], [0, 1, 2]),
        node("ReduceSum", "_counts first", "counts", keepdims=0),
        node("Cast", "number", "value", to=TensorProto.FLOAT),
        node("Identity", "number", "same"),
    ]
    return model_of(nodes, {"documents": LIST, "number": (np.object_, [])}, {"first": [0]})


def test_statuses_and_default_capacities(tmp_path):
    choices = {"roomy": [], "short": ["--text-capacity", "32"], "narrow": ["--capacity", "3"]}
    sources = [
        compile_model(pipeline(), tmp_path, "--target", "portable", *choices[name], name=name) for name in choices
    ]
    program = ROOT / "tests/programs/text.c"
    run("cc", *STRICT, *SANITIZER_FLAGS, "-O0", f"-I{tmp_path}", program, *sources, "-lm", "-o", tmp_path / "program")
    run(tmp_path / "program")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_optimised_text_code_has_no_warning_libc_call_or_writable_data(tmp_path, compiler):
    model = pipeline()
    model.graph.node.append(node("RegexFullMatch", "documents", "matches", pattern=r"\pL+"))
    model.graph.node.append(node("Cast", "value", "written", to=TensorProto.STRING))
    model.graph.node.append(tokenizer("_lower", "tokens", separators=["--", " "]))
    model.graph.node.append(vectorizer("tokens", "found", ["a", "b"], [0], [0, 1]))
    model.opset_import.add(domain=DOMAIN, version=1)
    for name in "matches", "written", "tokens", "found":
        model.graph.output.add(name=name)
    source, built = compile_model(model, tmp_path, "--target", "portable"), tmp_path / "model.o"
    run(compiler, "-O2", "-fPIC", *STRICT, *UNHARDENED, "-c", source, "-o", built)
    assert not foreign_symbols(built)
    assert not writable_sections(built)
