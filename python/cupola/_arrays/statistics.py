"""Reductions, running totals and differences."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cupola._core import REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, REDUCE_SUM
from cupola._core import arrays as _core
from cupola._core.arrays import all, any, as_operand, max, mean, min, prod, sum

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .annotations import Axes, Operand
    from .array import Array

__all__ = [
    "all", "any", "cumprod", "cumsum", "cumulative_prod", "cumulative_sum", "diff", "max", "mean",
    "min", "prod", "std", "sum", "var",
]  # fmt: skip

SUM, PROD, MIN, MAX = REDUCE_SUM, REDUCE_PROD, REDUCE_MIN, REDUCE_MAX


def _lessening(correction: float | None, ddof: float) -> float:
    if correction is not None and ddof != 0:
        raise ValueError("correction and ddof are two names for one thing; give only one")
    return ddof if correction is None else correction


def var(
    x: Operand,
    /,
    axis: Axes | None = None,
    *,
    correction: float | None = None,
    keepdims: bool = False,
    ddof: float = 0,
    **options: Any,
) -> Array:
    """Return the variance. The count is lessened by `correction`, which NumPy calls `ddof`."""
    return _core.variance(x, axis, keepdims, _lessening(correction, ddof), False, **options)


def std(
    x: Operand,
    /,
    axis: Axes | None = None,
    *,
    correction: float | None = None,
    keepdims: bool = False,
    ddof: float = 0,
    **options: Any,
) -> Array:
    """Return the standard deviation, which is the root of `var`."""
    return _core.variance(x, axis, keepdims, _lessening(correction, ddof), True, **options)


def _only_axis(x: Array, axis: int | None) -> int:
    if axis is None and x.ndim > 1:
        raise ValueError(f"an array of shape {x.shape} needs an axis to accumulate along")
    return 0 if axis is None else axis


def cumulative_sum(
    x: Operand,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
    **options: Any,
) -> Array:
    """Return the running sums along axis, after a 0 if `include_initial`."""
    x = as_operand(x)
    return _core.accumulate(SUM, x, _only_axis(x, axis), include_initial, dtype=dtype, **options)


def cumulative_prod(
    x: Operand,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
    **options: Any,
) -> Array:
    """Return the running products along axis, after a 1 if `include_initial`."""
    x = as_operand(x)
    return _core.accumulate(PROD, x, _only_axis(x, axis), include_initial, dtype=dtype, **options)


def cumsum(
    x: Operand,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    **options: Any,
) -> Array:
    """Return the running sums along axis, or over all elements in C order."""
    x = as_operand(x).reshape(-1) if axis is None else x
    return cumulative_sum(x, axis=axis, dtype=dtype, out=out, **options)


def cumprod(
    x: Operand,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    **options: Any,
) -> Array:
    """Return the running products along axis, or over all elements in C order."""
    x = as_operand(x).reshape(-1) if axis is None else x
    return cumulative_prod(x, axis=axis, dtype=dtype, out=out, **options)


def diff(
    x: Operand,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: Operand | None = None,
    append: Operand | None = None,
) -> Array:
    """Return the differences of neighbours along axis, taken n times."""
    return _core.diff(x, n, axis, prepend, append)
