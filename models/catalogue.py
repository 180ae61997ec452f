"""The models that are timed and tested, with the shapes and values to feed them.

As a program, it prints the scripted files that a selection needs, for make to export.
"""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from models.inputs import Ranges, Shapes
from models.operators_builder import RANGES

ROOT = Path(__file__).resolve().parents[1]
SCRIPTED = ROOT / "build/models"
PUBLISHED = Path(os.environ.get("PUBLISHED_MODELS", ROOT.parent / "shared/models")).resolve()
EXPORTERS = ("script", "dynamo")


@dataclass(frozen=True)
class Case:
    """A model at one size. Open dimensions that `shapes` does not give are 1.

    With a `batch`, calls take that many of the model's training rows at a time.
    """

    name: str
    path: Path
    shapes: Shapes = field(default_factory=dict)
    ranges: Ranges = field(default_factory=dict)
    in_mean: bool = True
    pinned_for_peers: bool = True
    batch: int = 0


def scripted(name: str) -> Case:
    return Case(name, SCRIPTED / f"{name}.onnx")


def published(name: str, shapes: Shapes | None = None, ranges: Ranges | None = None) -> Case:
    return Case(name, PUBLISHED / f"{name}.onnx", shapes or {}, ranges or {})


def minilm(form: str, tokens: int) -> Case:
    ranges = {"input_ids": (0, 30521), "attention_mask": (1, 1), "token_type_ids": (0, 1)}
    path = scripted(f"minilm_{form}").path
    return Case(f"{path.stem}_{tokens}", path, dict.fromkeys(ranges, (1, tokens)), ranges)


def tabular(*names: str) -> list[Case]:
    return [Case(f"{name}_{batch}", scripted(name).path, batch=batch) for name in names for batch in (1, 1024)]


def convolutional(exporter: str) -> list[Case]:
    return [scripted(f"{name}_{exporter}") for name in ("mobilenet_v2", "resnet18", "resnet50")]


SMALL_PUBLISHED = [
    published("cntk_mnist"),
    published("mlperf_ad_f32"),
    published("mlperf_kws_f32"),
    published("mlperf_vww_f32"),
    published("mlperf_resnet8_f32", ranges={"input_1": (0, 255)}),
    published("ultraface_rfb320"),
    # Given the shapes, ONNX Runtime refuses the model for a branch that is never taken.
    replace(
        published("silero_vad", {"input": (1, 576), "state": (2, 1, 128)}, {"sr": (16000, 16000)}),
        pinned_for_peers=False,
    ),
]

TINY = [
    published("mlperf_ad_int8"),
    published("mlperf_kws_int8"),
    scripted("mlperf_vww_int8"),
    scripted("mlperf_resnet8_int8"),
]

SELECTIONS: dict[str, list[Case]] = {
    "suite": [
        *map(scripted, ("mlp", "lstm", "transformer")),
        *SMALL_PUBLISHED,
        published("gtcrn_stream"),
        published("magika_v3_3", ranges={"bytes": (0, 256)}),
        *map(scripted, ("mobilenet_v3_small", "efficientnet_b0", "squeezenet1_1")),
        *convolutional("dynamo"),
        *(minilm("dynamo", tokens) for tokens in (16, 128)),
    ],
    "unseen": [
        *map(scripted, ("odd_channels", "temporal", "dilated", "regnet", "shufflenet")),
        *map(scripted, ("generator", "tagger", "resnet34_batch8", "unet", "decoder")),
    ],
    "tiny": TINY,
    "int8": [*TINY, *map(scripted, ("mobilenet_v2_int8", "resnet50_int8")), minilm("int8", 128)],
    "int8_unseen": [*map(scripted, ("qoperator_int8", "per_tensor_int8", "pytorch_int8"))],
    "forests": tabular("forest_small", "forest_large", "random_forest", "xgboost_classes"),
    "pipelines": tabular("pipeline_linear", "pipeline_svm", "pipeline_neighbours", "pipeline_tfidf"),
    "core": [
        *(scripted(f"linear_{exporter}") for exporter in EXPORTERS),
        *SMALL_PUBLISHED,
        published("mtcnn_pnet", {"input_1": (1, 50, 66, 3)}),
        *(case for exporter in EXPORTERS for case in convolutional(exporter)),
        *(minilm(exporter, tokens) for exporter in EXPORTERS for tokens in (16, 128)),
        # It measures a register tile against the peak, and is no network.
        replace(scripted("product_1024"), in_mean=False),
    ],
}
CASES = {case.name: case for cases in SELECTIONS.values() for case in cases}


def named(names: str) -> list[Case]:
    return [CASES[name] for name in names.split()]


IMAGE_NETWORKS = named(
    "ultraface_rfb320 mobilenet_v3_small efficientnet_b0 squeezenet1_1 mobilenet_v2_dynamo resnet18_dynamo "
    "resnet50_dynamo"
)
LARGE = [*IMAGE_NETWORKS, *named("magika_v3_3 minilm_dynamo_16 minilm_dynamo_128")]
SELECTIONS |= {
    "large": LARGE,
    "small": [case for case in SELECTIONS["suite"] if case not in LARGE],
    "convolutional": [*named("cntk_mnist mlperf_kws_f32 mlperf_vww_f32 mlperf_resnet8_f32"), *IMAGE_NETWORKS],
    "open": [
        *named("mlperf_ad_f32 mlperf_kws_f32 mlperf_vww_f32 mlperf_resnet8_f32 silero_vad mtcnn_pnet"),
        *LARGE[1:],
    ],
    "python": [*named("linear_dynamo forest_small_1"), *SELECTIONS["suite"]],
    "operators": [Case(path.stem, path, ranges=RANGES) for path in sorted(SCRIPTED.glob("operators/*.onnx"))],
    "start": named("linear_dynamo mobilenet_v2_dynamo resnet50_dynamo"),
    "interfaces": named("mlp tagger decoder shufflenet pipeline_tfidf_1024 random_forest_1024"),
}


def find(word: str) -> list[Case]:
    """Resolve a selection, a file, a model's name, or the first words of several names."""
    if word in SELECTIONS:
        return SELECTIONS[word]
    if word.endswith(".onnx"):
        path = Path(word).resolve()
        if not path.exists() and path.parent != SCRIPTED:
            sys.exit(f"{word}: no such file")
        return [case for case in CASES.values() if case.path == path] or [Case(path.stem, path)]
    if cases := [
        case for case in (*CASES.values(), *SELECTIONS["operators"]) if f"{case.name}_".startswith(f"{word}_")
    ]:
        return cases
    sys.exit(f"{word}: neither an .onnx file nor one of {', '.join([*SELECTIONS, *sorted(CASES)])}")


def select(words: Sequence[str]) -> list[Case]:
    return [case for word in words or ["suite"] for case in find(word)]


def scripted_files(words: Sequence[str]) -> list[Path]:
    return sorted({case.path.relative_to(ROOT) for case in select(words) if case.path.parent == SCRIPTED})


if __name__ == "__main__":
    print(*scripted_files(sys.argv[1:]))
