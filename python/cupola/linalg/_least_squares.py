"""What follows from the singular values. Their cut-offs are meant for double precision."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import first_device, together
from cupola._arrays.creation import asarray, empty
from cupola._arrays.dtypes import is_narrow_float
from cupola._core.arrays import as_operand, count_nonzero, where

from ._factorisations import svd, svdvals

if TYPE_CHECKING:
    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array

__all__ = ["lstsq", "matrix_rank", "pinv"]

_NOT_GIVEN: Any = object()


def inexact_dtype(*arrays: Array) -> np.dtype[Any]:
    """Return the dtype of a factorisation of these arrays."""
    for x in arrays:
        if is_narrow_float(x.dtype):
            raise TypeError(f"linalg does not take {x.dtype}; convert it to float32")
    return np.result_type(*(x.dtype if x.dtype.kind in "fc" else np.float64 for x in arrays))


def in_double(x: Array) -> Array:
    """Return x as float64 or complex128."""
    return x.astype(np.promote_types(inexact_dtype(x), np.float64), copy=False)


def _per_matrix(bound: Operand, values: Array) -> Any:
    return bound if np.isscalar(bound) else asarray(bound, device=values.device)[..., None]


def _inverted(values: Array, cutoff: Operand) -> Array:
    """Return 1 / values, or 0 where a value is at most `cutoff` times the first."""
    return where(values > _per_matrix(cutoff, values) * values[..., :1], 1 / values, 0)


def pinv(
    a: Operand,
    rcond: Operand | None = None,
    hermitian: bool = False,
    *,
    rtol: Operand | None = _NOT_GIVEN,
) -> Array:
    """Return the pseudo-inverse. Singular values of at most `rcond` times the largest count as 0.

    The default is 1e-15. `rtol` is the same, but None means the longer side times epsilon.
    """
    a = as_operand(a)
    dtype = inexact_dtype(a)
    if rcond is not None and rtol is not _NOT_GIVEN:
        raise ValueError("rcond and rtol are two names for one thing; give only one")
    u, s, vh = svd(in_double(a), full_matrices=False)
    if rcond is None:
        default = max(a.shape[-2:]) * np.finfo(dtype).eps
        rcond = 1e-15 if rtol is _NOT_GIVEN else default if rtol is None else rtol
    inverse = (u * _inverted(s, rcond)[..., None, :] @ vh).mT
    return asarray(inverse.conj(), dtype, order="C")


def matrix_rank(
    A: Operand, tol: Operand | None = None, hermitian: bool = False, *, rtol: Operand | None = None
) -> Array:
    """Return how many singular values exceed `tol`, or `rtol` times the largest.

    By default `rtol` is the longer side times epsilon.
    """
    if tol is not None and rtol is not None:
        raise ValueError("tol and rtol are two ways to give one bound; give only one")
    A = as_operand(A)
    if A.ndim < 2:
        return A.any().astype(np.intp)
    s = svdvals(in_double(A))
    if tol is not None:
        return count_nonzero(s > _per_matrix(tol, s), axis=-1)
    rtol = max(A.shape[-2:]) * np.finfo(inexact_dtype(A)).eps if rtol is None else rtol
    return count_nonzero(s > _per_matrix(rtol, s) * s[..., :1], axis=-1)


def lstsq(a: Operand, b: Operand, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """Return the shortest x that minimises norm(b - a @ x), and three facts about it.

    They are the residuals, the rank of a, and its singular values. The residuals are
    each column's sum of squares, or empty unless a is tall and of full rank.
    Singular values of at most `rcond` times the largest count as 0.
    """
    a, b = together(a, b)
    if a.ndim != 2 or b.ndim not in (1, 2) or a.shape[0] != b.shape[0]:
        raise np.linalg.LinAlgError(
            f"Incompatible dimensions: lstsq needs one matrix, and a vector or a matrix with as "
            f"many rows, but the shapes are {a.shape} and {b.shape}"
        )
    dtype, (rows, columns), epsilon = inexact_dtype(a, b), a.shape, np.finfo(np.float64).eps
    real = np.finfo(dtype).dtype
    a, sides = in_double(a), in_double(b[:, None] if b.ndim == 1 else b)
    u, s, vh = svd(a, full_matrices=False)
    cutoff = epsilon * max(rows, columns) if rcond is None else rcond
    inverted = _inverted(s, cutoff if 0 < cutoff < 1 else epsilon / 2)
    x = vh.conj().T @ (inverted[:, None] * (u.conj().T @ sides))
    rank = count_nonzero(inverted).astype(np.int32)
    if rows > columns and int(rank) == columns:
        residuals = (abs(sides - a @ x) ** 2).sum(axis=0).astype(real)
    else:
        residuals = empty(0, real, device=first_device(a, b))
    return (x[:, 0] if b.ndim == 1 else x).astype(dtype), residuals, rank, s.astype(real)
