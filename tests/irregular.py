"""What the tests of sorting, random draws and text share."""

import numpy as np

from tests.microsoft import DOMAIN
from tests.support import SANITIZER_FLAGS, assert_agrees, make_model, node

STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Wdouble-promotion", "-Wvla", "-Werror"]


def texts(*items):
    return np.array(items, object)


def model_of(nodes, inputs, initializers=None, opset=20):
    """Returns all that the nodes make, but for names that start with an underscore."""
    outputs = [name for made in nodes for name in made.output if not name.startswith("_")]
    return make_model(nodes, inputs, outputs, initializers, opset)


def vectorizer(source, result, pool, counts, columns, lengths=(1, 3), skips=0, mode="TF", **attributes):
    attributes["pool_strings" if isinstance(pool[0], str) else "pool_int64s"] = pool
    attributes |= {"min_gram_length": lengths[0], "max_gram_length": lengths[1], "max_skip_count": skips}
    return node("TfIdfVectorizer", source, result, ngram_counts=counts, ngram_indexes=columns, mode=mode, **attributes)


def tokenizer(source, result, **attributes):
    return node(
        "Tokenizer", source, result, domain=DOMAIN, **{"mark": 0, "mincharnum": 1, "pad_value": "#"} | attributes
    )


def with_tokenizers(nodes, inputs, initializers=None):
    model = model_of(nodes, inputs, initializers)
    model.opset_import.add(domain=DOMAIN, version=1)
    return model


def assert_safely_agrees(model, feeds_list, *options, **keywords):
    """Exactly, with no warning and under the sanitizers. Routines are plain C, so one variant is enough."""
    flags = " ".join([*SANITIZER_FLAGS, *STRICT, "-O0"])
    exact = ["--rtol", "0", "--atol", "0"]
    assert_agrees(
        model, feeds_list, "--target", "portable", "--cflags", flags, *exact, *options, sanitized=True, **keywords
    )
