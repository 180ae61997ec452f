"""Tokenizer against ONNX Runtime, by itself and as part of TfIdfVectorizer, and what long documents cost."""

import re
from itertools import product
from random import Random

import numpy as np
import pytest

from tests.irregular import STRICT, assert_safely_agrees, texts, tokenizer, vectorizer, with_tokenizers
from tests.support import QUICK, ROOT, SANITIZER_FLAGS, assert_agrees, compile_model, node, refusal, run
from tests.test_patterns import random_pattern

LIST = (np.object_, ["count"])
DOCUMENTS = [
    "",
    "The cat, the hat.",
    "a",
    " \n\n ",
    "Ünï cödé 日本語 😀!",
    "ab--ba-;-a;;b",
    "a" * 200 + "b " + "a" * 301,
    "#",
]
MODES = [
    {"tokenexp": "[a-zA-Z0-9_]+"},
    {"tokenexp": r"\b\w\w+\b", "mark": 1},
    {"tokenexp": r"\pL+|\S", "mincharnum": 3, "pad_value": ""},
    {"tokenexp": "a|(aa)+b|^.|.$"},
    {"tokenexp": "a|a+b", "mincharnum": 2},
    {"tokenexp": "a*"},
    {"tokenexp": "."},
    {"separators": [""], "mark": 1, "pad_value": "é"},
    {"separators": [" ", ",", r"\.", "-+"]},
    {"separators": [";", "--", "^a", "b$", "日"], "mincharnum": 2},
    {"separators": [r"\b.", "a+b"], "mark": 1},
    {"separators": [" ", ".", r"\?"]},
]


def test_modes():
    nodes = [tokenizer("x", f"y{i}", **mode) for i, mode in enumerate(MODES)] + [tokenizer("grid", "z", **MODES[1])]
    model = with_tokenizers(nodes, {"x": LIST, "grid": (np.object_, [2, "columns"])})
    feeds = [{"x": texts(*row), "grid": texts(*row).reshape(2, -1)} for row in (DOCUMENTS, ["", ""], [" ", "-"])]
    assert_safely_agrees(model, feeds)


def test_random_patterns():
    """A separator must not match nothing, or ONNX Runtime reads past the end of the text."""
    generator = Random(0)
    modes = [{"tokenexp": f"({random_pattern(generator, 2)})"} for _ in range(15)]
    modes += [{"separators": [f"({random_pattern(generator, 1)})[ab]" for _ in range(2)]} for _ in range(10)]
    nodes = [tokenizer("x", f"y{i}", mincharnum=generator.randint(1, 2), **mode) for i, mode in enumerate(modes)]
    documents = ["".join(letters) for letters in product("abÉ\n ", repeat=3)]
    documents += ["".join(generator.choices("abÉ\n ", weights, k=300)) for weights in product((1, 40), repeat=5)]
    assert_safely_agrees(with_tokenizers(nodes, {"x": LIST}), [{"x": texts(*documents)}])


def test_the_evaluator_and_constant_folding_cut_texts_alike():
    nodes = [tokenizer("x", "y", **MODES[0]), tokenizer("known", "z", **MODES[1]), node("StringSplit", "x", "words _n")]
    nodes.append(vectorizer("z", "counts", ["cat", "the"], [0], [0, 1], (1, 1)))
    model = with_tokenizers(nodes, {"x": LIST}, {"known": texts(*DOCUMENTS)})
    feeds = [{"x": texts("a b c", "Hello, world")}]
    assert_safely_agrees(model, feeds)
    assert_agrees(model, feeds, *QUICK, "--reference", "builtin", expected_list=[[]])


def test_counting_without_storing_the_tokens():
    """Where the padding or a mark is a word, or a row has several texts, the tokens must be stored after all."""
    pool = ["the", "cat", "a", "ünï", "語", "the", "cat", "the", "hat", "a", "b"]
    normalizer = {"case_change_action": "LOWER", "locale": "C.UTF-8"}
    nodes = [node("StringNormalizer", "x", "_lower", stopwords=["A", "ÜNÏ"], **normalizer)]
    pools = [pool] * len(MODES) + [["#", *pool[1:]], [*pool[:-2], "\2", "the"]]
    for i, (mode, words) in enumerate(zip([*MODES, *MODES[:2]], pools, strict=True)):
        nodes.append(tokenizer("_lower", f"_tokens{i}", **mode))
        nodes.append(vectorizer(f"_tokens{i}", f"y{i}", words, [0, 5], list(range(8)), (1, 2), i % 2))
    for name in ("one", "two"):
        nodes += [tokenizer(name, f"_{name}", **MODES[0]), node("Flatten", f"_{name}", f"_flat{name}")]
        nodes.append(vectorizer(f"_flat{name}", f"z{name}", pool, [0, 5], list(range(8)), (1, 2)))
    model = with_tokenizers(nodes, {"x": LIST, "one": (np.object_, ["count", 1]), "two": (np.object_, ["half", 2])})
    rows = [texts(*DOCUMENTS), texts("ünï", "a"), texts("the", "cat")]
    assert_safely_agrees(model, [{"x": x, "one": x.reshape(-1, 1), "two": x.reshape(-1, 2)} for x in rows])


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({}, "either separators or tokenexp"),
        ({"tokenexp": ".", "mincharnum": 2}, "mincharnum must be 1"),
        ({"tokenexp": "a", "mincharnum": 0}, "mincharnum is 0"),
        ({"separators": [" ", "("]}, "a ) is missing"),
    ],
)
def test_refusals(attributes, words):
    assert words in refusal(with_tokenizers([tokenizer("x", "y", **attributes)], {"x": LIST}))


def counter(width, **mode):
    """Sums the counts of "a" and of many other words."""
    nodes = [
        node("StringNormalizer", "x", "_lower", case_change_action="LOWER"),
        tokenizer("_lower", "_tokens", **mode),
        vectorizer("_tokens", "_counts", ["a", *(f"w{i}" for i in range(1, width))], [0], list(range(width)), (1, 1)),
        node("ReduceL1", "_counts last", "y", keepdims=0),
    ]
    return with_tokenizers(nodes, {"x": LIST}, {"last": [1]})


def test_capacities(tmp_path):
    choices = {"open": [], "pinned": ["--dim", "count=1024"], "short": ["--text-capacity", "32"]}
    choices["narrow"] = ["--capacity", "2"]
    model = counter(20_000, tokenexp=r"\w+")
    sources = [compile_model(model, tmp_path, "--target", "portable", *choices[name], name=name) for name in choices]
    program = ROOT / "tests/programs/documents.c"
    run("cc", *STRICT, *SANITIZER_FLAGS, "-O0", f"-I{tmp_path}", program, *sources, "-lm", "-o", tmp_path / "program")
    run(tmp_path / "program")


COUNTING_PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "model.h"
static long blocks;
void __sanitizer_cov_trace_pc(void) { blocks++; }
int main(int count, char **lengths) {
    while (--count) {
        size_t length = (size_t)atol(*++lengths), size = model_workspace_size(1);
        const char *text = memset(calloc(length + 1, 1), 'a', length);
        float y;
        blocks = 0;
        if (model_run(malloc(size), size, 1, &text, &y))
            return 1;
        printf("%ld\\n", blocks);
    }
}
"""


def blocks_run(folder, model, *lengths):
    """How many basic blocks the model runs on a text of each length."""
    source = compile_model(model, folder, "--target", "portable")
    (folder / "main.c").write_text(COUNTING_PROGRAM)
    run("cc", "-fsanitize-coverage=trace-pc", "-c", source, "-o", folder / "model.o")
    run("cc", folder / "main.c", folder / "model.o", "-lm", "-o", folder / "program")
    return [int(count) for count in re.findall(r"\d+", run(folder / "program", *map(str, lengths)).stdout)]


@pytest.mark.parametrize(
    "mode", [{"tokenexp": "a|(aaa)+b"}, {"tokenexp": "a|a+b", "mincharnum": 2}, {"separators": ["a+b"]}]
)
def test_failed_attempts_are_not_read_again(tmp_path, mode):
    short, long = blocks_run(tmp_path, counter(8, **mode), 2_000, 20_000)
    assert long < 11 * short


def test_work_does_not_grow_with_the_vocabulary(tmp_path):
    [small], [large] = (blocks_run(tmp_path, counter(width, tokenexp="a"), 9) for width in (99, 20_000))
    assert large < 2 * small
