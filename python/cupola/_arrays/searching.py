"""Functions that pick, sort and search elements."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from cupola._core import arrays as _core
from cupola._core.arrays import argmax, argmin, as_operand, count_nonzero

from .dtypes import kind_of
from .indexing import as_index_array, as_values, bounds_for

if TYPE_CHECKING:
    from .annotations import Operand
    from .array import Array

__all__ = [
    "argmax", "argmin", "argsort", "count_nonzero", "isin", "nonzero", "put", "put_along_axis",
    "searchsorted", "sort", "take", "take_along_axis", "unique", "unique_all", "unique_counts",
    "unique_inverse", "unique_values",
]  # fmt: skip


def take(
    x: Operand, indices: Operand, /, axis: int | None = None, *, mode: str = "raise", **options: Any
) -> Array:
    """Return the positions `indices` along axis, or among all elements in C order.

    `mode` says what becomes of an index out of range: "raise", "wrap" or "clip".
    """
    indices = as_index_array(indices)
    bounds = bounds_for(indices, mode=mode)
    if axis is None:
        return _core.take(x, indices, bounds, **options)
    return _core.gather(x, axis, (indices,), bounds, **options)


def put(x: Array, indices: Operand, values: Operand, /, mode: str = "raise") -> None:
    """Set the elements that `take(x, indices)` reads. `values` broadcast to the indices."""
    indices = as_index_array(indices)
    _core.put(x, indices, as_values(values, x.dtype, x), bounds_for(indices, mode=mode))


def take_along_axis(x: Operand, indices: Operand, /, axis: int = -1) -> Array:
    """Pick from each row along axis the positions in the matching row of indices."""
    return _core.take_along_axis(x, indices, axis, bounds_for(indices))


def put_along_axis(x: Array, indices: Operand, values: Operand, /, axis: int) -> None:
    """Set the elements that `take_along_axis` reads."""
    _core.put_along_axis(x, indices, as_values(values, x.dtype, x), axis, bounds_for(indices))


def nonzero(x: Operand, /) -> tuple[Array, ...]:
    """Wait, and return the coordinates of the non-zero elements: a vector for each axis."""
    return tuple(_core.nonzero(x))


def _sort(
    x: Operand, axis: int | None, kind: str | None, descending: bool, positions: bool
) -> Array:
    if kind is not None and kind[:1].lower() not in ("q", "m", "h", "s"):
        raise ValueError(
            f"kind must be 'quicksort', 'mergesort', 'heapsort' or 'stable', not {kind!r}"
        )
    if axis is None:
        x, axis = as_operand(x).reshape(-1), 0
    return _core.sort(x, axis, descending, positions)


def sort(
    x: Operand,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    """Return x sorted along axis, with NaNs last. The sort is stable whatever `kind` says."""
    return _sort(x, axis, kind, descending, False)


def argsort(
    x: Operand,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    """Return the positions along axis that the elements of `sort(x)` come from."""
    return _sort(x, axis, kind, descending, True)


def searchsorted(
    x1: Operand, x2: Operand, /, side: str = "left", sorter: Operand | None = None
) -> Array:
    """Return where each of x2 would go in the ascending vector x1: left or right of its equals."""
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    return _core.searchsorted(x1, x2, side == "right", sorter)


def isin(x1: Operand, x2: Operand, /, *, invert: bool = False) -> Array:
    """Return whether each element of x1 is among those of x2 or, with invert, is not."""
    return _core.isin(x1, x2, invert)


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


def unique_all(x: Operand, /) -> UniqueAll:
    """Wait, and return the distinct values with their positions, inverse and counts."""
    return UniqueAll(*_core.unique(x, True, True, True))


def unique_counts(x: Operand, /) -> UniqueCounts:
    """Wait, and return the distinct values and how often each occurs."""
    return UniqueCounts(*_core.unique(x, False, False, True))


def unique_inverse(x: Operand, /) -> UniqueInverse:
    """Wait, and return the distinct values and which one each element is."""
    return UniqueInverse(*_core.unique(x, False, True, False))


def unique_values(x: Operand, /) -> Array:
    """Wait, and return the distinct values in ascending order. Every NaN is distinct."""
    return _core.unique(x, False, False, False)[0]


def unique(
    x: Operand,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
) -> Any:
    """NumPy's form of the unique functions, in which all NaNs count as one value."""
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
    return tuple(results) if len(results) > 1 else results[0]
