"""Norms. Except for those that need singular values, they are reductions that fuse."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING

import numpy as np

from cupola._arrays.creation import eye
from cupola._arrays.dtypes import kind_of
from cupola._core.arrays import apply, as_operand, isnan, moveaxis, sqrt, where

from ._factorisations import inv, slogdet, svdvals
from ._least_squares import in_double, inexact_dtype

if TYPE_CHECKING:
    from cupola._arrays.annotations import Axes, Operand
    from cupola._arrays.array import Array

__all__ = ["cond", "matrix_norm", "norm", "vector_norm"]


def _inexact(x: Operand) -> Array:
    x = as_operand(x)
    return x if kind_of(x.dtype) in "fc" else x.astype(np.float64)


def _euclidean(x: Array, axis: Axes | None, keepdims: bool) -> Array:
    dtype = x.dtype
    if dtype.itemsize <= 2:  # its squares would overflow
        return _euclidean(x.astype(np.float32), axis, keepdims).astype(dtype)
    if dtype.kind == "c":
        real, imaginary = apply("real", x), apply("imag", x)
        return sqrt((real * real + imaginary * imaginary).sum(axis, keepdims=keepdims))
    return sqrt((x * x).sum(axis, keepdims=keepdims))


def _extreme(sizes: Array, ord: float, axis: Axes | None, keepdims: bool = False) -> Array:
    """Return the least for a negative `ord`, and otherwise the greatest, which is 0 of nothing."""
    if ord < 0:
        return sizes.min(axis, keepdims=keepdims)
    return sizes.max(axis, keepdims=keepdims) if sizes.size else sizes.sum(axis, keepdims=keepdims)


def vector_norm(
    x: Operand, /, *, axis: Axes | None = None, keepdims: bool = False, ord: float | None = 2
) -> Array:
    """Return sum(abs(x) ** ord) ** (1 / ord) over these axes, or over all.

    An infinite `ord` gives the greatest or least magnitude, and 0 the number that are not zero.
    """
    if isinstance(ord, str):
        raise ValueError(f"Invalid norm order {ord!r} for vectors; give a number")
    if ord is None or ord == 2:
        return _euclidean(_inexact(x), axis, keepdims)
    sizes = abs(_inexact(x))
    if math.isinf(ord):
        return _extreme(sizes, ord, axis, keepdims)
    if ord == 0:
        sizes = (sizes != 0).astype(sizes.dtype)
    if ord in (0, 1):
        return sizes.sum(axis, keepdims=keepdims)
    return (sizes ** float(ord)).sum(axis, keepdims=keepdims) ** (1 / float(ord))


def matrix_norm(x: Operand, /, *, keepdims: bool = False, ord: float | str | None = "fro") -> Array:
    """Return a norm of the matrices in the last two axes.

    "fro" is the root of the sum of squares, and "nuc" the sum of the singular values. 1, 2 and inf
    give the largest column sum, singular value and row sum, and their negatives the smallest.
    """
    x = _inexact(x)
    if x.ndim < 2:
        raise np.exceptions.AxisError(-2, x.ndim)
    if ord in (None, "fro", "f"):
        return _euclidean(x, (-2, -1), keepdims)
    if ord == "nuc":
        result = svdvals(x).sum(-1)
    elif isinstance(ord, str) or ord is None or abs(ord) not in (1, 2, math.inf):
        raise ValueError(
            f"Invalid norm order {ord!r} for matrices; give 'fro', 'nuc', or 1, 2 or inf with "
            "either sign"
        )
    elif abs(ord) == 2:
        result = _extreme(svdvals(x), ord, -1)
    else:
        result = _extreme(abs(x).sum(-2 if abs(ord) == 1 else -1), ord, -1)
    return result[..., None, None] if keepdims else result


def norm(
    x: Operand, ord: float | str | None = None, axis: Axes | None = None, keepdims: bool = False
) -> Array:
    """Return `vector_norm` over one axis, or `matrix_norm` over two.

    With no `axis` those are all of x's. With no `ord` either, x may have any number.
    """
    x = _inexact(x)
    if axis is None and ord is None:
        return _euclidean(x, None, keepdims)
    if isinstance(axis, tuple) or axis is None:
        axes = tuple(range(x.ndim)) if axis is None else axis
    else:
        axes = (operator.index(axis),)  # type: ignore[arg-type]
    if len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)  # type: ignore[arg-type]
    if len(axes) != 2:
        raise ValueError(f"Improper number of dimensions to norm: {len(axes)}; name 1 or 2 axes")
    result = matrix_norm(moveaxis(x, axes, (-2, -1)), keepdims=keepdims, ord=ord)
    return moveaxis(result, (-2, -1), axes) if keepdims else result


def cond(x: Operand, p: float | str | None = None) -> Array:
    """Return the condition number in the matrix norm p, by default 2; inf if x is singular."""
    x = as_operand(x)
    real, x = np.finfo(inexact_dtype(x)).dtype, in_double(x)
    if x.ndim < 2 or 0 in x.shape[-2:]:
        raise np.linalg.LinAlgError(f"cond needs matrices with elements, not the shape {x.shape}")
    if p in (None, 2, -2):
        s = svdvals(x)
        ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
        return where(isnan(ratio), math.inf, ratio).astype(real)
    is_singular = slogdet(x).sign == 0
    stand_in = eye(x.shape[-1], dtype=x.dtype, device=x.device)
    inverse = inv(where(is_singular[..., None, None], stand_in, x))
    ratio = matrix_norm(x, ord=p) * matrix_norm(inverse, ord=p)
    return where(is_singular, math.inf, ratio).astype(real)
