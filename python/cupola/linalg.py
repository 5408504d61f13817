"""Part of numpy.linalg. Leading axes are stacks of matrices.

As in NumPy, matrices are factored in double precision. Those calls wait, to raise LinAlgError.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.linalg import LinAlgError

from cupola._arrays.creation import asarray, ascontiguousarray, empty, eye
from cupola._core.arrays import ArrayBase, as_operand, sqrt
from cupola._lazy import LazyFunctions

if TYPE_CHECKING:
    from cupola._arrays import factoring
    from cupola._arrays.annotations import Axes, Operand
    from cupola._arrays.array import Array
else:
    factoring = LazyFunctions("cupola._arrays.factoring")

__all__ = ["LinAlgError", "cholesky", "inv", "solve", "vector_norm"]


def _square(a: Array) -> Array:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise LinAlgError(f"the last two axes must be those of square matrices, not {a.shape}")
    return a


def _dtypes(*arrays: Array) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """Return the dtype of the result, and the one to compute in."""
    for x in arrays:
        if x.dtype.kind not in "biufc" or x.dtype == np.float16:
            raise TypeError(f"linalg does not take {x.dtype}; convert it with astype('float32')")
    result = np.result_type(*(x.dtype if x.dtype.kind in "fc" else np.float64 for x in arrays))
    return result, np.promote_types(result, np.float64)


def _raise_if_failed(failed: Array, stack: tuple[int, ...], problem: str) -> None:
    if (places := np.flatnonzero(failed.get())).size:
        place = f" at {list(map(int, np.unravel_index(places[0], stack)))}" if stack else ""
        raise LinAlgError(problem.format(place))


def cholesky(a: Operand, /, *, upper: bool = False) -> Array:
    """Return the lower triangle L with L @ L.conj().T == a, or with `upper` its adjoint.

    Only that triangle of a is read. Raises LinAlgError unless a is positive definite.
    """
    a = _square(asarray(a))
    (dtype, work), stack = _dtypes(a), a.shape[:-2]
    # The transpose of a Hermitian matrix has the transposed factor.
    matrices = (a if upper else a.mT).reshape(math.prod(stack), *a.shape[-2:])
    factors, failed = factoring.upper_cholesky(matrices.astype(work, copy=False))
    _raise_if_failed(failed, stack, "Matrix{} is not positive definite")
    return ascontiguousarray(factors if upper else factors.mT, dtype).reshape(a.shape)


def solve(a: Operand, b: Operand) -> Array:
    """Return the x with a @ x == b, where b is one vector or a stack of matrices.

    Raises LinAlgError if a is singular.
    """
    device = next((x._device_number for x in (a, b) if isinstance(x, ArrayBase)), None)
    a, b = _square(asarray(a, device=device)), asarray(b, device=device)
    (dtype, work), order = _dtypes(a, b), a.shape[-1]
    sides = b[:, None] if b.ndim == 1 else b
    if sides.ndim < 2 or sides.shape[-2] != order:
        raise ValueError(f"matrices of order {order} cannot have right sides of shape {b.shape}")
    stack, width = np.broadcast_shapes(a.shape[:-2], sides.shape[:-2]), order + sides.shape[-1]
    systems = empty((*stack, order, width), work, device=device)
    systems[..., :order], systems[..., order:] = a, sides
    x, failed = factoring.solve_augmented(systems.reshape(math.prod(stack), order, width))
    _raise_if_failed(failed, stack, "Singular matrix{}")
    shape = (*stack, order) if b.ndim == 1 else (*stack, *sides.shape[-2:])
    return asarray(x, dtype).reshape(shape)


def inv(a: Operand) -> Array:
    """Return the inverse of a. Raises LinAlgError if a is singular."""
    a = _square(asarray(a))
    return solve(a, eye(a.shape[-1], dtype=_dtypes(a)[0], device=a.device))


def vector_norm(
    x: Operand, /, *, axis: Axes | None = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """Return sum(abs(x) ** ord) ** (1 / ord) over these axes, or over all.

    An infinite `ord` gives the greatest or least magnitude, and 0 the number that are not zero.
    """
    if isinstance(ord, str):
        raise ValueError(f"the order of a vector's norm is a number, not {ord!r}")
    x = as_operand(x)
    sizes = abs(x if x.dtype.kind in "fc" else x.astype(np.float64))
    if ord == -math.inf:
        return sizes.min(axis, keepdims=keepdims)
    if ord == math.inf and x.size:
        return sizes.max(axis, keepdims=keepdims)
    if ord == 0:
        sizes = (sizes != 0).astype(sizes.dtype)
    if ord in (0, 1, math.inf):
        return sizes.sum(axis, keepdims=keepdims)
    if ord in (2, None):
        return sqrt((sizes * sizes).sum(axis, keepdims=keepdims))
    return (sizes ** float(ord)).sum(axis, keepdims=keepdims) ** (1 / float(ord))
