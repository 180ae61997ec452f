"""Lay out what the timing loop reads: the inputs, a list of the tensors, and the model as the peers get it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from models.catalogue import Case
from models.inputs import Reference, Tensors, distance, draw_inputs, fed_inputs, training_rows

QUANTIZERS = {"QuantizeLinear", "DynamicQuantizeLinear", "QLinearConv", "QLinearMatMul"}
LEEWAY_INPUTS = 8
# Which weights a rectified layer reads depends on the data, so small inputs take turns.
MOST_FEEDS, FEED_BYTES = 16, 64 << 10


@dataclass(frozen=True)
class Course:
    """`inputs` and `outputs` are those of one call. The others join every feed along the first axis."""

    inputs: Tensors
    outputs: Tensors
    all_inputs: Tensors
    all_outputs: Tensors
    feed_count: int = 1
    leeway: dict[str, float] = field(default_factory=dict)


def output_step(graph: onnx.GraphProto, name: str, output: NDArray[Any]) -> float:
    """The distance between neighbouring values of a quantized output, and 0 for any other."""
    scales = {node.input[1] for node in graph.node if node.op_type == "DequantizeLinear" and node.output[0] == name}
    steps = (float(onnx.numpy_helper.to_array(tensor).max()) for tensor in graph.initializer if tensor.name in scales)
    return next(steps, float(output.dtype in (np.int8, np.uint8)))


def leeway(case: Case, graph: onnx.GraphProto, reference: Reference) -> dict[str, float]:
    """Correct kernels round a few quantized values differently, and later layers magnify those steps.

    ONNX Runtime shows by how much: it computes in floats without its optimisations, and in integers with them.
    """
    if not any(node.op_type in QUANTIZERS for node in graph.node):
        return {}
    literal, allowed = Reference(case.path, is_optimised=False), dict[str, float]()
    for seed in range(LEEWAY_INPUTS):
        inputs = draw_inputs(graph, case.shapes, case.ranges, seed)
        others = literal.answer(inputs)
        for name, output in reference.answer(inputs).items():
            spread = max(distance(output, others[name]), output_step(graph, name, output))
            allowed[name] = max(allowed.get(name, 0), 2 * spread)
    return allowed


def stacked(feeds: list[Tensors]) -> Tensors:
    return {name: np.stack([feed[name] for feed in feeds]) for name in feeds[0]}


def plan(case: Case, graph: onnx.GraphProto) -> Course:
    reference = Reference(case.path)
    if not case.batch:
        inputs = draw_inputs(graph, case.shapes, case.ranges)
        allowed, size = leeway(case, graph, reference), sum(array.nbytes for array in inputs.values())
        count = 1 if allowed else min(MOST_FEEDS, max(FEED_BYTES // max(size, 1), 1))
        feeds = [draw_inputs(graph, case.shapes, case.ranges, seed) for seed in range(count)]
        answers = [reference.answer(feed) for feed in feeds]
        if not all(isinstance(output, np.ndarray) for output in answers[0].values()):
            raise TypeError("the timing loop takes no sequences as outputs")
        if any(answer[name].shape != array.shape for answer in answers for name, array in answers[0].items()):
            count = 1
        return Course(inputs, answers[0], stacked(feeds[:count]), stacked(answers[:count]), count, allowed)
    name, rows = fed_inputs(graph)[0].name, training_rows(case.path)
    feed_count = len(rows) // case.batch
    first, every = {name: rows[: case.batch]}, {name: rows[: feed_count * case.batch]}
    return Course(first, reference.answer(first), every, reference.answer(every), feed_count)


def tensor_path(directory: Path, index: int) -> Path:
    return directory / f"tensor_{index}.bin"


def read_answer(directory: Path, index: int, like: NDArray[Any]) -> NDArray[Any]:
    data = tensor_path(directory, index).read_bytes()
    flat = np.array(data.decode().split("\0")[:-1], object) if like.dtype == object else np.frombuffer(data, like.dtype)
    return flat.reshape(like.shape)


def write_course(directory: Path, course: Course, graph: onnx.GraphProto, weight_bytes: int, threads: int) -> None:
    tensors = [*course.inputs.items(), *course.outputs.items()]
    maps = {value.name for value in graph.output if value.type.HasField("sequence_type")}
    lines = [f"{weight_bytes} {threads} {course.feed_count} {len(tensors)} {len(course.inputs)}"]
    for name, array in tensors:
        onnx_type = onnx.TensorProto.UNDEFINED if name in maps else onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        lines.append(" ".join(map(str, [onnx_type, array.nbytes, array.ndim, *array.shape, name])))
    (directory / "course.txt").write_text("\n".join(lines) + "\n")
    for index, array in enumerate(course.all_inputs.values()):
        data = "".join(f"{text}\0" for text in array.flat).encode() if array.dtype == object else array.tobytes()
        tensor_path(directory, index).write_bytes(data)


def pin_shapes(graph: onnx.GraphProto, inputs: Tensors) -> None:
    for value in fed_inputs(graph):
        shape = value.type.tensor_type.shape
        del shape.dim[:]
        for size in inputs[value.name].shape:
            shape.dim.add(dim_value=size)
    # Declared shapes would keep their open dimensions where inference can now find sizes.
    del graph.value_info[:]


def write_peer_model(directory: Path, model: onnx.ModelProto) -> None:
    # From IR version 4, ONNX Runtime will not fold or pack a weight that is also listed as an input.
    if model.ir_version >= 4:
        fed = fed_inputs(model.graph)
        del model.graph.input[:]
        model.graph.input.extend(fed)
    onnx.save(model, directory / "peer.onnx")
