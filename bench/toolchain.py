"""Turn a model into a library that the timing loop can load."""

import hashlib
import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from models.catalogue import ROOT
from models.inputs import Tensors

BENCH = Path(__file__).parent
EMX = ROOT / ".venv-emx/bin/emx-onnx-cgen"
TABULAR_PYTHON = ROOT / ".venv-tabular/bin/python"
WRAPPER = """#include "race.h"
{declarations}
static const Course *course;
static void *workspace;
static size_t size;
static double open_model(const Course *given) {{
    course = given;
    {opening}
    return 1;
}}
static void run(size_t feed) {{ {call} }}
const Contestant generated_contestant = {{"{name}", open_model, run, {collect}}};
"""
# An output whose size the data decides is written into room for its capacity.
COLLECTING = """#include <string.h>
static size_t found[MAX_TENSORS];
static void *rooms[MAX_TENSORS];
static const Course *course;
static void collect(void) {{
    if ({differs})
        fail("onnxcc", "a found size differs from the reference's");
    for (int index = 0; index < MAX_TENSORS; index++)
        if (rooms[index])
            memcpy(course->tensors[index].data, rooms[index], course->tensors[index].bytes);
}}"""


@dataclass(frozen=True)
class Recipe:
    """One way to generate and build C."""

    name: str
    options: tuple[str, ...] = ()
    cc: tuple[str, ...] = ("cc", "-O2")
    is_pinned: bool = True
    is_ours: bool = True


@dataclass(frozen=True)
class Job:
    """A model at one size, and the folder of what is made from it."""

    model: Path
    pins: list[str]
    inputs: Tensors
    tensor_count: int
    directory: Path


@dataclass
class Built:
    generating: float
    compiling: float = 0
    operations: int = 0
    weight_bytes: int = 0
    libraries: tuple[Path, ...] = ()
    draws: bool = False  # random numbers


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def time_command(*command: str | Path) -> float:
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def buffers(job: Job) -> list[str]:
    inputs = [f"feed_data(&course->tensors[{index}], feed)" for index in range(len(job.inputs))]
    return inputs + [f"course->tensors[{index}].data" for index in range(len(inputs), job.tensor_count)]


def generate_ours(onnxcc: Path, recipe: Recipe, job: Job, folder: Path) -> Built:
    options = [*(job.pins if recipe.is_pinned else []), *recipe.options]
    built = Built(time_command(onnxcc, job.model, "-o", folder / "model.c", *options))
    info = json.loads(run(onnxcc, "info", "--json", job.model, *options))
    if recipe.is_pinned:
        built.operations, built.weight_bytes = info["work"], info["weights"]
    extents = {
        place: str(size)
        for argument in info["arguments"]
        if argument["role"] == "input"
        for place, size in zip(argument["shape"], job.inputs[argument["name"]].shape, strict=True)
    }
    sizes = [extents[argument["name"]] for argument in info["arguments"] if argument["role"] == "dimension"]
    opening = f"workspace = allocate(size = model_workspace_size({', '.join(sizes)}));"
    built.draws = any(argument["role"] == "seed" for argument in info["arguments"])
    tensors, pointers, checks = [each for each in info["arguments"] if "shape" in each], buffers(job), list[str]()
    for index, tensor in enumerate(tensors):
        for axis in (axis for axis, extent in enumerate(tensor["shape"]) if extent is None):
            pointers.append(f"&found[{len(checks)}]")
            checks.append(f"found[{len(checks)}] != (size_t)course->tensors[{index}].shape[{axis}]")
        if None in tensor["shape"]:
            name, is_fixed = f"model_{tensor['identifier']}_capacity", isinstance(tensor["count"], int)
            pointers[index], count = f"rooms[{index}]", name.upper() if is_fixed else f"{name}({', '.join(sizes)})"
            opening += f" rooms[{index}] = allocate({count} * sizeof(int64_t));"
    declarations = '#include "model.h"\n' + COLLECTING.format(differs=" || ".join(checks) or 0)
    arguments = ", ".join(["workspace", "size", *sizes, *["feed"] * built.draws, *pointers])
    call = f'int status = model_run({arguments}); if (status) fail("{recipe.name}", model_status_text(status));'
    wrapper = WRAPPER.format(declarations=declarations, opening=opening, call=call, name=recipe.name, collect="collect")
    (folder / "wrapper.c").write_text(wrapper)
    return built


def generate_emx(recipe: Recipe, job: Job, folder: Path) -> Built:
    """emx-onnx-cgen gets the model with its shapes pinned, as the peers do."""
    built = Built(time_command(EMX, "compile", job.directory / "peer.onnx", folder / "model.c", *recipe.options))
    declarations = f"_Bool model_load(const char *);\nvoid model({', '.join(['void *'] * job.tensor_count)});"
    opening = f'if (!model_load("{recipe.name}/model.bin")) fail("{recipe.name}", "no weights");'
    call = f"model({', '.join(buffers(job))});"
    wrapper = WRAPPER.format(declarations=declarations, opening=opening, call=call, name=recipe.name, collect="NULL")
    (folder / "wrapper.c").write_text(wrapper)
    return built


def generate_trees(recipe: Recipe, job: Job, folder: Path) -> Built:
    """The tree compilers read LightGBM's own file. They are slow, so their objects are kept."""
    ((rows, features),) = (array.shape for array in job.inputs.values())
    script, forest = BENCH / "tree_compilers.py", job.model.with_suffix(".txt")
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, (forest, script, ROOT / "requirements/tabular.txt"))))
    setting = "lleaves_one_row" if (recipe.name, rows) == ("lleaves", 1) else recipe.name
    compiled = job.directory.parent / "trees" / f"{forest.stem}_{setting}_{digest.hexdigest()[:16]}.o"
    built = Built(0 if compiled.exists() else time_command(TABULAR_PYTHON, script, setting, forest, compiled))
    built.libraries = (compiled,)
    (folder / "model.c").write_bytes((BENCH / "tree_compilers.c").read_bytes())
    declarations = f"void {recipe.name}_predict(const float *, float *, int rows, int features);"
    call = f"{recipe.name}_predict({', '.join(buffers(job))}, {rows}, {features});"
    wrapper = WRAPPER.format(declarations=declarations, opening="", call=call, name=recipe.name, collect="NULL")
    (folder / "wrapper.c").write_text(wrapper)
    return built


def compile_library(recipe: Recipe, folder: Path, libraries: tuple[Path, ...]) -> float:
    """Build model.so unless it is current, and return the seconds that compiling model.c took when it was built."""
    source, wrapper, compiled = folder / "model.c", folder / "wrapper.c", folder / "model.o"
    command = [*recipe.cc, "-fPIC", f"-I{folder}", f"-I{BENCH}"]
    digest = hashlib.sha256(repr([command, libraries, run(recipe.cc[0], "--version")]).encode())
    for path in (source, wrapper, BENCH / "race.h"):
        digest.update(path.read_bytes())
    stamp = folder / f"{digest.hexdigest()}.seconds"
    if not stamp.exists():
        for stale in folder.glob("*.seconds"):
            stale.unlink()
        seconds = time_command(*command, "-c", source, "-o", compiled)
        run(*command, "-shared", "-Wl,-Bsymbolic", wrapper, compiled, *libraries, "-lm", "-o", folder / "model.so")
        stamp.write_text(str(seconds))
    # The C of a large model takes hundreds of megabytes, and the same command writes it again.
    source.unlink()
    return float(stamp.read_text())


def link_program(recipe: Recipe, folder: Path) -> Path:
    sources = BENCH / "start.c", BENCH / "course.c", folder / "wrapper.c", folder / "model.o"
    run(*recipe.cc, f"-I{folder}", f"-I{BENCH}", "-static", *sources, "-lm", "-o", folder / "start")
    return folder / "start"
