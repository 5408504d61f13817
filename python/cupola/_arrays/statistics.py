"""Reductions, running totals and differences."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core import REDUCE_PROD, REDUCE_SUM
from cupola._core import arrays as _core
from cupola._core.arrays import all, any, as_operand, max, mean, min, prod, sum

from .casting import as_mask, deliver

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .annotations import Axes, Operand
    from .array import Array

__all__ = [
    "all", "any", "cumprod", "cumsum", "cumulative_prod", "cumulative_sum", "diff", "max", "mean",
    "min", "prod", "std", "sum", "var",
]  # fmt: skip


def chosen_ddof(correction: float | None, ddof: float) -> float:
    """Return `ddof`, under whichever of its two names it was given."""
    if correction and ddof and correction != ddof:
        raise ValueError("correction and ddof are two names for one thing; give only one")
    return correction or ddof


def mask_over(a: Array, where: Operand, stream: Any) -> Array:
    """Return the keyword `where` as bools of the shape of `a`."""
    mask = _core.asarray(as_mask(where), device=a._device_number, stream=stream)
    spread: Array = _core.broadcast(mask, a.shape)
    return spread


def mean_dtypes(a: Array, dtype: DTypeLike | None, out: Any) -> tuple[Any, Any]:
    """Return the dtype of a mean of `a`, and the one to add in."""
    if dtype is not None:
        return np.dtype(dtype), np.dtype(dtype)
    if a.dtype.kind in "SUMm" or a.dtype.names:
        _core.mean(a)  # which raises, and says why
    own = np.dtype(np.float64) if a.dtype.kind in "biu" else a.dtype
    work = np.promote_types(own, np.float32)
    return own, np.promote_types(work, getattr(out, "dtype", work))


def masked_mean(
    a: Array, mask: Array, axis: Axes | None, dtype: Any, keepdims: bool, ddof: float, stream: Any
) -> Array:
    """Return the sum of the chosen elements, over their number less `ddof`."""
    total = sum(_core.where(mask, a, 0, stream=stream), axis, dtype, None, keepdims, stream=stream)
    count = _core.count_nonzero(mask, axis, keepdims=keepdims, stream=stream)
    if ddof:
        count = _core.maximum(_core.subtract(count, ddof, stream=stream), 0, stream=stream)
    return _core.asarray(_core.divide(total, count, stream=stream), dtype, stream=stream)


def _variance(
    root: bool, a: Operand, axis: Axes | None, dtype: DTypeLike | None, out: Array | None,
    ddof: float, keepdims: bool, where: Operand, center: Operand | None, options: dict[str, Any],
) -> Array:  # fmt: skip
    if where is True and center is None:
        return _core.variance(a, axis, keepdims, ddof, root, dtype=dtype, out=out, **options)
    a, stream = as_operand(a), options.get("stream")
    (own, work), mask = mean_dtypes(a, dtype, out), mask_over(a, where, stream)
    if center is None:
        center = masked_mean(a, mask, axis, work, True, 0, stream)
    wide = _core.asarray(a, np.promote_types(a.dtype, work), stream=stream)
    squares = _core.subtract(wide, center, stream=stream)
    squares = _core.multiply(squares, squares.conj(stream=stream), stream=stream).real
    if dtype is None:
        own, work = (np.finfo(x).dtype if x.kind == "c" else x for x in (own, work))
    result = masked_mean(squares, mask, axis, work, keepdims, ddof, stream)
    return deliver(_core.sqrt(result, stream=stream) if root else result, own, out, **options)


def var(
    a: Operand, axis: Axes | None = None, dtype: DTypeLike | None = None, out: Array | None = None,
    ddof: float = 0, keepdims: bool = False, *, where: Operand = True, mean: Operand | None = None,
    correction: float | None = None, **options: Any,
) -> Array:  # fmt: skip
    """Return the variance. The count is lessened by `ddof`, also called `correction`.

    `mean` saves computing that, and has the shape that `keepdims` gives.
    """
    ddof = chosen_ddof(correction, ddof)
    return _variance(False, a, axis, dtype, out, ddof, keepdims, where, mean, options)


def std(
    a: Operand, axis: Axes | None = None, dtype: DTypeLike | None = None, out: Array | None = None,
    ddof: float = 0, keepdims: bool = False, *, where: Operand = True, mean: Operand | None = None,
    correction: float | None = None, **options: Any,
) -> Array:  # fmt: skip
    """Return the standard deviation, which is the root of `var`."""
    ddof = chosen_ddof(correction, ddof)
    return _variance(True, a, axis, dtype, out, ddof, keepdims, where, mean, options)


def _accumulate(
    reduction: int, x: Operand, axis: int | None, include_initial: bool, **options: Any
) -> Array:
    x = as_operand(x)
    if axis is None and x.ndim > 1:
        raise ValueError(f"an array of shape {x.shape} needs an axis to accumulate along")
    return _core.accumulate(reduction, x, 0 if axis is None else axis, include_initial, **options)


def cumulative_sum(
    x: Operand,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    include_initial: bool = False,
    **options: Any,
) -> Array:
    """Return the running sums along axis, after a 0 if `include_initial`."""
    return _accumulate(REDUCE_SUM, x, axis, include_initial, dtype=dtype, out=out, **options)


def cumulative_prod(
    x: Operand,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    include_initial: bool = False,
    **options: Any,
) -> Array:
    """Return the running products along axis, after a 1 if `include_initial`."""
    return _accumulate(REDUCE_PROD, x, axis, include_initial, dtype=dtype, out=out, **options)


def cumsum(
    a: Operand,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    **options: Any,
) -> Array:
    """Return the running sums along axis, or over all elements in C order."""
    a = as_operand(a).reshape(-1) if axis is None else a
    return cumulative_sum(a, axis=axis, dtype=dtype, out=out, **options)


def cumprod(
    a: Operand,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    **options: Any,
) -> Array:
    """Return the running products along axis, or over all elements in C order."""
    a = as_operand(a).reshape(-1) if axis is None else a
    return cumulative_prod(a, axis=axis, dtype=dtype, out=out, **options)


def diff(
    a: Operand,
    n: int = 1,
    axis: int = -1,
    prepend: Operand | None = None,
    append: Operand | None = None,
) -> Array:
    """Return the differences of neighbours along axis, taken n times."""
    return _core.diff(a, n, axis, prepend, append)
