"""Fuzz generated code under the sanitizers: any input must give an answer or a status. A run goes on from the corpus
that the last one left in the folder, where an input that breaks a model is kept too."""

import argparse
import sys
import warnings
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

    def passes(job):
        name, variant = job
        try:
            fuzzer = Fuzzer(driver, cases[name], variant, folder / f"{name}-{variant}")
            counts = fuzzer.fuzz(f"-runs={arguments.runs}", f"-max_total_time={arguments.seconds}")
            print(f"{name}-{variant}:", ", ".join(f"{count} {status}" for status, count in counts.items()), flush=True)
        except AssertionError as error:
            print(f"{name}-{variant} FAILED: {error}", flush=True)
            return False
        return True

    names = filter(is_chosen, cases)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(passes, [(name, each) for name in names for each in arguments.variant or VARIANTS]))
    print(f"{sum(results)} of {len(results)} passed")
    return int(not all(results) or not results)


if __name__ == "__main__":
    sys.exit(main())
