"""Measure one model: build it, check every contestant's answer, then race those that answered."""

import contextlib
import os
import statistics
import time
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from bench import course
from bench.parts import RUNTIME, TREE_COMPILERS, Part
from bench.toolchain import (
    Built,
    Job,
    Recipe,
    compile_library,
    generate_emx,
    generate_ours,
    generate_trees,
    link_program,
    run,
    time_command,
)
from models.catalogue import Case
from models.inputs import Tensors, agrees, distance, fed_inputs

PROCESS_ROUNDS = 21
SPREAD_SHARE = 0.1


@dataclass
class Result:
    """`seconds` is per call for the runtimes, per operation for the peak and per byte for "memory"."""

    case: Case
    seconds: dict[str, float] = field(default_factory=dict)
    verdicts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    built: Built | None = None  # by the part's first recipe
    library_seconds: float | None = None
    has_fault: bool = False  # of ours

    def set_aside(self, contestant: str, verdict: str, reason: str) -> None:
        self.verdicts[contestant] = verdict
        self.notes.append(f"{contestant} {verdict}: {' '.join(reason.split())[:300]}")

    def record_failure(self, contestant: str, verdict: str, error: CalledProcessError) -> None:
        if error.returncode < 0:
            self.set_aside(contestant, "crashed", str(error))
        else:
            self.set_aside(contestant, verdict, error.stderr)


def shape_options(graph: onnx.GraphProto, inputs: Tensors) -> list[str]:
    """Pin the inputs whose declared shapes are not the ones that they are given."""
    return [
        f"--shape={value.name}={'x'.join(map(str, inputs[value.name].shape))}"
        for value in fed_inputs(graph)
        if tuple(dimension.dim_value for dimension in value.type.tensor_type.shape.dim) != inputs[value.name].shape
    ]


def build(result: Result, onnxcc: Path, recipe: Recipe, job: Job) -> Built | None:
    folder, built = job.directory / recipe.name, None
    if recipe.name in TREE_COMPILERS and not job.model.with_suffix(".txt").exists():
        result.verdicts[recipe.name] = "-"
        return None
    folder.mkdir(exist_ok=True)
    try:
        if recipe.is_ours:
            built = generate_ours(onnxcc, recipe, job, folder)
        else:
            built = (generate_trees if recipe.name in TREE_COMPILERS else generate_emx)(recipe, job, folder)
        built.compiling = compile_library(recipe, folder, built.libraries)
    except CalledProcessError as error:
        result.record_failure(recipe.name, "failed" if built else "refused", error)
    return built


def is_drawn_alike(answer: NDArray[Any], reference: NDArray[Any]) -> bool:
    """Random numbers differ between runtimes, so they are compared in sorted order."""
    ours, theirs = (np.sort(array.astype(np.float64), None) for array in (answer, reference))
    return bool(np.mean(np.abs(ours - theirs)) <= SPREAD_SHARE * np.std(theirs))


def check_answer(result: Result, contestant: str, is_ours: bool, job: Job, plan: course.Course) -> None:
    """Each contestant answers in a process of its own, so one that refuses or crashes does not end the others."""
    try:
        run(job.directory.parent / "race", job.directory, "answer", contestant)
    except CalledProcessError as error:
        result.record_failure(contestant, "failed" if is_ours else "refused", error)
        return
    for index, (name, reference) in enumerate(plan.all_outputs.items(), len(job.inputs)):
        answer = course.read_answer(job.directory, index, reference)
        if reference.dtype == object:
            if is_ours and not agrees(answer, reference):
                result.set_aside(contestant, "wrong", f"the texts of {name} differ")
            continue
        if result.built and result.built.draws and is_drawn_alike(answer, reference):
            continue
        difference = distance(answer, reference)
        if agrees(answer, reference) or difference <= plan.leeway.get(name, 0):
            continue
        reason = f"{name} is off by {difference:.2g}, with values up to {np.max(np.abs(reference)):.2g}"
        if is_ours:
            result.set_aside(contestant, "wrong", reason)
        else:
            # Dropping an inexact peer could only flatter us.
            result.notes.append(f"{contestant} is timed although {reason}")


def time_processes(programs: dict[str, Path], directory: Path) -> dict[str, float]:
    samples: dict[str, list[float]] = {name: [] for name in programs}
    with contextlib.chdir(directory):
        for _ in range(PROCESS_ROUNDS):
            for name, program in programs.items():
                start = time.perf_counter()
                if os.waitpid(os.posix_spawn(program, (program,), {}), 0)[1]:
                    raise RuntimeError(f"{program} failed")
                samples[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in samples.items()}


def time_all(result: Result, part: Part, job: Job, seconds: float) -> None:
    first = part.recipes[0]
    if part.times_processes and not result.verdicts:
        programs = {first.name: link_program(first, job.directory / first.name)}
        result.seconds = time_processes(programs | {RUNTIME: job.directory.parent / f"start_{RUNTIME}"}, job.directory)
        return
    names = [*(recipe.name for recipe in part.recipes), *part.peers, *([part.peak, "memory"] if part.peak else [])]
    entrants = [name for name in names if name not in result.verdicts]
    for line in run(job.directory.parent / "race", job.directory, str(seconds), *entrants).splitlines():
        name, median = line.split()
        result.seconds[name] = float(median)


def measure(case: Case, part: Part, build_folder: Path, seconds: float) -> Result:
    result, first = Result(case), part.recipes[0].name
    if not case.path.exists():
        result.set_aside(first, "skipped", f"{case.path.name} is not in the folder that PUBLISHED_MODELS names")
        return result
    try:
        model = onnx.load(case.path)
        plan = course.plan(case, model.graph)
    except Exception as error:  # ONNX Runtime's errors have no narrower base class.
        result.set_aside(first, "skipped", f"there is no reference answer: {error}")
        return result
    inputs, expected = plan.inputs, plan.all_outputs
    for name in case.shapes.keys() - inputs.keys():
        result.notes.append(f"the shape given for {name} is not used; the inputs are {', '.join(inputs)}")
    directory = build_folder / "bench" / case.name
    directory.mkdir(exist_ok=True)
    job = Job(case.path, shape_options(model.graph, inputs), inputs, len(inputs) + len(expected), directory)
    if case.pinned_for_peers:
        course.pin_shapes(model.graph, inputs)
    course.write_peer_model(directory, model)
    result.built, *_ = (build(result, build_folder / "onnxcc", recipe, job) for recipe in part.recipes)
    if part.times_library and result.built:
        command = build_folder / "onnxcc", case.path, "-o", directory / "whole.so"
        result.library_seconds = time_command(*command, *part.recipes[0].options)
    course.write_course(directory, plan, model.graph, result.built.weight_bytes if result.built else 0, part.threads)
    ours = [recipe.name for recipe in part.recipes if recipe.is_ours]
    for contestant in (*(recipe.name for recipe in part.recipes), *part.peers):
        if contestant not in result.verdicts:
            check_answer(result, contestant, contestant in ours, job, plan)
    result.has_fault = any(result.verdicts.get(name) in ("wrong", "failed", "crashed") for name in ours)
    time_all(result, part, job, seconds)
    return result
