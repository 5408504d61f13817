"""Piecewise linear interpolation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import together, with_dtype
from cupola._arrays.casting import check_cast
from cupola._arrays.indexing import as_values
from cupola._arrays.manipulation import concat
from cupola._arrays.searching import argsort
from cupola._core import arrays as _core

if TYPE_CHECKING:
    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array

__all__ = ["interp"]


def _within_period(x: Array, xp: Array, fp: Array, period: Any) -> tuple[Array, Array, Array]:
    """Bring all into one period, and add the nearest point of each neighbouring period."""
    if period == 0:
        raise ValueError("the period must not be zero")
    if xp.ndim != 1 or xp.shape != fp.shape:
        raise ValueError(f"xp and fp must be vectors of one length, not {xp.shape} and {fp.shape}")
    for array in (x, xp):
        check_cast(array.dtype, np.float64, "same_kind")
    period = abs(period)
    x, xp = (array.astype(np.float64, copy=False) % period for array in (x, xp))
    order = argsort(xp)
    xp, fp = xp[order], fp[order]
    return x, concat([xp[-1:] - period, xp, xp[:1] + period]), concat([fp[-1:], fp, fp[:1]])


def interp(
    x: Operand, xp: Operand, fp: Operand, left: Any = None, right: Any = None, period: Any = None
) -> Array:
    """Return the values at x of the straight lines through the points (xp, fp).

    xp must ascend. Beyond it the values are `left` and `right`, by default the ends of fp. With a
    `period`, the points repeat, and may be in any order.
    """
    x, xp, fp = together(*map(with_dtype, (x, xp, fp)))
    if period is not None:
        return _core.interp(*_within_period(x, xp, fp, period), None, None)
    dtype = np.dtype(complex if fp.dtype.kind == "c" else float)
    ends = [None if end is None else with_dtype(end) for end in (left, right)]
    for i, end in enumerate(ends):
        if isinstance(end, np.ndarray) and end.ndim == 0:
            check_cast(end.dtype, dtype, "same_kind")
            ends[i] = as_values(end[()], dtype, x)
    return _core.interp(x, xp, fp, *ends)
