"""Polynomials as vectors of coefficients, the highest power first."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import beside, together, with_dtype
from cupola._arrays.creation import arange, ones, zeros
from cupola._arrays.manipulation import concat
from cupola._arrays.statistics import cumprod
from cupola._core import arrays as _core
from cupola._core.arrays import as_operand
from cupola.linalg import inv, lstsq

from .stacking import atleast_1d

if TYPE_CHECKING:
    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array

__all__ = ["polyadd", "polyder", "polyfit", "polysub", "polyval", "vander"]


def polyval(p: Operand, x: Operand) -> Array:
    """Return the polynomial's values at x, by Horner's rule."""
    x, coefficients = beside(x, p), with_dtype(p)
    if coefficients.ndim == 0:
        raise TypeError("the coefficients must be a vector, not a number")
    y = _core.zeros_like(x)
    for coefficient in coefficients:
        y = y * x + coefficient
    return y


def vander(x: Operand, N: int | None = None, increasing: bool = False) -> Array:
    """Return a matrix whose N columns are powers of the vector x, down to 0 or up from it."""
    x = as_operand(x)
    if x.ndim != 1:
        raise ValueError(f"vander takes a vector, not an array of shape {x.shape}")
    shape = (x.size, x.size if N is None else N)
    powers = ones(shape, np.promote_types(x.dtype, np.int64), device=x._device_number)
    powers[:, 1:] = x[:, None]
    powers = cumprod(powers, 1)
    return powers if increasing else powers[:, ::-1].copy()


def _check_samples(x: Array, y: Array, w: Array | None = None) -> None:
    if x.ndim != 1 or x.size == 0 or y.ndim not in (1, 2) or len(y) != x.size:
        raise TypeError(
            "polyfit needs a vector x that is not empty, and a y with a value or a row for each "
            f"point, but the shapes are {x.shape} and {y.shape}"
        )
    if w is not None and w.shape != x.shape:
        raise TypeError(f"weights of shape {w.shape} do not suit {x.size} points")


def polyfit(
    x: Operand,
    y: Operand,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: Operand | None = None,
    cov: bool | str = False,
) -> Any:
    """Wait, and return the polynomial of degree `deg` that fits y, or each column, the closest.

    `w` weighs the residuals. `full` adds what `linalg.lstsq` tells, and `rcond`. Otherwise `cov`
    adds the covariances of the coefficients, scaled by the residuals unless it is "unscaled".
    """
    if deg < 0:
        raise ValueError(f"the degree must not be negative, but is {deg}")
    x, y, *weights = (v + 0.0 for v in together(x, y, *([] if w is None else [w])))
    _check_samples(x, y, *weights)
    terms, by_row = int(deg) + 1, (..., *[None] * (y.ndim - 1))
    rcond = x.size * np.finfo(x.dtype).eps if rcond is None else rcond  # type: ignore[assignment]
    basis = vander(x, terms)
    if weights:
        basis, y = basis * weights[0][:, None], y * weights[0][by_row]
    # Columns of one length make a far better conditioned problem.
    lengths = _core.sqrt((basis * basis).sum(0))
    basis = basis / lengths
    scaled, residuals, rank, singular_values = lstsq(basis, y, rcond)
    coefficients = scaled / lengths[by_row]
    if full:
        return coefficients, residuals, rank, singular_values, rcond
    if int(rank) != terms:
        category = getattr(np.exceptions, "RankWarning", None) or vars(np)["RankWarning"]
        warnings.warn("Polyfit may be poorly conditioned", category, stacklevel=2)
    if not cov:
        return coefficients
    covariances = (inv(basis.T @ basis) / (lengths[:, None] * lengths))[by_row]
    if cov == "unscaled":
        return coefficients, covariances
    if x.size <= terms:
        raise ValueError(f"scaling the covariances needs more than {terms} points, not {x.size}")
    return coefficients, covariances * (residuals / (x.size - terms))


def _aligned(a1: Operand, a2: Operand) -> list[Array]:
    pair = [atleast_1d(p) for p in together(a1, a2)]
    terms = max(map(len, pair))
    return [concat([zeros(terms - len(p), p.dtype, device=p._device_number), p]) for p in pair]


def polyadd(a1: Operand, a2: Operand) -> Array:
    """Return the sum of two polynomials."""
    return _core.add(*_aligned(a1, a2))


def polysub(a1: Operand, a2: Operand) -> Array:
    """Return the first polynomial less the second."""
    return _core.subtract(*_aligned(a1, a2))


def polyder(p: Operand, m: int = 1) -> Array:
    """Return the polynomial's derivative of order m."""
    if m < 0:
        raise ValueError(f"the order of a derivative must not be negative, but is {m}")
    p = as_operand(p)
    for _ in range(int(m)):
        p = p[:-1] * arange(len(p) - 1, 0, -1, device=p._device_number)
    return p
