"""Products of vectors and matrices."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core import arrays as _core
from cupola._core.arrays import as_operand, dot, matmul, outer

from . import casting
from .arguments import together

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import DTypeLike

    from .annotations import Axes, Operand
    from .array import Array

__all__ = [
    "diagonal", "dot", "inner", "matmul", "matrix_transpose", "outer", "tensordot", "trace", "vdot",
    "vecdot",
]  # fmt: skip


def along_axes(
    product: Callable[..., Array], a: Array, b: Array, out: Any, axes: Any, counts: Sequence[int]
) -> Array:
    """Run a product of last axes along others. `axes` has `counts` of them for a, b and out."""
    own = [entry if isinstance(entry, tuple) else (entry,) for entry in axes]
    own += [()] * (len(own) == 2)
    if list(map(len, own)) != list(counts):
        raise ValueError(f"axes must be three tuples of the lengths {tuple(counts)}, not {axes}")
    last = [range(-count, 0) for count in counts]
    out = out[0] if isinstance(out, tuple) else out
    target = _core.moveaxis(out, own[2], last[2]) if isinstance(out, _core.ArrayBase) else out
    result = product(_core.moveaxis(a, own[0], last[0]), _core.moveaxis(b, own[1], last[1]), target)
    return _core.moveaxis(result, last[2], own[2]) if out is None else out


def matrix_transpose(x: Operand, /) -> Array:
    """Return a view with the last two axes exchanged."""
    x = as_operand(x)
    if x.ndim < 2:
        raise ValueError(f"an array of shape {x.shape} holds no matrices")
    return _core.moveaxis(x, -1, -2)


def tensordot(a: Operand, b: Operand, axes: int | Sequence[Axes] = 2) -> Array:
    """Sum products over two lists of axes, or over the last `axes` of a and the first of b."""
    if np.iterable(axes):
        first, second = axes
        return _core.tensordot(a, b, first, second)
    count = operator.index(axes)  # type: ignore[arg-type]
    if count < 0:
        raise ValueError(f"axes must not be negative, but is {axes}")
    return _core.tensordot(a, b, range(-count, 0), range(count))


def vecdot(
    x1: Operand,
    x2: Operand,
    /,
    out: Array | None = None,
    *,
    axis: int | None = None,
    axes: Any = None,
    keepdims: bool = False,
    **options: Any,
) -> Array:
    """Return the sum of conj(x1) * x2 along axis, by default the last. The other axes broadcast.

    `axes` names one for each operand instead. It takes the keywords of ufuncs, but for `where`.
    """
    if "where" in options or (axis is not None and axes is not None):
        raise TypeError("vecdot() takes either axis or axes, and no where")
    if axes is not None or keepdims:

        def product(a: Array, b: Array, target: Array | None) -> Array:
            if not keepdims:
                return vecdot(a, b, target, **options)
            return vecdot(a[..., None, :], b[..., None, :], target, **options)

        if axes is None:
            axes = [-1 if axis is None else axis] * 3
        elif keepdims and len(axes) == 2:
            axes = [*axes, -1]
        a, b = together(x1, x2)
        return along_axes(product, a, b, out, axes, (1, 1, int(keepdims)))
    axis = -1 if axis is None else axis
    if options.keys() & casting.KEYWORDS:
        return casting.call_product(vecdot, x1, x2, out, axis=axis, **options)
    return _core.vecdot(x1, x2, axis, out=out, **options)


def inner(a: Operand, b: Operand, /) -> Array:
    """Sum products over the last axes of a and b. The result has the other axes of both."""
    a, b = together(a, b)
    if a.ndim and b.ndim and a.shape[-1] != b.shape[-1]:
        raise ValueError(f"inner needs last axes of one length, not shapes {a.shape} and {b.shape}")
    return dot(a, matrix_transpose(b) if a.ndim and b.ndim > 1 else b)


def vdot(a: Operand, b: Operand, /) -> Array:
    """Return the sum of conj(a) * b over all their elements, taken in C order."""
    a, b = together(a, b)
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
