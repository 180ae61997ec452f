"""Everything that needs a GPU, in one run that keeps to a time budget: answers, times and compute-sanitizer.

It exits with 1 if something failed, with 2 if nothing did but time ran out, and otherwise with 0.
"""

import argparse
import contextlib
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from bench.gpu_subjects import ABSENT, NETWORKS, Clock, Subject, build_network, export_subject
from bench.gpu_timing import has_cuda_provider, latencies, starts

BATCHES = 1, 32
STARTED = "linear", "mobilenet_v2", "resnet50"
SANITIZER_TOOLS = "memcheck", "racecheck", "synccheck"
# The share of the budget at which each stage stops.
EXPORTS, BUILDS, TIMES, STARTS, SANITIZERS = 0.3, 0.42, 0.68, 0.8, 0.96


class Check:
    def __init__(self, seconds: float, device: str) -> None:
        self.clock, self.device = Clock(seconds), device
        self.notes: dict[str, list[str]] = {"skipped": [], "out of time": [], "FAILED": []}

    def note(self, kind: str, text: str) -> None:
        self.notes[kind].append(text)
        print(f"{kind}: {text}")

    def skip(self, text: str) -> None:
        self.note("skipped", text)

    def has_time(self, share: float, step: str) -> bool:
        if self.clock.left(share) <= 0:
            self.note("out of time", step)
        return self.clock.left(share) > 0

    @contextlib.contextmanager
    def step(self, name: str) -> Iterator[None]:
        """One step's failure must not cost the others their turn on the GPU."""
        try:
            yield
        except subprocess.TimeoutExpired:
            self.note("out of time", name)
        except subprocess.CalledProcessError as error:
            said = f"{error.stdout}{error.stderr}".strip()
            self.note("skipped" if "Device not supported" in said else "FAILED", f"{name}: {said[:600] or error}")
        except Exception as error:
            self.note("FAILED", f"{name}: {error!r:.600}")

    def answer(self, subject: Subject, onnxcc: list[str]) -> Subject | None:
        with self.step(f"answer of {subject}"):
            subject.build(self.clock, BUILDS, onnxcc)
            self.clock.run(BUILDS, *subject.command())
            if not (error := subject.error(subject.written())) <= 1:
                raise ValueError(f"its error is {error:.3g} times what is allowed")
            print(f"answer of {subject}: agrees, with {error:.1%} of the allowed error")
            return subject
        return None

    def answers(self, names: list[str], onnxcc: list[str], folder: Path) -> list[Subject]:
        """The subjects that agree. One is built while the next is exported."""
        builds = []
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for name in names:
                if NETWORKS[name] in ABSENT:
                    self.skip(f"{name}, which needs {NETWORKS[name]}")
                elif self.has_time(EXPORTS, f"export of {name}"):
                    with self.step(f"export of {name}"):
                        network = build_network(name)
                        for batch in BATCHES:
                            builds.append(
                                pool.submit(self.answer, export_subject(name, network, batch, folder), onnxcc)
                            )
        return [subject for build in builds if (subject := build.result())]

    def times(self, subjects: list[Subject]) -> None:
        for batch in BATCHES:
            ratios = {}
            for subject in subjects:
                if subject.batch == batch and subject.name != "linear" and self.has_time(TIMES, f"time of {subject}"):
                    with self.step(f"time of {subject}"):
                        seconds = latencies(subject, self.device, self.skip)
                        print(f"time of {subject}: {compared(seconds, 1e6, 'us')}")
                        if "PyTorch" in seconds:
                            ratios[subject.name] = seconds["PyTorch"] / seconds["onnxcc"]
            if ratios:
                mean, lowest = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
                print(f"batch {batch}, PyTorch's time over ours on {len(ratios)} networks:", end=" ")
                print(f"geometric mean {mean:.2f}x, lowest {ratios[lowest]:.2f}x ({lowest})")

    def starts(self, subjects: list[Subject]) -> None:
        for subject in subjects:
            if subject.batch == 1 and subject.name in STARTED:
                with self.step(f"start of {subject}"):
                    print(
                        f"start of {subject}: {compared(starts(subject, self.device, self.clock, STARTS), 1e3, 'ms')}"
                    )

    def sanitizers(self, subjects: list[Subject]) -> None:
        program = shutil.which("compute-sanitizer", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
        if not program or self.device != "cuda":
            self.skip("compute-sanitizer, which needs a GPU and the toolkit")
            return

        def sanitize(tool: str, subject: Subject) -> None:
            with self.step(f"{tool} of {subject}"):
                self.clock.run(SANITIZERS, program, f"--tool={tool}", "--error-exitcode=1", *subject.command())
                print(f"{tool} of {subject}: clean")

        with ThreadPoolExecutor(4) as pool:
            for tool in SANITIZER_TOOLS:
                for subject in subjects:
                    if subject.batch == 1 or tool == "memcheck":
                        pool.submit(sanitize, tool, subject)

    def finish(self) -> int:
        counts = ", ".join(f"{len(texts)} {kind.lower()}" for kind, texts in self.notes.items())
        print(f"after {-self.clock.left(0):.0f} s: {counts}", flush=True)
        return 1 if self.notes["FAILED"] else 2 if self.notes["out of time"] else 0

    def abandon(self) -> None:
        """For a call that hangs inside a library."""
        self.note("FAILED", "a step did not return within the budget")
        os._exit(self.finish())


def compared(seconds: dict[str, float], scale: float, unit: str) -> str:
    return ", ".join(
        f"{name} {value * scale:.1f} {unit}" + f" ({value / seconds['onnxcc']:.2f}x)" * (name != "onnxcc")
        for name, value in seconds.items()
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NETWORK", help=f"of {', '.join(NETWORKS)} (default: all)")
    parser.add_argument("--onnxcc", default="build/portable/onnxcc", help="the command, with any options")
    parser.add_argument("--seconds", type=float, default=430, help="the budget, once PyTorch is imported")
    parser.add_argument("--rehearse", action="store_true", help="under python -m tests.cuda, with PyTorch on the CPU")
    arguments = parser.parse_args()
    onnxcc = shlex.split(arguments.onnxcc)
    if unknown := set(arguments.names) - NETWORKS.keys():
        parser.error(f"no network is called {', '.join(unknown)}")
    if not shutil.which(onnxcc[0]):
        parser.error(f"there is no {onnxcc[0]}; make portable builds it")
    if not arguments.rehearse and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU")
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    check = Check(arguments.seconds, "cpu" if arguments.rehearse else "cuda")
    watchdog = threading.Timer(arguments.seconds, check.abandon)
    watchdog.daemon = True
    watchdog.start()
    print("When it was written, this check had never run on a GPU: a failure may be its own.")
    place = "A REHEARSAL on the CPU, whose times mean nothing" if arguments.rehearse else torch.cuda.get_device_name()
    print(f"{place}. PyTorch {torch.__version__}, in float32 without TF32.")
    print(f"Expected answers: {'PyTorch' if 'onnxruntime' in ABSENT else 'ONNX Runtime'} on the CPU.")
    if not has_cuda_provider():
        check.skip("ONNX Runtime's CUDA provider, which is not installed")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CUDA_CACHE_PATH"] = f"{folder}/cache"
        subjects = check.answers(arguments.names or list(NETWORKS), onnxcc, Path(folder))
        check.times(subjects)
        check.starts(subjects)
        check.sanitizers(subjects)
    return check.finish()


if __name__ == "__main__":
    sys.exit(main())
