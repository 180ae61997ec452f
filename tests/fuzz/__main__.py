"""Compare random graphs with ONNX Runtime. Batches that agree are logged, so a run can be stopped and resumed."""

import argparse
import json
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.fuzz.graphs import GRAPHS_PER_BATCH, batch_settings, check_graphs


def failure_of(*settings):
    try:
        check_graphs(*settings)
    except AssertionError as error:
        return str(error)
    return None


def run_batch(batch):
    seeds, options, sanitized = batch_settings(batch)
    try:
        return batch, check_graphs(seeds, options, sanitized), None
    except AssertionError as error:
        alone = ((seed, failure_of([seed], options, sanitized)) for seed in seeds)
        return batch, None, next((f"graph {seed}: {text}" for seed, text in alone if text), str(error))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--graphs", type=int, default=10_000)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--log", type=Path, default=Path("build/fuzz.jsonl"), help="delete it to start afresh")
    arguments = parser.parse_args()
    with arguments.log.open("a+") as log, ProcessPoolExecutor(arguments.jobs) as pool:
        log.seek(0)
        done = dict(json.loads(line) for line in log)
        waiting = [batch for batch in range(arguments.graphs // GRAPHS_PER_BATCH) if batch not in done]
        for batch, counts, failure in pool.map(run_batch, waiting):
            if failure:
                print(f"batch {batch}, {failure}", flush=True)
            else:
                done[batch] = counts
                print(json.dumps([batch, counts]), file=log, flush=True)
    for name, count in sorted(sum(map(Counter, done.values()), Counter()).items()):
        print(f"{count:8} {name}")
    failed = sum(batch not in done for batch in waiting)
    print(f"{len(done) * GRAPHS_PER_BATCH} graphs agree; {failed} batches failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
