"""Products of vectors and matrices."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core import arrays as _core
from cupola._core.arrays import as_operand

from . import casting

if TYPE_CHECKING:
    from .annotations import Axes, Operand
    from .array import Array

__all__ = ["dot", "matmul", "matrix_transpose", "outer", "tensordot", "vecdot"]


def matmul(x1: Operand, x2: Operand, /, **options: Any) -> Array:
    """Return x1 @ x2. Leading axes broadcast."""
    if options.keys() & casting.KEYWORDS:
        return casting.call(matmul, np.matmul, [x1, x2], **options)
    return _core.matmul(x1, x2, **options)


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


def dot(a: Operand, b: Operand, /) -> Array:
    """Sum products over the last axis of a and the last but one of b, or its only one."""
    a, b = as_operand(a), as_operand(b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return a @ b if b.ndim <= 2 else tensordot(a, b, (-1, -2))


def outer(a: Operand, b: Operand, /) -> Array:
    """Return the matrix of the products of each element of a with each of b."""
    return as_operand(a).reshape(-1)[:, None] * as_operand(b).reshape(-1)
