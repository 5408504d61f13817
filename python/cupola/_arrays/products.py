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
    from .annotations import Axes, Operand
    from .array import Array

__all__ = ["dot", "matmul", "matrix_transpose", "outer", "tensordot", "vecdot"]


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
