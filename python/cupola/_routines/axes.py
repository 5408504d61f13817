"""Turning axes around, and calling a function along them."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import with_dtype
from cupola._arrays.creation import empty
from cupola._arrays.manipulation import flip, moveaxis, swapaxes
from cupola._core.arrays import as_operand

from .operands import along, axis_index, axis_indices

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from cupola._arrays.annotations import Axes, Operand
    from cupola._arrays.array import Array

__all__ = ["apply_along_axis", "apply_over_axes", "fliplr", "flipud", "rollaxis", "rot90"]


def flipud(m: Operand) -> Array:
    """Return a view with the first axis reversed."""
    return flip(m, 0)


def fliplr(m: Operand) -> Array:
    """Return a view with the second axis reversed."""
    return flip(m, 1)


def rot90(m: Operand, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """Return a view that is turned k quarters, from the first of the two axes to the second."""
    m = as_operand(m)
    if len(axes) != 2:
        raise ValueError(f"a rotation needs two axes, not {axes}")
    first, second = axis_indices(axes, m.ndim)
    flipped = flip(m, [(), (second,), (first, second), (first,)][operator.index(k) % 4])
    return swapaxes(flipped, first, second) if k % 2 else flipped


def rollaxis(a: Operand, axis: int, start: int = 0) -> Array:
    """Return a view in which `axis` has moved to just before the axis `start`."""
    a = as_operand(a)
    axis = axis_index(axis, a.ndim)
    start = start if start == a.ndim else axis_index(start, a.ndim)
    return moveaxis(a, axis, start - 1 if axis < start else start)


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: Operand, *args: Any, **kwargs: Any
) -> Array:
    """Call a function on each vector along axis. The axes of its results replace that one.

    This is a loop in Python. A function that takes `axis=` itself is much faster.
    """
    arr = as_operand(arr)
    axis = axis_index(axis, arr.ndim)
    rows, results = moveaxis(arr, axis, -1), None
    for index in np.ndindex(rows.shape[:-1]):
        value = with_dtype(func1d(rows[index], *args, **kwargs))
        if results is None:
            results = empty(rows.shape[:-1] + value.shape, value.dtype, device=arr._device_number)
        results[index] = value
    if results is None:
        raise ValueError(f"an array of shape {arr.shape} has no vectors along axis {axis}")
    new = range(arr.ndim - 1, results.ndim)
    return moveaxis(results, tuple(new), tuple(range(axis, axis + len(new))))


def apply_over_axes(func: Callable[[Array, int], Array], a: Operand, axes: Axes) -> Array:
    """Call `func(a, axis)` for each axis in turn, and put back an axis that it drops."""
    a = as_operand(a)
    for axis in (axis_index(axis, a.ndim) for axis in np.ravel(axes)):
        result = as_operand(func(a, axis))
        if a.ndim - result.ndim not in (0, 1):
            raise ValueError(f"the function made the shape {result.shape} of {a.shape}")
        a = result if result.ndim == a.ndim else result[along(axis, None)]
    return a
