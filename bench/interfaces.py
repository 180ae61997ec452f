"""What each way of using onnxcc costs, beside ONNX Runtime's session. Open dimensions stay open."""

import os
import resource
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any
from unittest.mock import patch

import numpy as np
import onnx
from onnx import TensorProto, helper

import onnxcc
from bench.sessions import compared, measure, open_session, print_line, race_sessions
from bench.toolchain import run
from models.catalogue import Case
from models.inputs import WORDS, onnxruntime  # type: ignore[attr-defined]
from models.operators_builder import Fed, model, weights

CALLS = "onnxcc µs", "onnxruntime µs", "ratio"
COMMANDS = {
    "-o model.c": ("-o", "{}/model.c"),
    "-o model.so": ("-o", "{}/model.so"),
    "info": ("info",),
    "info --html": ("info", "--html"),
    "verify": ("verify",),
}
SESSIONS = {"first session": onnxcc, "cached session": onnxcc, "onnxruntime's": onnxruntime}


def cpu_seconds(action: Callable[[], object]) -> str:
    """Of this process and of the programs that it runs."""

    def used() -> float:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    start = used()
    action()
    return f"{used() - start:.3f}"


def actions(path: Path, command: Path, folder: str) -> Iterator[Callable[[], object]]:
    for words in COMMANDS.values():
        yield partial(run, command, *(word.format(folder) for word in words), path)
    for module in SESSIONS.values():
        yield partial(open_session, module, path, 1)


def fed_with(made: onnx.ModelProto, value_type: onnx.TypeProto) -> onnx.ModelProto:
    made.graph.input[0].type.CopyFrom(value_type)
    return made


def map_type(keys: int) -> onnx.TypeProto:
    return helper.make_map_type_proto(keys, helper.make_tensor_type_proto(TensorProto.FLOAT, []))


def unusual_calls() -> Iterator[tuple[str, onnx.ModelProto, list[Any]]]:
    large, row, texts = weights(2000, 2000), weights(1, 8), np.array(WORDS * 10, object)
    yield "16 MB", model("Relu", Fed(large.shape)), [large]
    yield "16 MB, transposed", model("Relu", Fed(large.shape)), [large.T]
    yield "every other column", model("Relu", Fed((1, 4))), [row[:, ::2]]
    yield "a list of numbers", model("Relu", Fed(row.shape)), [row.tolist()]
    yield "200 inputs", model("Concat", *[Fed(row.shape)] * 200, axis=1), [row] * 200
    yield "200 strided inputs", model("Concat", *[Fed((1, 4))] * 200, axis=1), [row[:, ::2]] * 200
    joining = model("StringConcat", *[Fed(texts.shape, TensorProto.STRING)] * 2)
    yield "10,000 strings", joining, [texts, texts]
    yield "the same as dtype str", joining, [texts.astype(str)] * 2
    rows = helper.make_sequence_type_proto(helper.make_tensor_type_proto(TensorProto.FLOAT, row.shape))
    yield "a sequence of 200", fed_with(model("ConcatFromSequence", Fed(()), axis=0), rows), [[row] * 200]
    yield "200 arrays returned", model("SplitToSequence", Fed((200, 8))), [weights(200, 8)]
    classical = partial(model, domain="ai.onnx.ml", version=3)
    vectorizer = fed_with(classical("DictVectorizer", Fed(()), string_vocabulary=WORDS), map_type(TensorProto.STRING))
    yield "DictVectorizer", vectorizer, [dict.fromkeys(WORDS[::10], 1.0)]
    yield (
        "CastMap",
        fed_with(classical("CastMap", Fed(())), map_type(TensorProto.INT64)),
        [dict.fromkeys(range(100), 1.0)],
    )


def print_times(cases: Sequence[Case], build: Path, seconds: float) -> bool:
    """Returns whether our code had a fault."""
    print("\nThe CPU seconds of each interface, and then one call from Python")
    print_line("model", [*COMMANDS, *SESSIONS, *CALLS])
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.dict(os.environ, ONNXCC=str(build / "onnxcc"), ONNXCC_CACHE=folder),
    ):
        try:
            for case in cases:
                costs = list(map(cpu_seconds, actions(case.path, build / "onnxcc", folder)))
                print_line(case.name, [*costs, *compared(measure(case, 1, seconds))])
            print_line("inputs", CALLS)
            for name, made, values in unusual_calls():
                onnx.save(made, path := Path(folder, "model.onnx"))
                feeds = {port.name: value for port, value in zip(made.graph.input, values, strict=True)}
                print_line(name, compared(race_sessions(path, feeds, 1, seconds)))
        except (CalledProcessError, onnxcc.CompileError, onnxcc.RunError) as error:
            print(f"failed: {getattr(error, 'stderr', error)}")
            return True
    return False
