"""Products, powers and diagonals in the forms that numpy.linalg gives them."""

from __future__ import annotations

import functools
import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays import products
from cupola._arrays.arguments import together
from cupola._arrays.creation import eye
from cupola._arrays.products import matmul, matrix_transpose, tensordot, vecdot
from cupola._core import arrays as _core
from cupola._core.arrays import as_operand
from cupola._routines import matrices

from ._factorisations import inv, solve

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import DTypeLike

    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array

__all__ = [
    "cross", "diagonal", "matmul", "matrix_power", "matrix_transpose", "multi_dot", "outer",
    "tensordot", "tensorinv", "tensorsolve", "trace", "vecdot",
]  # fmt: skip


def diagonal(x: Operand, /, *, offset: int = 0) -> Array:
    """Return a view of a diagonal of the matrices in the last two axes."""
    return products.diagonal(x, offset, -2, -1)


def trace(x: Operand, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    """Return the sum of that diagonal."""
    return products.trace(x, offset, -2, -1, dtype)


def cross(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Array:
    """Return the cross products of the vectors of three along axis."""
    x1, x2 = together(x1, x2)
    if x1.shape[axis] != 3 or x2.shape[axis] != 3:
        raise ValueError(
            f"cross needs vectors of 3 along axis {axis}, not the shapes {x1.shape} and {x2.shape}"
        )
    return matrices.cross(x1, x2, axis=axis)


def outer(x1: Operand, x2: Operand, /) -> Array:
    """Return the matrix of the products of each element of one vector with each of another."""
    x1, x2 = together(x1, x2)
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"outer needs two vectors, not the shapes {x1.shape} and {x2.shape}")
    return _core.outer(x1, x2)


def matrix_power(a: Operand, n: int) -> Array:
    """Return the product of n copies of a, or of -n copies of its inverse."""
    a, n = as_operand(a), operator.index(n)
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError(f"a power needs square matrices, not the shape {a.shape}")
    if n == 0:
        return _core.broadcast(eye(a.shape[-1], dtype=a.dtype, device=a.device), a.shape).copy()
    result = a = inv(a) if n < 0 else a
    for digit in f"{abs(n):b}"[1:]:
        result = result @ result
        if digit == "1":
            result = result @ a
    return result


@functools.lru_cache
def _best_splits(sides: tuple[int, ...]) -> dict[tuple[int, int], int]:
    """For each run of matrices, return where to cut it for the fewest multiplications."""
    count = len(sides) - 1
    costs, splits = {(i, i + 1): 0 for i in range(count)}, {}
    for length in range(2, count + 1):
        for start in range(count - length + 1):
            end = start + length
            costs[start, end], splits[start, end] = min(
                (costs[start, cut] + costs[cut, end] + sides[start] * sides[cut] * sides[end], cut)
                for cut in range(start + 1, end)
            )
    return splits


def multi_dot(arrays: Sequence[Operand], *, out: Array | None = None) -> Array:
    """Return the product of matrices, in the cheapest order. The first and last may be vectors."""
    factors = together(*arrays)
    if len(factors) < 2:
        raise ValueError(f"multi_dot needs at least two arrays, not {len(factors)}")
    ranks = [x.ndim for x in factors]
    if len(factors) > 2 and (set(ranks[1:-1]) != {2} or not {ranks[0], ranks[-1]} <= {1, 2}):
        raise np.linalg.LinAlgError(f"multi_dot needs matrices, not arrays of {ranks} axes")
    rows = [math.prod(factors[0].shape[:-1]), *(math.prod(x.shape[:1]) for x in factors[1:])]
    splits = _best_splits((*rows, math.prod(factors[-1].shape[1:])))

    def product(start: int, end: int) -> Any:
        if end - start == 1:
            return factors[start]
        return _core.dot(product(start, splits[start, end]), product(splits[start, end], end))

    result = product(0, len(factors))
    return result if out is None else _core.apply("copy", result, out=out)


def tensorsolve(a: Operand, b: Operand, axes: Sequence[int] | None = None) -> Array:
    """Return the x with tensordot(a, x, x.ndim) == b, after `axes` of a are moved to the end."""
    a, b = together(a, b)
    if axes is not None:
        a = _core.moveaxis(a, tuple(axes), tuple(range(-len(axes), 0)))
    shape = a.shape[b.ndim :]
    if a.size != (order := math.prod(shape)) ** 2:
        raise np.linalg.LinAlgError(
            f"the shapes {a.shape} and {b.shape} do not give as many equations as unknowns"
        )
    return solve(a.reshape(order, order), b.reshape(-1)).reshape(shape)


def tensorinv(a: Operand, ind: int = 2) -> Array:
    """Return the inverse of a under tensordot over its first `ind` axes."""
    a = as_operand(a)
    if ind <= 0:
        raise ValueError(f"ind must be positive, not {ind}")
    inverse = inv(a.reshape(math.prod(a.shape[ind:]), -1))
    return inverse.reshape(a.shape[ind:] + a.shape[:ind])
