"""Puts a run into the manual: `python -m bench.page run.json`.

It rewrites the marked tables of docs/performance.md, and draws the chart beside that page.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

from matplotlib import pyplot, rc_context

from bench.model import Target
from bench.report import COLUMNS, describe, number

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
MARKED = re.compile(r"(<!-- rows: ([a-z ]+) -->\n)(?:\|.*\n)*")
CHARTED = {
    "small.kernel": "launch a kernel",
    "small.add": "a + b, 1,024 elements",
    "small.sum_get": "sum(a).get(), 1,024 elements",
    "large.add": "a + b, 2^28 elements",
    "large.sum": "sum, 2^28 elements",
    "large.transpose": "transposing copy",
    "large.sort": "sort",
    "transfer.download": "download 1 GiB",
    "expression.formula": "nine operators, 2^28 elements",
    "program.heat": "a Jacobi step",
    "program.options": "Black-Scholes",
    "sparse.cg_small": "CG iteration, 256 x 256",
}

Row = dict[str, Any]


def table(rows: list[Row]) -> str:
    columns = [name for name in COLUMNS if any(name in row["figures"] for row in rows)]
    lines = [
        ["work", "unit", *(COLUMNS[name] for name in columns), "ratio", "target"],
        ["---", "---", *["--:"] * (len(columns) + 1), "---"],
    ]
    for row in rows:
        figures = [number(row["figures"].get(name)) for name in columns]
        verdict = "" if row["verdict"] == "met" else f" **{row['verdict'].lower()}**"
        target = describe(Target(**row["target"])) + verdict
        title, unit = row["title"].replace("*", r"\*"), row["unit"].replace("us", "µs")
        lines.append([title, unit, *figures, f"{row['ratio']:.3f}", target])
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def draw(rows: list[Row], path: Path) -> None:
    figures = {row["name"]: row["figures"] for row in rows}
    gains = [
        min(figures[name][peer] for peer in ("cupy", "torch") if peer in figures[name])
        / figures[name]["cupola"]
        for name in CHARTED
    ]
    figure, axes = pyplot.subplots(figsize=(7.5, 4), layout="constrained")
    bars = axes.barh(list(CHARTED.values()), gains, height=0.6, color="#2a6f97")
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.axvline(1, color="gray", linewidth=1, zorder=0)
    axes.invert_yaxis()
    axes.set_xlabel("times as fast as the faster of CuPy and eager PyTorch")
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "cupola"}):
        figure.savefig(path, metadata={"Date": None})


def main(run: str) -> None:
    rows = json.loads(Path(run).read_text())["rows"]

    def refill(match: re.Match[str]) -> str:
        groups = match[2].split()
        return match[1] + table([row for row in rows if row["name"].split(".")[0] in groups])

    PAGE.write_text(MARKED.sub(refill, PAGE.read_text()))
    draw(rows, PAGE.with_suffix(".svg"))


if __name__ == "__main__":
    main(*sys.argv[1:])
