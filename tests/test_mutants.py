"""A seeded sample of what make fuzz-compiler does: a damaged model is refused, or its C compiles."""

import random
import subprocess

import pytest
from onnx import TensorProto

from tests.hostile.compiler.corpus import COMPILERS, is_accepted, seed_cases, with_constants
from tests.support import ONNXCC, make_model, node, onnxcc, run, save_model

MUTANT = ONNXCC.parent / "tests/hostile/compiler/mutant"


@pytest.mark.parametrize("seed", range(2))
def test_mutants_are_refused_or_compile(tmp_path, seed):
    chance, cases, outcomes = random.Random(seed), seed_cases(), set()
    for number in range(24):
        parents = [save_model(with_constants(chance.choice(cases)), tmp_path, name) for name in "ab"[: 1 + number % 2]]
        data = bytearray(subprocess.check_output([MUTANT, str(chance.getrandbits(31)), *parents]))
        if number % 4 == 0:
            data[chance.randrange(len(data))] = chance.randrange(256)
        (tmp_path / f"{number}.onnx").write_bytes(data)
        outcomes.add(is_accepted(tmp_path / f"{number}.onnx", sanitized=True))
    assert outcomes == {True, False}


def test_kernels_define_the_ends_of_each_integer(tmp_path):
    names = [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
    model = make_model([node("Cast", "x", name, to=getattr(TensorProto, name)) for name in names], {"x": [3]}, names)
    onnxcc(save_model(model, tmp_path), "--target=cuda", "-o", tmp_path / "model.cu")
    run(*COMPILERS["cuda"], tmp_path / "model.cu")
