"""A model's description as ONNX Runtime spells it."""

from collections.abc import Sequence
from dataclasses import dataclass

from onnxcc.values import Entry

NO_VERSION = 2**63 - 1


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    domain: str
    version: int
    description: str
    graph_name: str
    graph_description: str
    custom_metadata_map: dict[str, str]


def model_metadata(description: Entry) -> ModelMetadata:
    fields = dict(description["metadata"])
    fields["version"] = NO_VERSION if fields["version"] is None else fields["version"]
    return ModelMetadata(custom_metadata_map=dict(fields.pop("properties")), **fields)


def _type(port: Entry, tensors: Sequence[Entry]) -> str:
    text = f"tensor({tensors[0]['type']})"
    if port["labels"] is not None:
        return f"seq(map({'string' if str in map(type, port['labels']) else 'int64'},{text}))"
    if port["map"]:
        return f"map({tensors[1]['type']},{text})"
    text = f"seq({text})" if port["sequence"] else text
    return f"optional({text})" if port["optional"] else text


def _shape(port: Entry, inferred: Sequence[int | str | None], names: set[str]) -> list[int | str | None]:
    """An extent that is not fixed has the name that the file gives it, or else that of the input's which it equals."""
    if port["labels"] is not None or port["map"] or port["sequence"]:
        return []
    shape = [extent if isinstance(extent, int) or extent in names else None for extent in inferred]
    if len(declared := port["declared"] or ()) == len(shape):
        for axis, stated in enumerate(declared):
            if isinstance(stated, str) and not isinstance(shape[axis], int):
                shape[axis] = stated
    return shape


def node_args(description: Entry, ports: Sequence[tuple[Entry, Sequence[Entry]]]) -> list[NodeArg]:
    names = {extent for port in description["inputs"] for extent in port["declared"] or () if isinstance(extent, str)}
    return [NodeArg(port["name"], _type(port, parts), _shape(port, parts[0]["shape"], names)) for port, parts in ports]
