"""Differences and integrals of sampled functions."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import beside, together, with_dtype
from cupola._arrays.dtypes import is_ml_float, result_type
from cupola._arrays.manipulation import concat, moveaxis
from cupola._arrays.statistics import cumsum, diff
from cupola._core import arrays as _core
from cupola._core.arrays import as_operand

from .operands import along, axis_index, axis_indices

if TYPE_CHECKING:
    from collections.abc import Sequence

    from cupola._arrays.annotations import Axes, Operand
    from cupola._arrays.array import Array

__all__ = ["ediff1d", "gradient", "trapezoid", "unwrap"]


def _spacing(given: Any, f: Array, axis: int) -> Any:
    """Return a number, or the distances between coordinates, shaped for axis 0 of f."""
    if np.isscalar(given):
        return given
    points = beside(given, f)
    if points.ndim == 0:
        return points
    if points.shape != (f.shape[axis],):
        raise ValueError(
            f"coordinates of shape {points.shape} do not suit axis {axis} of {f.shape}"
        )
    points = points.astype(np.float64) if points.dtype.kind in "iu" else points
    return diff(points).reshape((-1,) + (1,) * (f.ndim - 1))


def _slopes_even(f: Array, h: Any, edge_order: int) -> list[Array]:
    inner = (f[2:] - f[:-2]) / (2.0 * h)
    if edge_order == 1:
        return [(f[1:2] - f[:1]) / h, inner, (f[-1:] - f[-2:-1]) / h]
    first = -1.5 / h * f[:1] + 2.0 / h * f[1:2] - 0.5 / h * f[2:3]
    return [first, inner, 0.5 / h * f[-3:-2] - 2.0 / h * f[-2:-1] + 1.5 / h * f[-1:]]


def _slopes_uneven(f: Array, h: Array, edge_order: int) -> list[Array]:
    """Take the slopes of the parabola through each three points, from those of their chords."""
    chords = (f[1:] - f[:-1]) / h
    bends = (chords[1:] - chords[:-1]) / (h[1:] + h[:-1])
    # Over even distances the middle point has no weight, and its NaN must not spread.
    inner = _core.where(
        (h == h[0]).all(), (f[2:] - f[:-2]) / (2 * h[0]), chords[:-1] + bends * h[:-1]
    )
    if edge_order == 1:
        return [chords[:1], inner, chords[-1:]]
    return [chords[:1] - bends[:1] * h[:1], inner, chords[-1:] + bends[-1:] * h[-1:]]


def gradient(f: Operand, *varargs: Operand, axis: Axes | None = None, edge_order: int = 1) -> Any:
    """Return the slopes along each axis: a tuple of arrays, unless there is only one.

    The spacing is one number for all axes, or a number or the coordinates for each. Slopes are of
    second order inside, and of `edge_order` at the ends.
    """
    f = beside(f, *varargs)
    axes = axis_indices(axis, f.ndim)
    spacings: Sequence[Any] = varargs or (1.0,)
    if len(spacings) == 1 and with_dtype(spacings[0]).ndim == 0:
        spacings = [spacings[0]] * len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"{len(axes)} axes need one spacing or one each, not {len(spacings)}")
    if edge_order not in (1, 2):
        raise ValueError(f"edge_order must be 1 or 2, not {edge_order}")
    f = f.astype(np.float64) if f.dtype.kind in "iu" else f
    slopes = []
    for i, given in zip(axes, spacings, strict=True):
        if f.shape[i] <= edge_order:
            raise ValueError(
                f"axis {i} of the shape {f.shape} needs {edge_order + 1} points or more"
            )
        h = _spacing(given, f, i)
        parts = (_slopes_uneven if getattr(h, "ndim", 0) else _slopes_even)(
            moveaxis(f, i, 0), h, edge_order
        )
        slopes.append(
            concat([moveaxis(x, 0, i) for x in parts], i, dtype=f.dtype, casting="unsafe")
        )
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def trapezoid(y: Operand, x: Operand | None = None, dx: Any = 1.0, axis: int = -1) -> Array:
    """Integrate along axis by the trapezoidal rule, over the points x or steps of dx."""
    y = beside(y, x, dx)
    last = axis_index(axis, y.ndim)
    if x is not None:
        x = beside(x, y)
        dx = (
            diff(x).reshape((-1,) + (1,) * (y.ndim - 1 - last)) if x.ndim == 1 else diff(x, 1, axis)
        )
    heights = y[along(last, slice(1, None))] + y[along(last, slice(-1))]
    return (_core.multiply(dx, heights) / 2.0).sum(axis)


def ediff1d(ary: Operand, to_end: Operand | None = None, to_begin: Operand | None = None) -> Array:
    """Return the differences of neighbours in C order, between `to_begin` and `to_end`."""
    ary = as_operand(ary).reshape(-1)
    steps = ary[1:] - ary[:-1]
    if to_begin is None and to_end is None:
        return steps
    parts = [x for x in (to_begin, steps, to_end) if x is not None]
    return concat(together(*parts), None, dtype=ary.dtype, casting="same_kind")


def unwrap(
    p: Operand, discont: float | None = None, axis: int = -1, *, period: float = 2 * math.pi
) -> Array:
    """Add whole periods along axis, so that no step exceeds `discont` or half a period."""
    p = as_operand(p)
    if is_ml_float(p.dtype):  # the rounding of each period would add up
        return unwrap(p.astype(np.float32), discont, axis, period=period).astype(p.dtype)
    steps, axis = diff(p, 1, axis), axis_index(axis, p.ndim)
    dtype = result_type(steps, period)
    is_whole = dtype.kind in "iu"
    half = period // 2 if is_whole else period / 2
    wrapped = (steps + half) % period - half
    if not is_whole or period % 2 == 0:
        # A step of exactly half a period keeps its direction.
        wrapped = _core.where((wrapped == -half) & (steps > 0), half, wrapped)
    is_small = abs(steps) < (period / 2 if discont is None else discont)
    corrections = _core.where(is_small, 0, wrapped - steps)
    result, rest = p.astype(dtype), along(axis, slice(1, None))
    result[rest] = p[rest] + cumsum(corrections, axis)
    return result
