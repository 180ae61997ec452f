"""The table that the benchmark prints."""

from collections.abc import Sequence
from statistics import geometric_mean

from bench.measure import Result
from bench.parts import Part, Ratio

LIMITS = ("floor µs", "of peak", "peak GOP/s", "read GB/s", "onnxcc s", "cc s")
ABSENT = "-"


def contestants(part: Part) -> list[str]:
    return [*(recipe.name for recipe in part.recipes), *part.peers]


def headings(part: Part) -> list[str]:
    limits = [*LIMITS, *[".so s"] * part.times_library]
    return [*(f"{name} µs" for name in contestants(part)), *(ratio.heading for ratio in part.ratios), *limits]


def line(part: Part, name: str, cells: Sequence[str]) -> str:
    padded = [cell.rjust(max(len(heading), 6)) for cell, heading in zip(cells, headings(part), strict=True)]
    return "  ".join([name.ljust(24), *padded])


def microseconds(seconds: float) -> str:
    value = seconds * 1e6
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def value_of(ratio: Ratio, result: Result) -> float | None:
    others = [result.seconds[other] for other in ratio.others if other in result.seconds]
    return min(others) / result.seconds[ratio.subject] if others and ratio.subject in result.seconds else None


def limit_cells(part: Part, result: Result) -> list[str]:
    seconds, built = result.seconds, result.built
    if not built:
        return [ABSENT] * len(LIMITS)
    times = [f"{built.generating:.2f}", f"{built.compiling:.2f}"]
    if not part.peak or not {part.recipes[0].name, part.peak} <= seconds.keys():
        return [ABSENT] * (len(LIMITS) - len(times)) + times
    arithmetic = built.operations * seconds[part.peak]
    floor = microseconds(max(arithmetic, built.weight_bytes * seconds["memory"]))
    rates = (f"{1e-9 / seconds[limit]:.0f}" for limit in (part.peak, "memory"))
    return [floor, f"{arithmetic / seconds[part.recipes[0].name]:.0%}", *rates, *times]


def row(part: Part, result: Result) -> str:
    times = [
        microseconds(result.seconds[name]) if name in result.seconds else result.verdicts.get(name, ABSENT)
        for name in contestants(part)
    ]
    ratios = [f"{value:.2f}x" if (value := value_of(ratio, result)) else ABSENT for ratio in part.ratios]
    library = [f"{result.library_seconds:.2f}" if result.library_seconds else ABSENT] * part.times_library
    return line(part, result.case.name, [*times, *ratios, *limit_cells(part, result), *library])


def summary(part: Part, results: Sequence[Result]) -> list[str]:
    counted = [result for result in results if result.case.in_mean]
    lines = [f"{result.case.name}: {note}" for result in results for note in result.notes]
    for ratio in part.ratios:
        values = {result.case.name: value for result in counted if (value := value_of(ratio, result))}
        if values:
            low, high = (pick(values, key=values.__getitem__) for pick in (min, max))
            lines.append(
                f"{ratio.heading}: geometric mean {geometric_mean(values.values()):.2f}x over {len(values)} of "
                f"{len(counted)} models, from {values[low]:.2f}x ({low}) to {values[high]:.2f}x ({high})."
            )
    return lines
