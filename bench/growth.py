"""What ten times the nodes, the weights or the trees cost onnxcc and the C compiler."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from subprocess import CalledProcessError

import onnx

from bench.toolchain import run
from models.growing import SHAPES

GROWTH, MOST_GROWTH = 10, 12
MEGABYTE = 1e6
HEADINGS = "size", "weights MB", "onnxcc s", "onnxcc MB", "cc s", "cc MB", "of allowed"


@dataclass(frozen=True)
class Cost:
    weights: float
    figures: tuple[float, ...]  # CPU seconds and peak megabytes, of onnxcc and then of the C compiler


def usage(folder: Path, *command: str | Path) -> tuple[float, float]:
    """Through GNU time, since a child of this process would start with its peak."""
    run("time", "--format=%U %S %M", f"--output={folder / 'usage'}", *command)
    user, system, kibibytes = map(float, (folder / "usage").read_text().split())
    return user + system, kibibytes * 1024 / MEGABYTE


def cost_of(model: onnx.ModelProto, onnxcc: Path, options: Sequence[str], cc_flags: Sequence[str]) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path, source = folder / "model.onnx", folder / "model.c"
        onnx.save(model, path)
        ours = usage(folder, onnxcc, path, "-o", source, *options)
        theirs = usage(folder, "cc", "-O2", *cc_flags, "-I", folder, "-c", source, "-o", folder / "model.o")
        weights = sum(
            map(int, re.findall(r"^\.l?rodata\S* +(\d+)", run("size", "-A", folder / "model.o"), re.MULTILINE))
        )
    return Cost(weights / MEGABYTE, (*ours, *theirs))


def print_line(name: str, cells: Sequence[str]) -> None:
    print(name.ljust(16), *(cell.rjust(12) for cell in cells), flush=True)


def print_growth(
    names: Sequence[str], scale: float, onnxcc: Path, options: Sequence[str], cc_flags: Sequence[str]
) -> bool:
    """Returns whether a model failed to compile."""
    print(
        f"\nGrowth, in CPU seconds and peak memory. A ! marks more than {MOST_GROWTH} times, or more than is allowed."
    )
    print_line("shape", HEADINGS)
    has_fault = False
    for name in names or SHAPES:
        make, largest, unit = SHAPES[name]
        small, costs = max(round(largest * scale / GROWTH), 1), []
        try:
            for size in small, small * GROWTH:
                costs.append(cost := cost_of(make(size), onnxcc, options, cc_flags))
                share = cost.figures[1] / (3 * cost.weights + 100)
                figures = (f"{figure:,.2f}" for figure in (cost.weights, *cost.figures))
                print_line(name, [f"{size:,} {unit}", *figures, f"{share:.0%}{'!' * (share > 1)}"])
        except CalledProcessError as error:
            print(f"{name}: failed: {error.stderr.strip()}")
            has_fault = True
            continue
        ratios = (after / max(before, 0.01) for before, after in zip(costs[0].figures, costs[1].figures, strict=True))
        print_line("", ["", "", *(f"{ratio:.1f}x{'!' * (ratio > MOST_GROWTH)}" for ratio in ratios)])
    return has_fault
