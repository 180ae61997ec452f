"""Lay out what the timing loop reads: the inputs, a list of the tensors, and the model as the peers get it."""

from dataclasses import dataclass
from pathlib import Path

import onnx

from models.catalogue import Case
from models.inputs import Reference, Tensors, draw_inputs, fed_inputs, training_rows


@dataclass(frozen=True)
class Course:
    """`inputs` and `outputs` are those of one call. The others join every feed along the first axis."""

    inputs: Tensors
    outputs: Tensors
    all_inputs: Tensors
    all_outputs: Tensors
    feed_count: int = 1


def plan(case: Case, graph: onnx.GraphProto) -> Course:
    reference = Reference(case.path)
    if not case.batch:
        inputs = draw_inputs(graph, case.shapes, case.ranges)
        outputs = reference.answer(inputs)
        return Course(inputs, outputs, inputs, outputs)
    name, rows = fed_inputs(graph)[0].name, training_rows(case.path)
    feed_count = len(rows) // case.batch
    first, every = {name: rows[: case.batch]}, {name: rows[: feed_count * case.batch]}
    return Course(first, reference.answer(first), every, reference.answer(every), feed_count)


def tensor_path(directory: Path, index: int) -> Path:
    return directory / f"tensor_{index}.bin"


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
