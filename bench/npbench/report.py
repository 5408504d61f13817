"""NPBench's figures as tables, and their geometric means against the targets."""

from __future__ import annotations

import statistics
from dataclasses import dataclass
from typing import Any

from bench.report import COLUMNS, number

LEAST_RUNNING = 51
SPEEDS = {"cupy": 12, "jax": 2}
FIRST_RUN_SPEED, FIRST_RUN_SLACK = 4, 0.02


@dataclass
class Result:
    """One library on one benchmark, in seconds. A bound is what a run took until it was stopped."""

    steady: float | None = None
    steady_is_bound: bool = False
    first: float | None = None
    first_is_bound: bool = False
    launches: int | None = None
    error: str | None = None
    wrong: str | None = None
    checked: bool = False


# By benchmark, then by library.
Results = dict[str, dict[str, Result]]


def merged(runs: list[dict[str, Any]]) -> Results:
    """The results of runs as JSON holds them, with later ones taking precedence."""
    if len({run["preset"] for run in runs}) > 1:
        raise ValueError("the runs of NPBench have different presets")
    results: Results = {}
    for run in runs:
        for name, libraries in run["benchmarks"].items():
            results.setdefault(name, {}).update({k: Result(**v) for k, v in libraries.items()})
    return results


def cell(result: Result | None, figure: str) -> str:
    if result is None:
        return ""
    if result.error:
        return "fails"
    seconds, bound = getattr(result, figure), ">" * getattr(result, f"{figure}_is_bound")
    return "" if seconds is None else f"{bound}{number(1e3 * seconds)}{'?' * bool(result.wrong)}"


def figures(results: Results) -> list[list[str]]:
    present = [n for n in ("cupola", "cupy", "jax") if any(n in row for row in results.values())]
    columns = [(name, "steady") for name in present] + [(n, "first") for n in present if n != "jax"]
    titles = [COLUMNS[name] + (" first" if figure == "first" else "") for name, figure in columns]
    lines = [["benchmark, ms", *titles, "launches"]]
    for name, row in results.items():
        cells = [cell(row.get(library), figure) for library, figure in columns]
        lines.append([name, *cells, number(row.get("cupola", Result()).launches)])
    return lines


def is_right(result: Result) -> bool:
    return result.checked and not result.wrong


def pairs(results: Results, peer: str, figure: str) -> dict[str, tuple[float, float]]:
    """Cupola's and the peer's figures. A peer's counts even if it is a bound, or wrong."""
    found = {}
    for name, row in results.items():
        ours, theirs = row.get("cupola", Result()), row.get(peer, Result())
        if is_right(ours) and not theirs.error and getattr(theirs, figure):
            found[name] = getattr(ours, figure), getattr(theirs, figure)
    return found


def means(results: Results) -> list[list[str]]:
    lines = [["measure", "of", "figure", "target"]]

    def add(title: str, count: int, figure: str, target: float, is_met: bool) -> None:
        lines.append([title, str(count), figure, f"{target} {'met' if is_met else 'MISSED'}"])

    def add_speed(title: str, peer: str, figure: str, target: float) -> None:
        if found := pairs(results, peer, figure):
            speed = statistics.geometric_mean(theirs / ours for ours, theirs in found.values())
            is_bound = any(getattr(results[name][peer], f"{figure}_is_bound") for name in found)
            add(title, len(found), f"{'>' * is_bound}{speed:.2f}", target, speed >= target)

    right = sum(is_right(row.get("cupola", Result())) for row in results.values())
    is_enough = right >= min(LEAST_RUNNING, len(results))
    add("benchmarks that run and are right", len(results), str(right), LEAST_RUNNING, is_enough)
    for peer, target in SPEEDS.items():
        add_speed(f"speed over {COLUMNS[peer]}", peer, "steady", target)
    add_speed("speed of a first run over CuPy", "cupy", "first", FIRST_RUN_SPEED)
    if found := pairs(results, "cupy", "first"):
        slower = sum(ours > theirs + FIRST_RUN_SLACK for ours, theirs in found.values())
        title = f"first runs slower than CuPy's by {1e3 * FIRST_RUN_SLACK:g} ms"
        add(title, len(found), str(slower), 0, slower == 0)
    return lines


def as_text(lines: list[list[str]]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, others)]) for name, *cells in lines
    )


def problems(results: Results) -> list[str]:
    return [
        f"{name}, {library}: {result.error or result.wrong}"
        for name, row in results.items()
        for library, result in row.items()
        if result.error or result.wrong
    ]
