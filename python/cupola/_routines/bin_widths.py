"""The rules that choose the width of a histogram's bins from the values, by NumPy's names."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING

import numpy as np

from cupola._arrays.manipulation import stack
from cupola._arrays.statistics import std

from . import quantiles

if TYPE_CHECKING:
    from collections.abc import Callable

    from cupola._arrays.array import Array

RULES = ("auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges")


def _freedman_diaconis(x: Array) -> float:
    lower, upper = quantiles.percentile(x, [25, 75]).get()
    return 2.0 * (upper - lower) * x.size ** (-1 / 3)


def _doane(x: Array, spread: float) -> float:
    n, deviation = x.size, std(x).get()[()]
    if n <= 2 or not deviation > 0:
        return 0
    scores = (x - x.mean()) / deviation
    skewness = abs(float((scores * scores * scores).mean()))
    its_error = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return spread / (1 + np.log2(n) + np.log2(1 + skewness / its_error))


def _stone(n: int, spread: float, count: Callable[[int], Array]) -> float:
    """Try each number of bins, and take that with the least cross-validated squared error."""
    if n <= 1 or spread == 0:
        return 0
    tried = np.arange(1, max(100, math.isqrt(n)) + 1)
    squares = stack([((count(bins) / n) ** 2).sum() for bins in tried.tolist()]).get()
    best = tried[np.argmin((2 - (n + 1) * squares) / (spread / tried))]
    if best == tried[-1]:
        message = f"Stone's rule tries at most {best} bins, and more might be better"
        warnings.warn(message, RuntimeWarning, stacklevel=5)
    return spread / int(best)


def width_by(rule: str, x: Array, spread: float, count: Callable[[int], Array]) -> float:
    """Return the width, or 0 if the rule finds none.

    `spread` is the greatest value less the least. `count` gives the histogram in so many bins.
    """
    n = x.size
    if rule == "sqrt":
        return spread / np.sqrt(n)
    if rule == "sturges":
        return spread / (np.log2(n) + 1)
    if rule == "rice":
        return spread / (2 * n ** (1 / 3))
    if rule == "scott":
        return (24 * math.sqrt(math.pi) / n) ** (1 / 3) * std(x).get()[()]
    if rule == "doane":
        return _doane(x, spread)
    if rule == "stone":
        return _stone(n, spread, count)
    if rule == "fd":
        return _freedman_diaconis(x)
    # This is "auto".
    narrowest = width_by("sqrt", x, spread, count) / 2
    widest = width_by("sturges", x, spread, count)
    return min(max(_freedman_diaconis(x), narrowest), widest)
