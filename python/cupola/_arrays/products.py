"""Products of vectors and matrices."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core import arrays as _core
from cupola._core.arrays import as_operand, dot, matmul, outer

from . import casting

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .annotations import Axes, Operand
    from .array import Array

__all__ = [
    "diagonal", "dot", "inner", "matmul", "matrix_transpose", "outer", "tensordot", "trace", "vdot",
    "vecdot",
]  # fmt: skip


def matmul_as_ufunc(x1: Operand, x2: Operand, /, **options: Any) -> Array:
    """Do a call of `matmul` that has dtype, casting or order."""
    return casting.call(matmul, np.matmul, [x1, x2], **options)


def matrix_transpose(x: Operand, /) -> Array:
    """Return a view with the last two axes exchanged."""
    x = as_operand(x)
    if x.ndim < 2:
        raise ValueError(f"an array of shape {x.shape} holds no matrices")
    return _core.moveaxis(x, -1, -2)


def tensordot(x1: Operand, x2: Operand, /, axes: int | Sequence[Axes] = 2) -> Array:
    """Sum products over two lists of axes, or over the last `axes` of x1 and the first of x2."""
    if isinstance(axes, Sequence):
        first, second = axes
        return _core.tensordot(x1, x2, first, second)
    if operator.index(axes) < 0:
        raise ValueError(f"axes must not be negative, but is {axes}")
    return _core.tensordot(x1, x2, range(-axes, 0), range(axes))


def vecdot(x1: Operand, x2: Operand, /, *, axis: int = -1, **options: Any) -> Array:
    """Return the sum of conj(x1) * x2 along axis. The other axes broadcast."""
    if options.keys() & casting.KEYWORDS:
        return casting.call(vecdot, np.matmul, [x1, x2], axis=axis, **options)
    return _core.vecdot(x1, x2, axis, **options)


def inner(a: Operand, b: Operand, /) -> Array:
    """Sum products over the last axes of a and b. The result has the other axes of both."""
    a, b = as_operand(a), as_operand(b)
    if a.ndim and b.ndim and a.shape[-1] != b.shape[-1]:
        raise ValueError(f"inner needs last axes of one length, not shapes {a.shape} and {b.shape}")
    return dot(a, matrix_transpose(b) if a.ndim and b.ndim > 1 else b)


def vdot(a: Operand, b: Operand, /) -> Array:
    """Return the sum of conj(a) * b over all their elements, taken in C order."""
    a, b = as_operand(a), as_operand(b)
    if a.size != b.size:
        raise ValueError(f"vdot needs arrays of one size, not shapes {a.shape} and {b.shape}")
    return dot(a.reshape(-1).conj(), b.reshape(-1))


def diagonal_view(a: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """Do what `diagonal` does, but leave the view writable."""
    a, offset = as_operand(a), operator.index(offset)
    if a.ndim < 2:
        raise ValueError(f"an array of shape {a.shape} has no diagonal; it needs two axes")
    matrices = _core.moveaxis(a, (axis1, axis2), (-2, -1))[..., max(-offset, 0) :, max(offset, 0) :]
    length = min(matrices.shape[-2:])
    return _core.einsum("...ii->...i", matrices[..., :length, :length])


def diagonal(a: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """Return a read-only view of the elements at i along axis1 and i + offset along axis2.

    They lie along its last axis, after the other axes of a.
    """
    view = diagonal_view(a, offset, axis1, axis2)
    view._read_only = True
    return view


def trace(
    a: Operand,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    """Return the sums along what `diagonal` gives."""
    return diagonal_view(a, offset, axis1, axis2).sum(-1, dtype=dtype, out=out)
