"""Measure one model: build it, check every contestant's answer, then race those that answered."""

from dataclasses import dataclass, field
from pathlib import Path
from subprocess import CalledProcessError

import numpy as np
import onnx

from bench import course
from bench.toolchain import Toolchain, compile_library, count_work, generate, run
from models.catalogue import Case
from models.inputs import Reference, Tensors, agrees, draw_inputs, fed_inputs

OURS = "onnxcc"
PEERS = ("onnxruntime", "openvino")


@dataclass
class Result:
    """`seconds` is per call for the runtimes, per operation for "arithmetic" and per byte for "memory"."""

    case: Case
    seconds: dict[str, float] = field(default_factory=dict)
    verdicts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    operations: int = 0
    weight_bytes: int = 0
    build_seconds: dict[str, float] = field(default_factory=dict)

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


def build_ours(result: Result, toolchain: Toolchain, pins: list[str], directory: Path, tensor_count: int) -> None:
    try:
        result.build_seconds[OURS] = generate(toolchain, result.case.path, pins, directory)
        result.operations, result.weight_bytes = count_work(toolchain, result.case.path, pins)
        result.build_seconds["cc"] = compile_library(toolchain, directory, tensor_count)
    except CalledProcessError as error:
        result.record_failure(OURS, "failed" if result.build_seconds else "refused", error)


def check_answer(result: Result, contestant: str, race: Path, directory: Path, first: int, expected: Tensors) -> None:
    """Each contestant answers in a process of its own, so one that refuses or crashes does not end the others."""
    try:
        run(race, directory, "answer", contestant)
    except CalledProcessError as error:
        result.record_failure(contestant, "failed" if contestant == OURS else "refused", error)
        return
    for index, (name, reference) in enumerate(expected.items(), first):
        answer = np.fromfile(course.tensor_path(directory, index), reference.dtype).reshape(reference.shape)
        if agrees(answer, reference):
            continue
        difference = np.max(np.abs(answer.astype(np.float64) - reference))
        reason = f"{name} is off by {difference:.2g}, with values up to {np.max(np.abs(reference)):.2g}"
        if contestant == OURS:
            result.set_aside(OURS, "wrong", reason)
        else:
            # Dropping an inexact peer could only flatter us.
            result.notes.append(f"{contestant} is timed although {reason}")


def measure(case: Case, toolchain: Toolchain, race: Path, seconds: float) -> Result:
    result = Result(case)
    if not case.path.exists():
        result.set_aside(OURS, "skipped", f"{case.path.name} is not in the folder that PUBLISHED_MODELS names")
        return result
    directory = race.parent / case.name
    directory.mkdir(exist_ok=True)
    try:
        model = onnx.load(case.path)
        inputs = draw_inputs(model.graph, case.shapes, case.ranges)
        expected = Reference(case.path).answer(inputs)
    except Exception as error:  # ONNX Runtime's errors have no narrower base class.
        result.set_aside(OURS, "skipped", f"there is no reference answer: {error}")
        return result
    if not all(isinstance(array, np.ndarray) and array.dtype != object for array in (inputs | expected).values()):
        result.set_aside(OURS, "skipped", "the timing loop passes numeric tensors only")
        return result
    for name in case.shapes.keys() - inputs.keys():
        result.notes.append(f"the shape given for {name} is not used; the inputs are {', '.join(inputs)}")
    build_ours(result, toolchain, shape_options(model.graph, inputs), directory, len(inputs) + len(expected))
    course.write_course(directory, inputs, expected, result.weight_bytes)
    if case.pinned_for_peers:
        course.pin_shapes(model.graph, inputs)
    course.write_peer_model(directory, model)
    for contestant in (OURS, *PEERS):
        if contestant not in result.verdicts:
            check_answer(result, contestant, race, directory, len(inputs), expected)
    entrants = [name for name in (OURS, *PEERS, "arithmetic", "memory") if name not in result.verdicts]
    for line in run(race, directory, str(seconds), *entrants).splitlines():
        name, median = line.split()
        result.seconds[name] = float(median)
    return result
