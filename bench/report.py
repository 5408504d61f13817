"""Outcomes as lines of a table, and as JSON."""

from __future__ import annotations

import dataclasses
from typing import Any

from bench.model import DROP_IN, Target
from bench.runner import Outcome

COLUMNS = {
    "cupola": "Cupola",
    DROP_IN: "drop-in",
    "limit": "limit",
    "cupy": "CuPy",
    "jax": "JAX",
    "torch": "PyTorch",
    "torch.compile": "compile",
    "pycuda": "PyCUDA",
}


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.0f}" if value >= 1000 else f"{value:.3g}"


def describe(target: Target) -> str:
    rival = f" x {COLUMNS.get(target.against, target.against)}" if target.against else ""
    return f"{target.factor:.3g}{rival}" + (f" + {target.plus:g}" if target.plus else "")


class Table:
    def __init__(self, contenders: set[str]) -> None:
        self.columns = [name for name in COLUMNS if name in contenders]

    @staticmethod
    def line(name: str, unit: str, cells: list[str], target: str, verdict: str) -> str:
        return f"{name:<30}{unit:>4}{''.join(f'{c:>8}' for c in cells)}  {target:<16}{verdict}"

    def heading(self) -> str:
        cells = [*(COLUMNS[name] for name in self.columns), "kernels", "ratio"]
        return self.line("row", "unit", cells, "target", "")

    def entry(self, outcome: Outcome) -> str:
        row, figures = outcome.row, outcome.figures
        cells = ["fails" if n in outcome.errors else number(figures.get(n)) for n in self.columns]
        cells += [number(outcome.launches), "" if outcome.ratio is None else f"{outcome.ratio:.3f}"]
        verdict = outcome.verdict
        if row.target.against == "best" and outcome.ratio is not None:
            absent = [COLUMNS[name] for name in ("cupy", "torch") if name not in figures]
            verdict += "".join(f", without {name}" for name in absent)
        return self.line(row.name, row.unit, cells, describe(row.target), verdict)


def as_json(outcome: Outcome) -> dict[str, Any]:
    row = outcome.row
    return {
        "name": row.name,
        "title": row.title,
        "unit": row.unit,
        "figures": outcome.figures,
        "samples": outcome.samples,
        "launches": outcome.launches,
        "oracle": outcome.oracle,
        "target": dataclasses.asdict(row.target),
        "ratio": outcome.ratio,
        "verdict": outcome.verdict,
        "errors": outcome.errors,
    }
