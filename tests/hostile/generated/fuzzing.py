"""Builds a model and driver.c under the sanitizers, and runs libFuzzer on them."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx

from tests.support import compile_model, onnxcc, run

HERE = Path(__file__).parent
STATUSES = "OK WORKSPACE DIMENSION SHAPE NULL OVERLAP INDEX CAPACITY TEXT CATEGORY".split()  # noqa: SIM905
SANITIZERS = "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-gline-tables-only", "-fuse-ld=lld"
# Small rooms make calls quick, and are soon exceeded.
ROOMS = "--capacity=16", "--text-capacity=256"
THREADS = "--threads=2"
# The options of onnxcc, and those of Clang.
VARIANTS = {
    "narrow": (["--target=portable"], ["-include", HERE / "narrow.h"]),
    "portable": (["--target=portable", "--optimize=speed"], []),
    "native": (["--target=native"], []),
}
if "avx512f" in Path("/proc/cpuinfo").read_text():
    VARIANTS["avx2"] = ["--target=avx2"], []
MOST_CODES, KINDS, NEAR_POWER = 32, 8, 7
# As codes of a text, they make the driver pass NULL or a text that lies in the workspace.
NULL_TEXT, TEXT_IN_WORKSPACE = -1, -2


@dataclass
class Case:
    """`example` gives values to the arguments that it names. A dimension called n5 is 5 by default; others are 1."""

    model: onnx.ModelProto | Path
    example: dict = field(default_factory=dict)
    options: tuple = ROOMS
    most_bytes: int = 1 << 20


def code_of(value, is_real):
    """The two bytes of draw.h for the number, or for one near it."""
    if not np.isfinite(value):
        return bytes(2)
    for power in range(7, 64):
        if (step := abs(int(value)) - 2**power + 1) in (0, 1, 2):
            return bytes([NEAR_POWER + KINDS * step, power + 64 * (value < 0)])
    halvings = max((count for count in range(7) if is_real and abs(value) * 2**count < 128), default=0)
    return bytes([KINDS * halvings, int(value * 2**halvings) % 256])


def seed_of(arguments, example):
    codes, texts = [bytes([1, 6])], []
    for argument in arguments:
        name, count = argument.get("name", ""), argument.get("count", 1)
        if argument["role"] in ("output", "found_size"):
            continue
        is_extent = argument["role"] == "dimension" and name[1:].isdigit()
        values = np.ravel(example.get(name, int(name[1:]) if is_extent else 1))[:MOST_CODES].tolist() or [0]
        if isinstance(values[0], str):
            values = [texts.append(text) or len(texts) - 1 for text in values]
        for i in range(min(count, MOST_CODES) if isinstance(count, int) else MOST_CODES):
            codes.append(code_of(values[i % len(values)], argument.get("type") in ("float", "double")))
    return b"".join(codes) + "\0".join(texts).encode()


def build_driver(folder):
    driver = Path(folder) / "driver"
    # The driver's own branches are no coverage, so only the link names the fuzzer.
    run("clang", "-O1", "-c", HERE / "driver.c", "-o", f"{driver}.o")
    run("clang", *SANITIZERS, "-fsanitize=fuzzer", "-rdynamic", f"{driver}.o", "-ljansson", "-o", driver)
    return driver


class Fuzzer:
    """One variant of one model. Its folder keeps the C, the corpus and any input that breaks it."""

    def __init__(self, driver, case, variant, folder):
        self.driver, self.case, self.folder = driver, case, Path(folder)
        (self.folder / "corpus").mkdir(parents=True, exist_ok=True)
        options, flags = VARIANTS[variant]
        source = compile_model(case.model, self.folder, "--describe", *options, *case.options)
        model = case.model if isinstance(case.model, Path) else source.with_suffix(".onnx")
        self.arguments = json.loads(onnxcc("info", "--json", model, *options, *case.options).stdout)["arguments"]
        self.source, self.library = source, source.with_suffix(".so")
        self.flags = [*flags, *["-fopenmp"] * (THREADS in case.options)]

    def build(self):
        flags = *SANITIZERS, "-fsanitize=fuzzer-no-link", *self.flags, "-shared", "-fPIC"
        run("clang", *flags, self.source, "-o", self.library)
        return self

    def count_statuses(self, *words):
        settings = {"MODEL_LIBRARY": str(self.library), "MOST_BYTES": str(self.case.most_bytes)}
        settings["ASAN_OPTIONS"] = "exitcode=99:detect_leaks=0:quarantine_size_mb=4:malloc_context_size=0"
        settings["OMP_WAIT_POLICY"] = "passive"
        result = run(self.driver, "-verbosity=0", "-timeout=60", *words, env=settings, cwd=self.folder)
        return +Counter(dict(zip(STATUSES, map(int, result.stdout.split()), strict=True)))

    def status_of(self, **changes):
        """The status of one call, on the example with these changes."""
        (self.folder / "corpus/example").write_bytes(seed_of(self.arguments, self.case.example | changes))
        (status,) = self.count_statuses("corpus/example")
        return status

    def fuzz(self, *words):
        """Counts the calls by their status. It asserts that none breaks a promise."""
        seed = seed_of(self.arguments, self.case.example)
        (self.folder / "corpus/example").write_bytes(seed)
        return self.count_statuses("corpus", f"-max_len={len(seed) + 1000}", "-print_funcs=0", *words)
