"""Lay out what the timing loop reads: the inputs, a list of the tensors, and the model as the peers get it."""

from pathlib import Path

import onnx

from models.inputs import Tensors, fed_inputs


def tensor_path(directory: Path, index: int) -> Path:
    return directory / f"tensor_{index}.bin"


def write_course(directory: Path, inputs: Tensors, outputs: Tensors, weight_bytes: int, threads: int) -> None:
    tensors = [*inputs.items(), *outputs.items()]
    lines = [f"{weight_bytes} {threads} {len(tensors)} {len(inputs)}"]
    for name, array in tensors:
        onnx_type = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        lines.append(" ".join(map(str, [onnx_type, array.nbytes, array.ndim, *array.shape, name])))
    (directory / "course.txt").write_text("\n".join(lines) + "\n")
    for index, array in enumerate(inputs.values()):
        array.tofile(tensor_path(directory, index))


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
