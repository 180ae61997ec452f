"""The table that the benchmark prints."""

from collections.abc import Sequence
from statistics import geometric_mean

from bench.measure import OURS, PEERS, Result

HEADINGS = (
    *("ours µs", "ORT µs", "OpenVINO µs", "floor µs", "ratio", "of peak"),
    *("peak GFLOP/s", "read GB/s", "onnxcc s", "cc s"),
)
ABSENT = "-"


def line(name: str, cells: Sequence[str]) -> str:
    padded = [cell.rjust(max(len(heading), 8)) for cell, heading in zip(cells, HEADINGS, strict=True)]
    return "  ".join([name.ljust(22), *padded])


def microseconds(seconds: float) -> str:
    value = seconds * 1e6
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def ratio(result: Result) -> float | None:
    """The faster peer's time over ours."""
    peers = [result.seconds[peer] for peer in PEERS if peer in result.seconds]
    return min(peers) / result.seconds[OURS] if peers and OURS in result.seconds else None


def comparison_cells(result: Result) -> list[str]:
    if OURS not in result.seconds:
        return [ABSENT] * 3
    arithmetic = result.operations * result.seconds["arithmetic"]
    floor = max(arithmetic, result.weight_bytes * result.seconds["memory"])
    speedup = ratio(result)
    return [microseconds(floor), f"{speedup:.2f}x" if speedup else ABSENT, f"{arithmetic / result.seconds[OURS]:.0%}"]


def row(result: Result) -> str:
    seconds, built = result.seconds, result.build_seconds
    cells = [
        *(microseconds(seconds[n]) if n in seconds else result.verdicts.get(n, ABSENT) for n in (OURS, *PEERS)),
        *comparison_cells(result),
        *(f"{1e-9 / seconds[limit]:.0f}" if OURS in seconds else ABSENT for limit in ("arithmetic", "memory")),
        *(f"{built[tool]:.2f}" if tool in built else ABSENT for tool in (OURS, "cc")),
    ]
    return line(result.case.name, cells)


def summary(results: Sequence[Result]) -> list[str]:
    counted = [result for result in results if result.case.in_mean]
    ratios = {result.case.name: speedup for result in counted if (speedup := ratio(result))}
    lines = [f"{result.case.name}: {note}" for result in results for note in result.notes]
    if ratios:
        slowest = min(ratios, key=ratios.__getitem__)
        lines.append(
            f"Geometric mean of {len(ratios)} of {len(counted)} models: {geometric_mean(ratios.values()):.2f}x "
            f"the faster peer. Lowest: {ratios[slowest]:.2f}x ({slowest})."
        )
    return lines
