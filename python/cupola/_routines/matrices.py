"""Matrices and vectors that are built from the elements of others."""

from __future__ import annotations

import operator
import warnings
from typing import TYPE_CHECKING

from cupola._arrays.arguments import device_for, together
from cupola._arrays.creation import eye, ones, tril, zeros
from cupola._arrays.manipulation import moveaxis, stack, unstack
from cupola._arrays.products import diagonal, diagonal_view
from cupola._core.arrays import as_operand

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array

__all__ = ["cross", "diag", "diagflat", "identity", "kron", "tri"]


def identity(n: int, dtype: DTypeLike | None = None, *, like: Array | None = None) -> Array:
    """Return the square matrix with n ones on its diagonal."""
    return eye(n, dtype=dtype, like=like)


def tri(
    N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = float, *, like: Array | None = None
) -> Array:
    """Return an N by M matrix with ones on and below diagonal k, and zeros above."""
    shape = max(N, 0), max(N if M is None else M, 0)
    return tril(ones(shape, dtype, device=device_for(None, like)), k)


def diag(v: Operand, k: int = 0) -> Array:
    """Return diagonal k of a matrix as a read-only view, or a matrix with a vector on it."""
    v = as_operand(v)
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"diag takes a vector or a matrix, not an array of shape {v.shape}")
    side = v.size + abs(operator.index(k))
    matrix = zeros((side, side), v.dtype, device=v.device)
    diagonal_view(matrix, k)[...] = v
    return matrix


def diagflat(v: Operand, k: int = 0) -> Array:
    """Return a matrix with all the elements of v on diagonal k."""
    return diag(as_operand(v).reshape(-1), k)


def kron(a: Operand, b: Operand) -> Array:
    """Return the Kronecker product: blocks that are b times each element of a."""
    a, b = together(a, b)
    ndim = max(a.ndim, b.ndim)
    outer, inner = ((1,) * (ndim - x.ndim) + x.shape for x in (a, b))
    blocks = a.reshape([n for length in outer for n in (length, 1)])
    elements = b.reshape([n for length in inner for n in (1, length)])
    return (blocks * elements).reshape(list(map(operator.mul, outer, inner)))


def _components(x: Array, axis: int) -> tuple[Array, ...]:
    vectors = moveaxis(x, axis, 0) if x.ndim else x
    if vectors.shape[:1] not in ((2,), (3,)):
        raise ValueError(f"cross needs vectors of length 3, not axis {axis} of the shape {x.shape}")
    return unstack(vectors)


def cross(
    a: Operand,
    b: Operand,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Array:
    """Return the cross products of the vectors along axisa and axisb, along axisc.

    `axis` stands for all three. The other axes broadcast. A vector of length 2 has a z of zero, and
    two of those give only the z of their product.
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    u, v = map(_components, together(a, b), (axisa, axisb))
    if len(u) == 2 or len(v) == 2:
        message = "cross products of vectors of length 2 are deprecated in NumPy; append a zero"
        warnings.warn(message, DeprecationWarning, stacklevel=2)
    z = u[0] * v[1] - u[1] * v[0]
    if len(u) == len(v) == 2:
        return z
    # A missing z is not multiplied, since zero times infinity is NaN.
    if len(u) == 2:
        x, y = u[1] * v[2], -(u[0] * v[2])
    elif len(v) == 2:
        x, y = -(u[2] * v[1]), u[2] * v[0]
    else:
        x, y = u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2]
    return moveaxis(stack([x, y, z], -1), -1, axisc)
