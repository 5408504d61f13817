"""Axes and indices, as the routines take and check them."""

from __future__ import annotations

import operator
from typing import Any, SupportsIndex

import numpy as np

from cupola._arrays.arguments import with_dtype
from cupola._arrays.creation import zeros
from cupola._arrays.indexing import bounds_for
from cupola._arrays.searching import take
from cupola._core import BOUNDS_CLIP, BOUNDS_WRAP
from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase


def axis_index(axis: SupportsIndex, ndim: int) -> int:
    """Return an axis counted from the front, or raise as NumPy does."""
    axis = operator.index(axis)
    if not -ndim <= axis < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return axis % ndim


def axis_indices(axes: Any, ndim: int) -> tuple[int, ...]:
    """Do what `axis_index` does for one axis, several distinct ones, or None, which means all."""
    if axes is None:
        return tuple(range(ndim))
    indices = tuple(axis_index(axis, ndim) for axis in (axes if np.iterable(axes) else [axes]))
    if len(set(indices)) < len(indices):
        raise ValueError(f"an axis is repeated in {axes}")
    return indices


def along(axis: int, key: Any) -> tuple[Any, ...]:
    """Return the subscript that applies `key` to one axis."""
    return (*[slice(None)] * axis, key)


def as_integers(value: Any, what: str) -> Any:
    """Return `value` as an array of int64 on the side where it is."""
    array = with_dtype(value)
    if array.dtype.kind not in "biu" and (array.size or array is value):
        raise TypeError(f"{what} must be integers, not {array.dtype}")
    return array.astype(np.int64, copy=False)


def within(indices: Any, count: int, mode: str, error: type[Exception] = ValueError) -> Any:
    """Return int64 indices that "clip" or "wrap" brings into range(count), or "raise" checks.

    Host indices raise `error` at once. Those on a device raise IndexError at the next wait.
    """
    if bounds_for(mode=mode) in (BOUNDS_CLIP, BOUNDS_WRAP) and count > 0:
        return indices % count if mode == "wrap" else indices.clip(0, count - 1)
    if isinstance(indices, ArrayBase) and count > 0:
        # Only a gather can report a bad index without a wait. This one reads the same zero always.
        nothing = _core.broadcast(zeros((), np.int8, device=indices._device_number), (count,))
        return indices + take(nothing, _core.where(indices < 0, count, indices))
    if indices.size and (count == 0 or indices.min() < 0 or indices.max() >= count):
        raise error(f"an index is out of bounds: it must be at least 0, and less than {count}")
    return indices
