"""Seeded training data for tabular and text models."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def regression(rows: int, features: int) -> tuple[Array, Array]:
    """Correlated columns, some skewed and some counts, and a noisy target with curves, steps and interactions."""
    generator = np.random.default_rng(0)
    hidden = generator.normal(size=(rows, features)) + 0.5 * generator.normal(size=(rows, 1))
    first, second, third = (np.roll(hidden, shift, axis=1) for shift in range(3))
    terms = np.sin(2 * first) + 0.4 * first * second + (third > 0.5) * np.abs(second)
    weights = generator.choice([-1, 1], features) / np.sqrt(1 + generator.permutation(features))
    target = terms @ weights + generator.normal(0, 0.3, rows)
    hidden[:, 1::4] = 100 * np.exp(hidden[:, 1::4])
    hidden[:, 2::4] = np.round(6 * np.abs(hidden[:, 2::4]))
    return hidden.astype(np.float32), target


def classes_of(target: Array, classes: int) -> Array:
    return np.digitize(target, np.quantile(target, np.arange(1, classes) / classes))


def classification(rows: int, features: int, classes: int) -> tuple[Array, Array]:
    table, target = regression(rows, features)
    return table, classes_of(target, classes)


def word(rank: int) -> str:
    rest, last = divmod(rank, len(SYLLABLES))
    return (word(rest - 1) if rest else "") + SYLLABLES[last]


def documents(count: int, vocabulary: int, length: int, classes: int) -> tuple[Array, Array]:
    """Sentences of about `length` words in all, which follow Zipf's law. Each class favours some of the words."""
    generator = np.random.default_rng(0)
    words = np.array([word(rank) + "nrs"[: rank % 4] for rank in range(vocabulary)])
    odds = generator.lognormal(0, 0.7, (classes, vocabulary)) / np.arange(3, vocabulary + 3)
    shares = np.cumsum(odds, axis=1) / odds.sum(axis=1, keepdims=True)
    labels = generator.integers(classes, size=count)

    def document(label: int) -> str:
        drawn = words[np.searchsorted(shares[label, :-1], generator.random(1 + int(generator.gamma(3, length / 3))))]
        return " ".join(" ".join(drawn[start : start + 12]).capitalize() + "." for start in range(0, len(drawn), 12))

    return np.array([document(label) for label in labels]), labels
