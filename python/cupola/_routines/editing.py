"""Arrays with elements added or taken away."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import beside, together, with_dtype
from cupola._arrays.creation import arange, asarray, empty, ones, zeros
from cupola._arrays.manipulation import concat, moveaxis, tile
from cupola._arrays.searching import argsort, searchsorted, take
from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase, as_operand

from .operands import along, as_integers, axis_index, axis_indices, within

if TYPE_CHECKING:
    from cupola._arrays.annotations import Axes, Operand, Shape
    from cupola._arrays.array import Array

__all__ = ["append", "delete", "insert", "resize", "trim_zeros"]


def _with_axis(arr: Array, axis: int | None) -> tuple[Array, int]:
    return (arr.reshape(-1), 0) if axis is None else (arr, axis_index(axis, arr.ndim))


def _positions(obj: Any) -> Any:
    try:
        return as_integers(obj, "positions")
    except TypeError as error:
        raise IndexError(str(error)) from None


def append(arr: Operand, values: Operand, axis: int | None = None) -> Array:
    """Return arr followed by values along axis, or both flattened."""
    return concat(together(arr, values), axis)


def _without(arr: Array, axis: int, removed: np.ndarray[Any, Any]) -> Array:
    """Leave out positions that the host knows, which are distinct and ascend."""
    if removed.size == 0:
        return arr.copy()
    first, last = int(removed[0]), int(removed[-1])
    if last - first + 1 == removed.size:
        return concat(
            [arr[along(axis, slice(first))], arr[along(axis, slice(last + 1, None))]], axis
        )
    places = arange(arr.shape[axis] - removed.size, device=arr._device_number)
    gaps = beside(removed - np.arange(removed.size), arr)
    return take(arr, places + searchsorted(gaps, places, "right"), axis)


def delete(arr: Operand, obj: Any, axis: int | None = None) -> Array:
    """Return arr without the positions along axis that an integer, slice, list or mask selects.

    If `obj` is a device array, this waits.
    """
    arr, axis = _with_axis(beside(arr, obj), axis)
    length = arr.shape[axis]
    if isinstance(obj, slice):
        return _without(arr, axis, np.sort(np.arange(*obj.indices(length))))
    given = with_dtype(obj)
    is_mask = given.dtype == bool
    if is_mask and given.shape != (length,):
        raise ValueError(f"a mask of shape {given.shape} does not match an axis of length {length}")
    if isinstance(given, ArrayBase):
        kept = ones(length, bool, device=arr._device_number)
        kept[given if is_mask else _positions(given)] = False
        return arr[along(axis, kept)]
    places = np.flatnonzero(given) if is_mask else _positions(obj).reshape(-1)
    places = within(places + length * (places < 0), length, "raise", IndexError)
    return _without(arr, axis, np.unique(places))


def _interleaved(arr: Array, axis: int, places: Array, values: Array) -> Array:
    """Put each of the values before its place. Those of one place keep their order."""
    device, length = arr._device_number, arr.shape[axis]
    shape = (*arr.shape[:axis], length + places.size, *arr.shape[axis + 1 :])
    result, order = empty(shape, arr.dtype, device=device), argsort(places)
    old, new = arange(length, device=device), places.copy()
    new[order] += arange(places.size, device=device)
    result[along(axis, new)] = values
    result[along(axis, old + searchsorted(places[order], old, "right"))] = arr
    return result


def insert(arr: Operand, obj: Any, values: Operand, axis: int | None = None) -> Array:
    """Return arr with values before the positions along axis that `obj` selects."""
    arr, axis = _with_axis(beside(arr, obj, values), axis)
    length = arr.shape[axis]
    places = np.arange(*obj.indices(length)) if isinstance(obj, slice) else with_dtype(obj)
    if places.ndim > 1 or (places.dtype == bool and places.ndim == 0):
        raise ValueError(f"positions must be an integer or a vector, not of shape {places.shape}")
    if places.dtype == bool:
        places = places.nonzero()[0]
    places = _positions(places) if places.size else np.empty(0, np.int64)
    places = within(places + length * (places < 0), length + 1, "raise", IndexError)
    values = asarray(values, arr.dtype, device=arr._device_number)
    if places.size != 1:
        return _interleaved(arr, axis, beside(places, arr), values)
    # A single position takes any number of values.
    values = values[(None,) * (arr.ndim - values.ndim)]
    values = values if places.ndim else moveaxis(values, 0, axis)
    shape = (*arr.shape[:axis], values.shape[axis], *arr.shape[axis + 1 :])
    values = empty(shape, arr.dtype, device=arr._device_number).fill(values)
    if isinstance(places, ArrayBase):
        return _interleaved(arr, axis, _core.broadcast(places, (shape[axis],)), values)
    cut = places.item()
    return concat([arr[along(axis, slice(cut))], values, arr[along(axis, slice(cut, None))]], axis)


def resize(a: Operand, new_shape: Shape) -> Array:
    """Return an array of that shape, filled with the elements of `a` over and over in C order."""
    a, shape = as_operand(a).reshape(-1), np.broadcast_shapes(new_shape)  # type: ignore[arg-type]
    count = math.prod(shape)
    if a.size == 0 or count == 0:
        return zeros(shape, a.dtype, device=a._device_number)
    whole, rest = divmod(count, a.size)
    return (concat([tile(a, whole), a[:rest]]) if rest else tile(a, whole)).reshape(shape)


def trim_zeros(filt: Operand, trim: str = "fb", axis: Axes | None = None) -> Array:
    """Wait, and return a view without the zeros at the front ("f") and back ("b") of the axes."""
    filt, sides = as_operand(filt), trim.lower()
    if sides not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim must be 'f', 'b' or 'fb', not {trim!r}")
    key = [slice(None)] * filt.ndim
    for i in axis_indices(axis, filt.ndim):
        used = filt.any(tuple(other for other in range(filt.ndim) if other != i))
        if not used.any():
            key[i] = slice(0)
            continue
        start = int(used.argmax()) if "f" in sides else 0
        key[i] = slice(start, used.size - int(used[::-1].argmax()) if "b" in sides else None)
    return filt[(*key, ...)]
