"""Functions that make arrays."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core import arrays as _core
from cupola._core.arrays import (
    ArrayBase,
    asarray,
    empty,
    empty_like,
    ones,
    ones_like,
    zeros,
    zeros_like,
)

from .dtypes import result_type

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .annotations import Operand, Shape
    from .array import Array

__all__ = [
    "arange", "array", "asarray", "ascontiguousarray", "asfortranarray", "asnumpy", "copy", "empty",
    "empty_like", "eye", "full", "full_like", "linspace", "meshgrid", "ones", "ones_like", "tril",
    "triu", "zeros", "zeros_like",
]  # fmt: skip


def array(obj: Operand, /, dtype: DTypeLike | None = None, **options: Any) -> Array:
    """Return a new array with the elements of obj. The options are those of `asarray`."""
    return asarray(obj, dtype, **{"copy": True, **options})


def copy(x: Operand, /, order: str = "K") -> Array:
    """Return a copy of x."""
    return asarray(x, order=order, copy=True)


def ascontiguousarray(x: Operand, /, dtype: DTypeLike | None = None) -> Array:
    """Return x if it is in C order with no gaps, and otherwise a copy that is."""
    return asarray(x, dtype, "C")


def asfortranarray(x: Operand, /, dtype: DTypeLike | None = None) -> Array:
    """Return x if it is in Fortran order with no gaps, and otherwise a copy that is."""
    return asarray(x, dtype, "F")


def asnumpy(x: Operand, /) -> np.ndarray[Any, Any]:
    """Return x as a NumPy array, downloading it if it is on a device."""
    return x.get() if isinstance(x, ArrayBase) else np.asarray(x)


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, ArrayBase | np.ndarray | np.generic) else value


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Any = None,
    **options: Any,
) -> Array:
    """Return start, start + step, ... up to but without stop; from 0 if there is one argument."""
    if stop is None:
        start, stop = 0, start
    first, last, stride = map(_number, (start, stop, step))
    if stride == 0:
        raise ZeroDivisionError("the step of arange must not be 0")
    if all(isinstance(value, int) for value in (first, last, stride)):
        count, default = -((first - last) // stride), "int64"
    else:
        span = (last - first) / stride
        if math.isnan(span) or span == math.inf:
            raise ValueError(f"there is no end to steps of {stride} from {first} to {last}")
        # A step so large that the quotient underflows still leaves the first value.
        count = math.ceil(max(span, 0)) or int(last > first if stride > 0 else last < first)
        default = "float64"
    if count >= 1 << 63:
        raise ValueError(f"an array of {count} elements is too large")
    wanted = np.dtype(default if dtype is None else dtype)
    if count <= 1:
        first, stride = first if count == 1 else 0, 0
    elif wanted.kind in "iu":
        first, stride = int(first), int(first + stride) - int(first)
    return _core.sequence(first, stride, max(count, 0), dtype=wanted, device=device, **options)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: Any = None,
) -> Array:
    """Return num evenly spaced values from start to stop, or to one step before it."""
    if dtype is None:
        dtype = result_type(start, stop, 0.0)
    return _core.linspace(_number(start), _number(stop), num, endpoint, dtype=dtype, device=device)


def full(
    shape: Shape,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: Any = None,
) -> Array:
    """Return an array whose every element is fill_value, by default in that value's dtype."""
    if dtype is None:
        dtype = (fill_value if isinstance(fill_value, ArrayBase) else np.asarray(fill_value)).dtype
    return empty(shape, dtype, order, device=device).fill(fill_value)


def full_like(
    x: Operand,
    /,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    order: str = "K",
    *,
    device: Any = None,
) -> Array:
    """Return an array shaped like x whose every element is fill_value."""
    return empty_like(x, dtype, order, device=device).fill(fill_value)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: Any = None,
) -> Array:
    """Return a matrix with ones on diagonal k, which lies above the main one if positive."""
    return _core.eye(n_rows, n_rows if n_cols is None else n_cols, k, dtype=dtype, device=device)


def tril(x: Operand, /, k: int = 0) -> Array:
    """Return the matrices of x with zeros above diagonal k."""
    return _core.triangle(x, k, False)


def triu(x: Operand, /, k: int = 0) -> Array:
    """Return the matrices of x with zeros below diagonal k."""
    return _core.triangle(x, k, True)


def meshgrid(*arrays: Operand, indexing: str = "xy") -> tuple[Array, ...]:
    """Return a grid for each vector. Indexing "xy" swaps the first two axes; "ij" does not."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    vectors = [asarray(vector).reshape(-1) for vector in arrays]
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    shape = [vectors[axis].size for axis in axes]
    return tuple(
        _core.broadcast(vector.reshape([-1] + [1] * (len(axes) - 1 - axis)), shape).copy()
        for vector, axis in zip(vectors, axes, strict=True)
    )
