"""Functions that pick, sort and search elements."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cupola._core import arrays as _core
from cupola._core.arrays import argmax, argmin, as_operand, count_nonzero

from .arguments import as_destination, with_axis
from .dtypes import kind_of
from .indexing import as_index_array, as_values, bounds_for, cycled

if TYPE_CHECKING:
    from .annotations import Operand
    from .array import Array

__all__ = [
    "argmax", "argmin", "argsort", "count_nonzero", "isin", "nonzero", "put", "put_along_axis",
    "searchsorted", "sort", "take", "take_along_axis", "unique", "unique_all", "unique_counts",
    "unique_inverse", "unique_values",
]  # fmt: skip


def take(
    a: Operand,
    indices: Operand,
    axis: int | None = None,
    out: Array | None = None,
    mode: str = "raise",
    **options: Any,
) -> Array:
    """Return the positions `indices` along axis, or among all elements in C order.

    `mode` says what becomes of an index out of range: "raise", "wrap" or "clip".
    """
    indices = as_index_array(indices)
    bounds = bounds_for(indices, mode=mode)
    if axis is None:
        return _core.take(a, indices, bounds, out=out, **options)
    return _core.gather(with_axis(a), axis, (indices,), bounds, out=out, **options)


def put(a: Array, ind: Operand, v: Operand, mode: str = "raise") -> None:
    """Set the elements that `take(a, ind)` reads. `v` broadcasts to `ind`, or else repeats."""
    a = as_destination(a, "put")
    ind, values = as_index_array(ind), as_values(v, a.dtype, a)
    pairs = zip(values.shape[::-1], ind.shape[::-1], strict=False)
    if values.size != 1 and (values.ndim > ind.ndim or any(n not in (1, m) for n, m in pairs)):
        if values.size == 0:
            return
        values = cycled(values, ind.size).reshape(ind.shape)
    _core.put(a, ind, values, bounds_for(ind, mode=mode))


def _vector(indices: Operand) -> Any:
    vector = as_index_array(indices)
    if vector.ndim != 1:
        raise ValueError(f"with no axis the indices must be a vector, not of shape {vector.shape}")
    return vector


def take_along_axis(arr: Operand, indices: Operand, axis: int | None = -1) -> Array:
    """Pick from each row along axis the positions in the matching row of indices."""
    if axis is None:
        return take(arr, _vector(indices))
    return _core.take_along_axis(arr, indices, axis, bounds_for(indices))


def put_along_axis(arr: Array, indices: Operand, values: Operand, axis: int | None) -> None:
    """Set the elements that `take_along_axis` reads."""
    arr = as_destination(arr, "put_along_axis")
    values = as_values(values, arr.dtype, arr)
    if axis is None:
        _core.put(arr, _vector(indices), values, bounds_for(indices))
    else:
        _core.put_along_axis(arr, indices, values, axis, bounds_for(indices))


def nonzero(a: Operand) -> tuple[Array, ...]:
    """Wait, and return the coordinates of the non-zero elements: a vector for each axis."""
    return tuple(_core.nonzero(a))


def _sort(x: Operand, axis: int | None, order: Any, descending: bool, positions: bool) -> Array:
    if order is not None:
        raise ValueError("only numbers can be sorted, so order must be None; argsort one field")
    if axis is None:
        x, axis = as_operand(x).reshape(-1), 0
    return _core.sort(x, axis, descending, positions)


def sort(
    a: Operand,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """Return a sorted along axis, with NaNs last. The sort is stable whatever `kind` says."""
    return _sort(a, axis, order, descending, False)


def argsort(
    a: Operand,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """Return the positions along axis that the elements of `sort(a)` come from."""
    return _sort(with_axis(a), axis, order, descending, True)


def searchsorted(
    a: Operand, v: Operand, side: str = "left", sorter: Operand | None = None
) -> Array:
    """Return where each of v would go in the ascending vector a: left or right of its equals."""
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    return _core.searchsorted(a, v, side == "right", sorter)


def isin(
    element: Operand,
    test_elements: Operand,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Return whether each element is among `test_elements` or, with invert, is not.

    `assume_unique` and `kind` are hints for NumPy's methods, and change nothing.
    """
    if kind not in (None, "sort", "table"):
        raise ValueError(f"kind must be None, 'sort' or 'table', not {kind!r}")
    return _core.isin(element, test_elements, invert)


class UniqueAll(NamedTuple):
    """The distinct values, their first positions, which one each element is, and their counts."""

    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    """The distinct values, and how often each occurs."""

    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    """The distinct values, and which one each element is."""

    values: Array
    inverse_indices: Array


def unique_all(x: Operand) -> UniqueAll:
    """Wait, and return the distinct values with their positions, inverse and counts."""
    return UniqueAll(*_core.unique(x, True, True, True))


def unique_counts(x: Operand) -> UniqueCounts:
    """Wait, and return the distinct values and how often each occurs."""
    return UniqueCounts(*_core.unique(x, False, False, True))


def unique_inverse(x: Operand) -> UniqueInverse:
    """Wait, and return the distinct values and which one each element is."""
    return UniqueInverse(*_core.unique(x, False, True, False))


def unique_values(x: Operand) -> Array:
    """Wait, and return the distinct values in ascending order. Every NaN is distinct."""
    return _core.unique(x, False, False, False)[0]


def _unique_numbers(
    x: Operand, return_index: bool, return_inverse: bool, return_counts: bool
) -> Any:
    """Return a list of the results that are wanted, with all NaNs as one value."""
    results = _core.unique(x, return_index, return_inverse, return_counts)
    values = results[0]
    surplus = int(count_nonzero(_core.isnan(values))) - 1 if kind_of(values.dtype) in "fc" else 0
    if surplus > 0:
        last = values.size - surplus - 1
        if return_counts:
            results[-1][last] = results[-1][last:].sum()
        inverse_at = 1 + return_index if return_inverse else None
        results = [
            _core.minimum(result, last) if i == inverse_at else result[: last + 1]
            for i, result in enumerate(results)
        ]
    return results


def _row_keys(rows: Array) -> Array:
    """Return integers that are in the order of the rows of a matrix, and equal where those are.

    Each round ranks pairs of ranks, which halves the columns.
    """
    count, width = rows.shape
    if rows.size == 0:
        return _core.zeros(count, np.intp, device=rows._device_number)
    distinct, ranks = _unique_numbers(rows, False, True, False)
    while width > 1:
        pairs = ranks[:, ::2] * distinct.size
        pairs[:, : width // 2] += ranks[:, 1::2]
        distinct, ranks = _core.unique(pairs, False, True, False)
        width = pairs.shape[1]
    keys: Array = ranks[:, 0]
    if rows.dtype.kind in "biu":
        return keys
    # A row with a NaN equals no other.
    places = _core.sequence(0, 1, count, dtype=np.intp, device=rows._device_number)
    return keys * count + _core.where(_core.isnan(rows).any(1), places, 0)


def unique(
    ar: Operand,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """Wait, and return the distinct values, or the distinct slices along axis, always in order.

    The flags add their first positions, which one each element is, and their counts. With
    `equal_nan`, all NaNs count as one value, except in slices.
    """
    ar = as_operand(ar)
    slices = ar if axis is None else _core.moveaxis(ar, axis, 0)
    if axis is None or ar.ndim == 1:
        find = _unique_numbers if equal_nan else _core.unique
        results = find(ar, return_index, return_inverse, return_counts)
    else:
        keys = _row_keys(slices.reshape(len(slices), math.prod(slices.shape[1:])))
        _, first, *others = _core.unique(keys, True, return_inverse, return_counts)
        results = [take(ar, first, axis), *[first] * bool(return_index), *others]
    return tuple(results) if len(results) > 1 else results[0]
