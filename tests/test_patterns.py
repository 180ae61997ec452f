"""RegexFullMatch against RE2, which ONNX Runtime uses. PATTERN_COUNT=3000 lengthens the run of random patterns."""

# ruff: noqa: RUF001, SIM905

import os
from itertools import product
from random import Random

import numpy as np
import pytest

from tests.irregular import assert_safely_agrees, model_of, texts
from tests.support import node, refusal

WRITTEN = r"""
    (?i)straße (?i)ς+ (?i)\x{390} (?i)[^k] (?i)\W (?i)\P{Lu} (?i:a)a a(?i)a|b (?i)a(?-i)a (?s). (?U)a+? (?m)a$\n^b \Aa\z
    \pL+ \p{Lu}\p{Ll}* \PL \p{^L} \P{^Greek}+ \p{Han}+ [\p{Cyrillic}\d]+ \pN \p{Sc} \pZ \pC \p{Any} \p{Common}
    [[:alpha:]]+ [[:^alpha:]] [[:punct:][:space:]] [[:cntrl:]] [[:xdigit:]]{2} []a] [^]a] [a-] [\d-z] [a-b-c] [[:a]
    \x41 \x{1F600} \101 \0? \v \s \_ \Qa.\E \Q[ a\Q\E* { a{,2} a{02} a{0} a{1,}? (?P<name>a)(?<other>b) (?) () (|a)+ ^*
    (a*)*b (\w+\s?)*$ \pL{300,} [^\x00-\x{10FFFF}] [\x{10FFFE}-\x{10FFFF}] .*a.{9} a+(?i){2} a*\Q\E* (?P<e‿́>a)
""".split()
SAMPLES = [
    *"aAbkK\u212aſé\n\v\t -]_[{:1٣€😀\xa0\u200b\u0378\U0010ffff",
    "",
    "aa",
    "Aa",
    "aA",
    "ab",
    "a.",
    "a\nb",
    "a{,2}",
    "a{02}",
]
SAMPLES += ["STRAẞE", "strasse", "Σσς", "\u1fd3", "Émile", "日本", "да1", "é" * 1000, "a" * 5000 + "!"]
ATOMS = ["a", "b", "B", "é", ".", r"\n", "[ab]", "[^a]", r"\w", r"\W", r"\pL", r"\b", r"\B", "^", "$", r"\A", r"\z"]
REPEATS = ["", "", "", "*", "+", "?", "*?", "{2}", "{0,2}", "{2,}"]


def matcher(*patterns):
    nodes = [node("RegexFullMatch", "x", f"y{i}", pattern=pattern) for i, pattern in enumerate(patterns)]
    return model_of(nodes, {"x": (np.object_, ["count"])})


def random_pattern(generator, depth):
    def part():
        if depth == 0 or generator.random() < 0.6:
            return generator.choice(ATOMS)
        return f"({generator.choice(['', '?:', '?i:', '?m:', '?s:', '?-m:'])}{random_pattern(generator, depth - 1)})"

    def sequence():
        return "".join(part() + generator.choice(REPEATS) for _ in range(generator.randint(0, 3)))

    return "|".join(sequence() for _ in range(generator.randint(1, 2)))


def test_the_syntax():
    assert_safely_agrees(matcher("", *WRITTEN), [{"x": texts(*SAMPLES)}, {"x": texts()}])


@pytest.mark.parametrize("seed", range(int(os.environ.get("PATTERN_COUNT", "60")) // 60))
def test_random_patterns(seed):
    generator = Random(seed)
    patterns = [generator.choice(["", "(?m)"]) + random_pattern(generator, 2) for _ in range(60)]
    short = ["".join(letters) for length in range(5) for letters in product("abÉ\n ", repeat=length)]
    assert_safely_agrees(matcher(*patterns), [{"x": texts(*short)}])


REFUSED = {
    "a ) is missing": ["(a"],
    "closes nothing": ["a)"],
    "ends too soon": ["[a", "a\\", r"\p{L", "[a-"],
    "must follow": ["*", "a**", "a|+"],
    "at most 1000": ["a{1001}", "a{3,2}", "(" * 1001],
    "back references": [r"(a)\1"],
    "look": ["(?=a)", "(?<!a)", "(?i-)", "(?"],
    "no such escape": [r"\Z", r"[\b]", r"\é"],
    "single byte": [r"\C"],
    "no class": [r"\p{Cn}", "[[:foo:]]", r"\pé"],
    "backwards": ["[b-a]"],
    "code is not valid": [r"\x{110000}", r"\xg"],
    "longer than": ["a" * 70000],
    "too complex": ["[ab]*a[ab]{30}", "((a{1000}){1000}){1000}", "(((){1000}){1000}){1000}", "(?i)" + r"\pL" * 20000],
}


@pytest.mark.parametrize("words", REFUSED)
def test_refusals(words):
    for pattern in REFUSED[words]:
        assert words in refusal(matcher(pattern)), pattern
