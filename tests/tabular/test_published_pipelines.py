"""Pipelines that others exported, with converters of their day, agree with ONNX Runtime."""

import numpy as np
import onnx
import pytest
from sklearn import datasets

from models import catalogue
from tests.tabular.checks import ROWS, assert_agrees_on_rows


def shuffled(loader):
    return np.random.default_rng(0).permutation(loader().data).astype(np.float32)


def passengers():
    generator = np.random.default_rng(0)
    choices = {"pclass": ["1", "2", "3"], "sex": ["female", "male"], "embarked": ["C", "Q", "S", "missing", "unseen"]}
    columns = {name: generator.choice(values, (ROWS, 1)).astype(object) for name, values in choices.items()}
    for name in "age", "fare":
        columns[name] = np.where(generator.random((ROWS, 1)) < 0.2, np.nan, generator.gamma(4, 8, (ROWS, 1)))
        columns[name] = columns[name].astype(np.float32)
    return columns


def posts(graph):
    """Subjects and bodies from the model's own vocabularies, with capitals, punctuation and unknown words."""
    generator = np.random.default_rng(0)
    pools = [field.strings for each in graph.node for field in each.attribute if field.name == "pool_strings"]

    def text(pool, length):
        words = [pool[place].decode() for place in generator.integers(len(pool), size=generator.integers(1, length))]
        endings = generator.choice([" ", " ", ", ", ".\n", " (Émile) ", "? The "], len(words))
        return "".join(word + ending for word, ending in zip(words, endings, strict=True)).capitalize()

    subjects, bodies = sorted(pools, key=len)
    return {"input": np.array([[text(subjects, 8), text(bodies, 200)] for _ in range(ROWS)], object)}


COLUMNS = {
    "skl_knn_tsne": lambda: {"input": shuffled(datasets.load_digits)},
    "skl_rf_iris": lambda: {"float_input": shuffled(datasets.load_iris)},
    "skl_titanic": passengers,
    "lgbm_pipeline": lambda: {"input": shuffled(datasets.load_iris)[:, :2]},
    "xgb_wine": lambda: {"input": shuffled(datasets.load_wine)},
}


def load(name):
    path = catalogue.published(name).path
    if not path.exists():
        pytest.skip(f"{path.name} is not in PUBLISHED_MODELS")
    return onnx.load(path)


@pytest.mark.parametrize("name", COLUMNS)
def test_agrees_with_onnx_runtime(name):
    assert_agrees_on_rows(load(name), COLUMNS[name]())


@pytest.mark.parametrize("dot", [b".", rb"\."], ids=["as_published", "mended"])
def test_text(dot):
    """Separators are patterns, so the file's "." leaves no token and every document gets the same answer."""
    model = load("skl_tfidf_logreg")
    for field in (field for each in model.graph.node for field in each.attribute if field.name == "separators"):
        field.strings[:] = [dot if separator == b"." else separator for separator in field.strings]
    assert_agrees_on_rows(model, posts(model.graph), varies=dot != b".")
