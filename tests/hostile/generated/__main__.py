"""Fuzz generated code under the sanitizers: any input must give an answer or a status. A run goes on from the corpus
that the last one left in the folder, where an input that breaks a model is kept too."""

import argparse
import hashlib
import json
import sys
import warnings
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
from onnx.backend.test.case.node import collect_testcases

from tests.fuzz.builder import model_of
from tests.fuzz.graphs import random_graph
from tests.hostile.generated.cases import CASES, opened
from tests.hostile.generated.fuzzing import VARIANTS, Case, Fuzzer, build_driver
from tests.support import declare, onnxcc, save_model

GRAPHS = 200


def stock_cases(folder):
    """The first of ONNX's own cases for each operator, with open dimensions, if it compiles so."""
    warnings.simplefilter("ignore")
    # A loop takes as many steps as it is told to.
    seen = {"Loop"}
    for stock in collect_testcases():
        graph, values = stock.model.graph, stock.data_sets[0][0]
        operator = graph.node[0].op_type
        if len(graph.node) > 1 or operator in seen or not all(isinstance(v, np.ndarray | np.generic) for v in values):
            continue
        example = {declared.name: np.asarray(value) for declared, value in zip(graph.input, values, strict=True)}
        del graph.input[:]
        graph.input.extend(declare(name, opened(name, value)) for name, value in example.items())
        if example and onnxcc("info", save_model(stock.model, folder), status=None).returncode == 0:
            seen.add(operator)
            yield f"onnx_{operator}", Case(stock.model, example)


def random_case(seed):
    """A graph of `make fuzz`."""
    b, results = random_graph(seed, Counter())
    model, example = model_of(b.nodes, b.inputs, list(results), b.constants), dict(b.feeds()[0])
    for value in model.graph.input:
        for declared, extent in zip(value.type.tensor_type.shape.dim, example[value.name].shape, strict=True):
            example[declared.dim_param] = extent
    return Case(model, example, ("--capacity=64", "--text-capacity=4096"), 1 << 22)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.hostile.generated", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="GLOB", help="the cases, such as 'onnx_*'")
    parser.add_argument("--model", type=Path, help="fuzz this file instead")
    parser.add_argument("--options", default="", help="those of onnxcc for that file")
    parser.add_argument("--variant", action="append", choices=VARIANTS)
    parser.add_argument("--variants", type=int, help="take only so many of them for each case, picked by its name")
    parser.add_argument("--resume", action="store_true", help="skip what has passed with the same C and effort")
    parser.add_argument("--runs", type=int, default=100_000, help="for each case and variant")
    parser.add_argument("--seconds", type=int, default=10, help="the most for each case and variant")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--folder", type=Path, default=Path("build/fuzz-generated"))
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    driver = build_driver(folder)

    def is_chosen(name):
        return any(fnmatchcase(name, pattern) for pattern in arguments.patterns)

    cases = CASES | {f"graph_{seed}": random_case(seed) for seed in range(GRAPHS) if is_chosen(f"graph_{seed}")}
    if arguments.model:
        cases = {arguments.model.stem: Case(arguments.model, {}, tuple(arguments.options.split()), 1 << 28)}
    elif any(pattern.startswith(("*", "onnx")) for pattern in arguments.patterns):
        cases = cases | dict(stock_cases(folder))

    def variants_of(name):
        variants = arguments.variant or list(VARIANTS)
        first = zlib.crc32(name.encode()) % len(variants)
        return (variants[first:] + variants[:first])[: arguments.variants]

    def statuses_of(job):
        name, variant = job
        effort = f"-runs={arguments.runs}", f"-max_total_time={arguments.seconds}"
        try:
            fuzzer = Fuzzer(driver, cases[name], variant, folder / f"{name}-{variant}")
            record = fuzzer.folder / f"passed-{hashlib.sha1(fuzzer.source.read_bytes()).hexdigest()}{''.join(effort)}"
            if not (arguments.resume and record.exists()):
                record.unlink(missing_ok=True)
                record.write_text(json.dumps(fuzzer.build().fuzz(*effort)))
        except AssertionError as error:
            print(f"{name}-{variant} FAILED: {error}", flush=True)
            return None
        counts = json.loads(record.read_text())
        print(f"{name}-{variant}:", ", ".join(f"{count} {status}" for status, count in counts.items()), flush=True)
        return counts

    jobs = [(name, variant) for name in filter(is_chosen, cases) for variant in variants_of(name)]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = [counts for counts in pool.map(statuses_of, jobs) if counts is not None]
    print(f"{len(passed)} of {len(jobs)} passed, on {sum(sum(counts.values()) for counts in passed)} inputs")
    return int(len(passed) < len(jobs) or not jobs)


if __name__ == "__main__":
    sys.exit(main())
