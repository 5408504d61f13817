"""Sets as sorted vectors, and sorting by several keys."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import together
from cupola._arrays.manipulation import concat
from cupola._arrays.searching import argsort, isin, nonzero, sort, take_along_axis, unique
from cupola._core import arrays as _core

if TYPE_CHECKING:
    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array

__all__ = ["intersect1d", "lexsort", "setdiff1d", "setxor1d", "sort_complex", "union1d"]


def _distinct(x: Array, assume_unique: bool) -> Array:
    return x.reshape(-1) if assume_unique else unique(x)


def union1d(ar1: Operand, ar2: Operand) -> Array:
    """Wait, and return the sorted distinct values that are in either array."""
    given = (ar1, ar2)  # a Python number adopts the precision of the other
    parts = [x if np.isscalar(x) else on for x, on in zip(given, together(*given), strict=True)]
    return unique(concat(parts, None))


def intersect1d(
    ar1: Operand, ar2: Operand, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """Wait, and return the sorted distinct values that are in both arrays.

    With `return_indices`, also return where each first occurs in the two flattened arrays.
    """
    first, second = (x.reshape(-1) for x in together(ar1, ar2))
    if not return_indices:
        merged = sort(concat([_distinct(x, assume_unique) for x in (first, second)]))
        return merged[:-1][merged[:-1] == merged[1:]]
    (first, first_places), (second, second_places) = (unique(x, True) for x in (first, second))
    merged, places = concat([first, second]), concat([first_places, second_places])
    # The sort is stable, so of two equal values that of the first array comes first.
    order = argsort(merged)
    (pairs,) = nonzero(merged[order[:-1]] == merged[order[1:]])
    return merged[order[pairs]], places[order[pairs]], places[order[pairs + 1]]


def setdiff1d(ar1: Operand, ar2: Operand, assume_unique: bool = False) -> Array:
    """Wait, and return the distinct values of ar1 that ar2 lacks, sorted unless `assume_unique`."""
    ar1, ar2 = together(ar1, ar2)
    values = _distinct(ar1, assume_unique)
    return values[isin(values, ar2, invert=True)]


def setxor1d(ar1: Operand, ar2: Operand, assume_unique: bool = False) -> Array:
    """Wait, and return the sorted distinct values that are in just one of the arrays."""
    merged = sort(concat([_distinct(x, assume_unique) for x in together(ar1, ar2)]))
    alone, differs = _core.ones_like(merged, bool), merged[:-1] != merged[1:]
    alone[:-1] = differs
    alone[1:] &= differs
    return merged[alone]


def lexsort(keys: Any, axis: int = -1) -> Array:
    """Return the positions along axis that sort by the last key, then by the one before, and so on.

    Positions whose keys are all equal keep their order.
    """
    arrays = together(*keys)
    if not arrays:
        raise TypeError("lexsort needs at least one key")
    if len({key.shape for key in arrays}) > 1:
        raise ValueError(f"the keys must have one shape, not {[key.shape for key in arrays]}")
    if arrays[0].ndim == 0:
        return _core.zeros_like(arrays[0], np.intp)
    order = argsort(arrays[0], axis)
    for key in arrays[1:]:
        order = take_along_axis(order, argsort(take_along_axis(key, order, axis), axis), axis)
    return order


def sort_complex(a: Operand) -> Array:
    """Return the array as complex numbers, sorted along its last axis by real parts first."""
    a = sort(a)
    is_narrow = a.dtype.char in "bBhHF"
    return a.astype(np.complex64 if is_narrow else np.complex128, copy=False)
