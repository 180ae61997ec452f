"""What the tests of sorting, random draws and text share."""

import numpy as np

from tests.support import SANITIZER_FLAGS, assert_agrees, make_model

STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Wdouble-promotion", "-Wvla", "-Werror"]


def texts(*items):
    return np.array(items, object)


def model_of(nodes, inputs, initializers=None, opset=20):
    """Returns all that the nodes make, but for names that start with an underscore."""
    outputs = [name for made in nodes for name in made.output if not name.startswith("_")]
    return make_model(nodes, inputs, outputs, initializers, opset)


def assert_safely_agrees(model, feeds_list, *options, **keywords):
    """Exactly, with no warning and under the sanitizers. Routines are plain C, so one variant is enough."""
    flags = " ".join([*SANITIZER_FLAGS, *STRICT, "-O0"])
    exact = ["--rtol", "0", "--atol", "0"]
    assert_agrees(
        model, feeds_list, "--target", "portable", "--cflags", flags, *exact, *options, sanitized=True, **keywords
    )
