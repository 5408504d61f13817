"""Ranges, weighted means and covariances."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays import statistics
from cupola._arrays.arguments import beside, with_dtype
from cupola._arrays.casting import deliver
from cupola._arrays.creation import asarray, empty
from cupola._arrays.dtypes import result_type
from cupola._arrays.manipulation import concat
from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase, as_operand

from .operands import axis_indices

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from cupola._arrays.annotations import Axes, Operand
    from cupola._arrays.array import Array

__all__ = ["amax", "amin", "average", "corrcoef", "cov", "minmax", "ptp"]

amax, amin = statistics.max, statistics.min


def minmax(
    a: Operand, axis: Axes | None = None, out: tuple[Array | None, Array | None] | None = None,
    keepdims: bool = False, initial: Any = ..., where: Operand = True,
) -> tuple[Array, Array]:  # fmt: skip
    """Return `min` and `max`. `out` is a pair, and `initial` may be one."""
    outs = (None, None) if out is None else out
    starts = initial if isinstance(initial, tuple) else (initial, initial)
    if not isinstance(outs, tuple):
        raise TypeError(f"out must be a tuple of two arrays, not {type(out).__name__}")
    if len(outs) != 2 or len(starts) != 2:
        raise ValueError("a tuple for out or initial needs two items: for the minimum and maximum")
    a = as_operand(a)
    # The first output may be a part of `a`, so neither is written until both are known.
    least, most = (
        reduce(a, axis, keepdims=keepdims, initial=start, where=where)
        for reduce, start in zip((amin, amax), starts, strict=True)
    )
    return deliver(least, out=outs[0]), deliver(most, out=outs[1])


def ptp(
    a: Operand, axis: Axes | None = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """Return the largest element less the smallest."""
    a = as_operand(a)
    return _core.subtract(a.max(axis, keepdims=keepdims), a.min(axis, keepdims=keepdims), out)


def _laid_along(weights: Any, shape: tuple[int, ...], axes: tuple[int, ...] | None) -> Any:
    if weights.shape == shape:
        return weights
    if axes is None:
        raise TypeError(f"weights of shape {weights.shape} need an axis in the shape {shape}")
    if weights.shape != tuple(shape[i] for i in axes):
        raise ValueError(f"weights of shape {weights.shape} do not suit axes {axes} of {shape}")
    ordered = weights.transpose(np.argsort(axes).tolist())
    return ordered.reshape([length if i in axes else 1 for i, length in enumerate(shape)])


def average(
    a: Operand,
    axis: Axes | None = None,
    weights: Operand | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """Return the weighted mean and, if `returned`, the sum of the weights.

    Weights on the host must not add up to zero. On the device, they then give NaN or infinity.
    """
    a = beside(a, weights)
    axes = None if axis is None else axis_indices(axis, a.ndim)
    total: Any
    if weights is None:
        mean = a.mean(axes, keepdims=keepdims)
        total = a.size / mean.size
    else:
        given = _laid_along(with_dtype(weights), a.shape, axes)
        if isinstance(given, np.ndarray) and not given.sum(axes).all():
            raise ZeroDivisionError("the weights add up to zero")
        dtype = result_type(a, given, *[np.float64] * (a.dtype.kind in "biu"))
        given = asarray(given, dtype, device=a._device_number)
        total = given.sum(axes, keepdims=keepdims)
        mean = (a * given).sum(axes, keepdims=keepdims) / total
    return (mean, _core.empty_like(mean).fill(total)) if returned else mean


def _as_rows(x: Array, rowvar: bool) -> Array:
    if x.ndim > 2:
        raise ValueError(f"observations must be a vector or a matrix, not of shape {x.shape}")
    return x.reshape(1, x.size) if x.ndim < 2 else x if rowvar else x.T


def _weights(given: Operand, name: str, rows: Array) -> Array:
    """Bad weights on the host raise. On the device they become NaN, which needs no wait."""
    weights = with_dtype(given).astype(np.float64)
    if weights.shape != rows.shape[1:]:
        raise RuntimeError(f"{name} of shape {weights.shape} do not suit {rows.shape[1]} samples")
    negative, fractional = weights < 0, (weights % 1 != 0) & (name == "fweights")
    if isinstance(weights, ArrayBase):
        return _core.where(negative | fractional, math.nan, weights)
    if fractional.any():
        raise TypeError("fweights must be whole numbers")
    if negative.any():
        raise ValueError(f"{name} must not be negative")
    return asarray(weights, device=rows._device_number)


def cov(
    m: Operand,
    y: Operand | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Operand | None = None,
    aweights: Operand | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """Return the covariances of the rows of m and y, or of the columns unless `rowvar`.

    The count is lessened by `ddof`: by default 1, or 0 with `bias`. `fweights` say how often each
    sample occurs, and `aweights` how much it matters.
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"ddof must be a whole number, not {ddof}")
    ddof = int(not bias) if ddof is None else ddof
    m = beside(m, y, fweights, aweights)
    parts = [_as_rows(x, rowvar) for x in ([m] if y is None else [m, beside(y, m)])]
    if len(parts[0]) == 0:
        return empty((0, 0), device=parts[0]._device_number)
    if y is not None and not rowvar and with_dtype(y).shape[:1] == (1,):
        parts[1] = parts[1].reshape(1, -1)  # NumPy takes a y of one row as one variable
    dtype = result_type(*parts, np.float64) if dtype is None else dtype
    rows = concat(parts, dtype=dtype, casting="unsafe")
    count: Any = rows.shape[1]
    if fweights is None and aweights is None:
        weighted = rows = rows - rows.mean(1, keepdims=True)
        freedom: Any = max(count - ddof, 0)
        if freedom == 0:
            warnings.warn("Degrees of freedom <= 0 for slice", RuntimeWarning, stacklevel=2)
    else:
        importance: Any = 1 if aweights is None else _weights(aweights, "aweights", rows)
        weights: Any = importance * (
            1 if fweights is None else _weights(fweights, "fweights", rows)
        )
        count = weights.sum()
        rows -= (rows * weights).sum(1, keepdims=True) / count
        weighted = rows * weights
        freedom = _core.maximum(count - ddof * (weights * importance).sum() / count, 0)
    return (rows @ weighted.T.conj() / freedom).squeeze()


def corrcoef(
    x: Operand, y: Operand | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> Array:
    """Return Pearson's correlations of the rows of x and y, or of the columns unless `rowvar`."""
    covariances = cov(x, y, rowvar, dtype=dtype)
    if covariances.ndim == 0:
        return covariances / covariances
    deviations = _core.sqrt(covariances.diagonal().real)
    result = covariances / deviations[:, None] / deviations
    # Rounding can leave a part just beyond 1.
    for part in (result.real, result.imag) if result.dtype.kind == "c" else (result,):
        part.clip(-1, 1, part)
    return result
