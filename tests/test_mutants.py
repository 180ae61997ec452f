"""A seeded sample of what make fuzz-compiler does: a damaged model is refused, or its C compiles."""

import random
import subprocess

import pytest

from tests.hostile.compiler.corpus import is_accepted, seed_cases, with_constants
from tests.support import ONNXCC, save_model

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
