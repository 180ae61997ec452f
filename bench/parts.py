"""The comparisons that the benchmark makes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from bench.toolchain import Recipe

RUNTIME, OPENVINO = PEERS = ("onnxruntime", "openvino")
INT8_PEERS = (RUNTIME, "ort_signed", OPENVINO)
TREE_COMPILERS = ("tl2cgen", "lleaves")
NATIVE = ("cc", "-O3", "-march=native")
DEFAULT = Recipe("onnxcc")
OPEN = Recipe("open", is_pinned=False)


@dataclass(frozen=True)
class Ratio:
    """The time of the fastest of `others` over that of `subject`."""

    subject: str
    others: tuple[str, ...]

    @property
    def heading(self) -> str:
        groups: dict[tuple[str, ...], str] = {PEERS: "peer", INT8_PEERS: "peer", TREE_COMPILERS: "compiler"}
        return f"{groups.get(self.others, self.others[0])}/{self.subject}"


@dataclass(frozen=True)
class Part:
    title: str
    models: str
    recipes: tuple[Recipe, ...] = (DEFAULT,)
    peers: tuple[str, ...] = PEERS
    ratios: tuple[Ratio, ...] = (Ratio(DEFAULT.name, PEERS),)
    threads: int = 1
    environment: Mapping[str, str] = field(default_factory=dict)
    times_processes: bool = False
    times_library: bool = False  # of onnxcc -o model.so
    peak: str | None = "arithmetic"  # the contestant in limits.c; without one, no limit is measured
    seconds: float = 1.0  # the least time spent timing each model


def against_default(title: str, models: str, recipe: Recipe) -> Part:
    return Part(title, models, (DEFAULT, recipe), (), (Ratio(DEFAULT.name, (recipe.name,)),))


def on_two_threads(title: str, models: str) -> Part:
    recipes = Recipe("threads", ("--threads=2",), ("cc", "-O2", "-fopenmp")), DEFAULT
    return Part(title, models, recipes, ratios=(Ratio("threads", (DEFAULT.name,)), Ratio("threads", PEERS)), threads=2)


def on_bytes(title: str, models: str) -> Part:
    return Part(title, models, peers=INT8_PEERS, ratios=(Ratio(DEFAULT.name, INT8_PEERS),), peak="bytes")


def on_rows(title: str, models: str, compilers: tuple[str, ...] = ()) -> Part:
    rivals = (Recipe(name, cc=(*NATIVE, f"-DFOR_{name.upper()}"), is_ours=False) for name in compilers)
    ratios = (Ratio(ours.name, others) for others in ((RUNTIME,), compilers) if others for ours in (DEFAULT, OPEN))
    return Part(title, models, (DEFAULT, OPEN, *rivals), (RUNTIME,), tuple(ratios))


PARTS = {
    "suite": Part("The suite", "suite"),
    "unseen": Part("Networks that were picked after the tuning", "unseen"),
    "int8": on_bytes("The int8 suite", "int8"),
    "int8_unseen": on_bytes("Quantized networks that were picked after the tuning", "int8_unseen"),
    "open": against_default("Open dimensions against pinned ones", "open", OPEN),
    "clang": replace(
        against_default("Clang against GCC", "suite", Recipe("clang", cc=("clang", "-O2"))), times_library=True
    ),
    "avx2": Part(
        "AVX2, named and forced in auto, against OpenVINO held to it",
        "suite",
        (Recipe("avx2", ("--target=avx2",)), Recipe("forced", cc=("cc", "-O2", "-DONNXCC_FORCE_AVX2"))),
        (OPENVINO,),
        (Ratio("avx2", (OPENVINO,)), Ratio("forced", (OPENVINO,))),
        environment={"ONEDNN_MAX_CPU_ISA": "AVX2"},
    ),
    "portable": Part(
        "Plain C against emx-onnx-cgen's",
        "convolutional",
        (Recipe("portable", ("--target=portable", "--optimize=speed"), NATIVE), Recipe("emx", (), NATIVE, True, False)),
        (),
        (Ratio("portable", ("emx",)),),
    ),
    "threads": on_two_threads("Two threads, on the models that take over 1 ms", "large"),
    "idle_threads": on_two_threads("Two threads, on the others", "small"),
    "forests": on_rows("Forests, on one row and on 1,024", "forests", TREE_COMPILERS),
    "pipelines": on_rows("scikit-learn pipelines, on one row and on 1,024", "pipelines"),
    "operators": Part(
        "Each operator alone",
        "operators",
        peers=(RUNTIME,),
        ratios=(Ratio(DEFAULT.name, (RUNTIME,)),),
        peak=None,
        seconds=0.1,
    ),
    "start": Part(
        "From the start of a process to its first answer",
        "start",
        peers=(RUNTIME,),
        ratios=(Ratio(DEFAULT.name, (RUNTIME,)),),
        times_processes=True,
    ),
}
