"""Puts runs into the manual: `python -m bench.page run.json [more.json ...]`.

It rewrites the marked tables of docs/performance.md, and draws the chart beside that page. A row
comes from the last run that has it. A table or the chart stays as it is if the runs lack its rows.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

from matplotlib import pyplot, rc_context

from bench.model import Target
from bench.npbench import report as npbench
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


def markdown(lines: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def table(rows: list[Row]) -> str:
    columns = [name for name in COLUMNS if any(name in row["figures"] for row in rows)]
    lines = [
        ["work", "unit", *(COLUMNS[name] for name in columns), "ratio", "target"],
        ["---", "---", *["--:"] * (len(columns) + 1), "---"],
    ]
    for row in rows:
        figures = [number(row["figures"].get(name)) for name in columns]
        verdict = "" if row["verdict"] in ("met", "-") else f" **{row['verdict'].lower()}**"
        target = describe(Target(**row["target"])) + verdict
        title, unit = row["title"].replace("*", r"\*"), row["unit"].replace("us", "µs")
        ratio = "" if row["ratio"] is None else f"{row['ratio']:.3f}"
        lines.append([title, unit, *figures, ratio, target])
    return markdown(lines)


def npbench_table(lines: list[list[str]]) -> str:
    heading, *rest = lines
    text = markdown([heading, ["---", *["--:"] * (len(heading) - 1)], *rest])
    return text.replace("MISSED", "**missed**")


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


def main(*paths: str, page: Path = PAGE) -> None:
    runs = [json.loads(Path(path).read_text()) for path in paths]
    named = {row["name"]: row for run in runs for row in run.get("rows", ())}
    rows = list(named.values())
    suite = npbench.merged([run["npbench"] for run in runs if "npbench" in run])

    def refill(match: re.Match[str]) -> str:
        groups = match[2].split()
        if groups[0] == "npbench" and suite:
            lines = npbench.means(suite) if "means" in groups else npbench.figures(suite)
            return match[1] + npbench_table(lines)
        chosen = [row for row in rows if row["name"].split(".")[0] in groups]
        if not all(any(name.startswith(f"{group}.") for name in named) for group in groups):
            return match[0]
        return match[1] + table(chosen)

    page.write_text(MARKED.sub(refill, page.read_text()))
    if all(name in named for name in CHARTED):
        draw(rows, page.with_suffix(".svg"))


if __name__ == "__main__":
    main(*sys.argv[1:])
