"""Reductions and running results that leave out NaNs.

Each replaces the NaNs by a value that does no harm. The temporaries are gone once a function has
returned, so the replacement is fused into the reduction's kernel.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays import statistics
from cupola._arrays.casting import deliver
from cupola._arrays.dtypes import finfo, is_narrow_float, kind_of, worst_value
from cupola._core import arrays as _core
from cupola._core.arrays import as_operand

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from cupola._arrays.annotations import Axes, Operand
    from cupola._arrays.array import Array

__all__ = [
    "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmin", "nanprod",
    "nanstd", "nansum", "nanvar",
]  # fmt: skip


def _included(a: Array, where: Operand) -> Array:
    """Return which elements are numbers, and chosen by `where`."""
    if where is True:
        return _core.equal(a, a)
    return _core.equal(a, a) & statistics.mask_over(a, where, None)


def _filled(a: Operand, value: Any, where: Operand = True) -> Array:
    """Return the array with `value` for the elements that are left out."""
    a = as_operand(a)
    if where is True and kind_of(a.dtype) not in "fc":
        return a
    return _core.where(_included(a, where), a, value)


def _start(initial: Any, like: Array) -> Any:
    """Return `initial` in the dtype of an array. One on the device stays there."""
    if isinstance(initial, _core.ArrayBase):
        return _core.asarray(initial.reshape(()), like.dtype)
    return like.dtype.type(initial)


def _total(
    product: bool, a: Operand, axis: Axes | None, initial: Any, where: Operand, **options: Any
) -> Array:
    reduce, combine = (_core.prod, _core.multiply) if product else (_core.sum, _core.add)
    total = reduce(_filled(a, product, where), axis, **options)
    return total if initial is None else combine(total, _start(initial, total), total)


def nansum(
    a: Operand, axis: Axes | None = None, dtype: DTypeLike | None = None, out: Array | None = None,
    keepdims: bool = False, initial: complex | None = None, where: Operand = True,
) -> Array:  # fmt: skip
    """Return the sum, in which NaNs count as 0."""
    return _total(False, a, axis, initial, where, dtype=dtype, out=out, keepdims=keepdims)


def nanprod(
    a: Operand, axis: Axes | None = None, dtype: DTypeLike | None = None, out: Array | None = None,
    keepdims: bool = False, initial: complex | None = None, where: Operand = True,
) -> Array:  # fmt: skip
    """Return the product, in which NaNs count as 1."""
    return _total(True, a, axis, initial, where, dtype=dtype, out=out, keepdims=keepdims)


def nancumsum(
    a: Operand, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """Return the running sums, in which NaNs count as 0."""
    return statistics.cumsum(_filled(a, 0), axis, dtype, out)


def nancumprod(
    a: Operand, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """Return the running products, in which NaNs count as 1."""
    return statistics.cumprod(_filled(a, 1), axis, dtype, out)


def _mean_dtype(a: Array, dtype: DTypeLike | None, out: Array | None) -> np.dtype[Any]:
    if kind_of(a.dtype) not in "fc":
        return np.dtype(np.float64 if dtype is None else dtype)
    own = a.dtype if dtype is None else np.dtype(dtype)
    if kind_of(own) not in "fc" or (out is not None and kind_of(out.dtype) not in "fc"):
        raise TypeError("a result that may be NaN needs a dtype and an out of floats")
    return own if dtype is not None or out is None else np.promote_types(own, out.dtype)


def _sum_and_count(
    a: Array, axis: Axes | None, keepdims: bool, where: Operand, dtype: np.dtype[Any]
) -> tuple[Array, Array]:
    """A sum of float16 would soon overflow, so it is kept as float32."""
    included, wide = _included(a, where), np.float32 if is_narrow_float(dtype) else dtype
    total = _core.sum(_core.where(included, a, 0), axis, dtype=wide, keepdims=keepdims)
    return total, _core.count_nonzero(included, axis, keepdims=keepdims)


def nanmean(
    a: Operand, axis: Axes | None = None, dtype: DTypeLike | None = None, out: Array | None = None,
    keepdims: bool = False, *, where: Operand = True,
) -> Array:  # fmt: skip
    """Return the mean of the elements that are not NaN, or NaN where there are none."""
    a = as_operand(a)
    if where is True and kind_of(a.dtype) not in "fc":
        return _core.mean(a, axis, dtype=dtype, out=out, keepdims=keepdims)
    dtype = _mean_dtype(a, dtype, out)
    total, count = _sum_and_count(a, axis, keepdims, where, dtype)
    return deliver((total / count).astype(dtype), out=out)


def _variance(
    root: bool, a: Operand, axis: Axes | None, dtype: DTypeLike | None, out: Array | None,
    ddof: float, keepdims: bool, where: Operand, mean: Operand | None, correction: float | None,
) -> Array:  # fmt: skip
    a, ddof = as_operand(a), statistics.chosen_ddof(correction, ddof)
    if where is True and mean is None and kind_of(a.dtype) not in "fc":
        return _core.variance(a, axis, keepdims, ddof, root, dtype=dtype, out=out)
    own = _mean_dtype(a, dtype, out)
    work = np.result_type(own, a.dtype, np.float32)
    total, count = _sum_and_count(a, axis, True, where, work)
    freedom = _core.where(count > ddof, count - ddof, math.nan)
    mean = _core.asarray(total / count if mean is None else mean, work, device=a.device)
    # This pass has a mask of its own, since one that both passes read would be stored.
    distances = _core.where(_included(a, where), a - _core.broadcast(mean, a.shape), 0)
    squares = (distances * distances.conj()).real if work.kind == "c" else distances * distances
    result = squares.sum(axis, keepdims=True) / freedom
    result = _core.sqrt(result) if root else result
    result = result.astype(finfo(own).dtype if dtype is None else own)
    if not keepdims:
        result = _core.squeeze(result, axis)
    return deliver(result, out=out)


def nanvar(
    a: Operand, axis: Axes | None = None, dtype: DTypeLike | None = None, out: Array | None = None,
    ddof: float = 0, keepdims: bool = False, *, where: Operand = True, mean: Operand | None = None,
    correction: float | None = None,
) -> Array:  # fmt: skip
    """Return the variance of the elements that are not NaN, or NaN where at most `ddof` are."""
    return _variance(False, a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def nanstd(
    a: Operand, axis: Axes | None = None, dtype: DTypeLike | None = None, out: Array | None = None,
    ddof: float = 0, keepdims: bool = False, *, where: Operand = True, mean: Operand | None = None,
    correction: float | None = None,
) -> Array:  # fmt: skip
    """Return the root of `nanvar`."""
    return _variance(True, a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def _extreme(
    highest: bool, a: Operand, axis: Axes | None, keepdims: bool, initial: Any, where: Operand
) -> Array:
    a = as_operand(a)
    reduce, choose = (_core.max, _core.fmax) if highest else (_core.min, _core.fmin)
    if initial is None and where is not True:
        raise ValueError("`where` may leave no elements, so it needs an `initial`")
    initial = initial if initial is None else _start(initial, a)
    if initial is not None and a.size == 0:
        return _core.empty_like(a.any(axis, keepdims=keepdims), a.dtype).fill(initial)
    if kind_of(a.dtype) in "fc":
        included = _included(a, where)
        best = reduce(
            _core.where(included, a, worst_value(a.dtype, highest)), axis, keepdims=keepdims
        )
        best = _core.where(_core.any(included, axis, keepdims=keepdims), best, math.nan)
    else:
        best = reduce(_filled(a, initial, where), axis, keepdims=keepdims)
    return best if initial is None else choose(best, initial)


def nanmin(
    a: Operand, axis: Axes | None = None, out: Array | None = None, keepdims: bool = False,
    initial: complex | None = None, where: Operand = True,
) -> Array:  # fmt: skip
    """Return the least of the elements that are not NaN, or NaN where there are none."""
    return deliver(_extreme(False, a, axis, keepdims, initial, where), out=out)


def nanmax(
    a: Operand, axis: Axes | None = None, out: Array | None = None, keepdims: bool = False,
    initial: complex | None = None, where: Operand = True,
) -> Array:  # fmt: skip
    """Return the greatest of the elements that are not NaN, or NaN where there are none."""
    return deliver(_extreme(True, a, axis, keepdims, initial, where), out=out)


def _position(
    highest: bool, a: Operand, axis: int | None, out: Array | None, keepdims: bool
) -> Array:
    a, find = as_operand(a), _core.argmax if highest else _core.argmin
    if kind_of(a.dtype) not in "fc":
        return find(a, axis, out=out, keepdims=keepdims)
    positions = find(_filled(a, worst_value(a.dtype, highest)), axis, keepdims=keepdims)
    found = _core.any(_core.equal(a, a), axis, keepdims=keepdims)
    if not (found if found.size == 1 else found.all()):
        raise ValueError("All-NaN slice encountered, in which no position is that of a number")
    return deliver(positions, out=out)


def nanargmin(
    a: Operand, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """Return the position of the least number. It waits, to raise if a slice has only NaNs."""
    return _position(False, a, axis, out, keepdims)


def nanargmax(
    a: Operand, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """Return the position of the greatest number. It waits, to raise if a slice has only NaNs."""
    return _position(True, a, axis, out, keepdims)
