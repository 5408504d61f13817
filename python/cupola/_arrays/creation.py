"""Functions that make arrays."""

from __future__ import annotations

import math
import operator
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core import arrays as _core
from cupola._core.arrays import (
    ArrayBase,
    as_operand,
    asarray,
    copy,
    empty,
    empty_like,
    ones,
    ones_like,
    zeros,
    zeros_like,
)

from .arguments import beside, device_for, first_device, together, with_dtype
from .dtypes import finfo, is_ml_float, kind_of, native, result_type

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .annotations import Operand, Shape
    from .array import Array

__all__ = [
    "arange", "array", "asarray", "ascontiguousarray", "asfortranarray", "asnumpy", "copy", "empty",
    "empty_like", "eye", "full", "full_like", "linspace", "meshgrid", "ones", "ones_like", "tril",
    "triu", "zeros", "zeros_like",
]  # fmt: skip


def array(
    object: Operand,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: str = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int | None = None,
    like: Array | None = None,
    **options: Any,
) -> Array:
    """Return a new array with the elements of `object`, and at least `ndmin` axes.

    The other options are those of `asarray`.
    """
    if like is not None:
        options["like"] = like
    result = asarray(object, dtype, order, copy=copy, **options)
    if ndmax is not None and max(result.ndim, ndmin) > ndmax:
        raise ValueError(f"ndmax is {ndmax}, but the array has {max(result.ndim, ndmin)} axes")
    return (
        result[(None,) * (ndmin - result.ndim)] if operator.index(ndmin) > result.ndim else result
    )


def ascontiguousarray(
    a: Operand, dtype: DTypeLike | None = None, *, like: Array | None = None
) -> Array:
    """Return a if it is in C order with no gaps, and otherwise a copy that is."""
    return asarray(a, dtype, "C", device=device_for(None, like))


def asfortranarray(
    a: Operand, dtype: DTypeLike | None = None, *, like: Array | None = None
) -> Array:
    """Return a if it is in Fortran order with no gaps, and otherwise a copy that is."""
    return asarray(a, dtype, "F", device=device_for(None, like))


def asnumpy(x: Operand, /) -> np.ndarray[Any, Any]:
    """Return x as a NumPy array, downloading it if it is on a device."""
    return x.get() if isinstance(x, ArrayBase) else np.asarray(x)


def _number(value: Any) -> Any:
    """Return a Python number, except that NumPy's floats keep their precision, as in its arange."""
    if isinstance(value, ArrayBase | np.ndarray):
        value = asnumpy(value).reshape(())[()]
    if isinstance(value, np.generic) and is_ml_float(value.dtype):
        return value.item()  # too coarse to count steps in
    return value.item() if isinstance(value, np.integer | np.bool_) else value


def _float_range(first: Any, second: Any, count: int, dtype: Any, **options: Any) -> Array:
    """NumPy rounds the first two values to `dtype`, and goes on by their difference in it."""
    real = finfo(dtype).dtype
    work = np.promote_types(real, np.float32)
    with np.errstate(all="ignore"):
        start = np.array([first, second], real).astype(work)
        step = start[1] - start[0]
        computed = start[0] + step * np.array([0, 1], work)
    # A sequence is computed in doubles, which counting from 0 does not show.
    if work == np.float64 or (start[0], step) == (0, 1):
        values = _core.sequence(start[0], step, count, dtype=dtype, **options)
    else:
        stream = options.get("stream")
        values = _core.sequence(0, 1, count, dtype=work, device=options["device"], stream=stream)
        values = _core.multiply(values, step, stream=stream)
        values = _core.apply("add", values, start[0], dtype=dtype, **options)
    if computed.tobytes() != start.tobytes():
        for i in range(min(count, 2)):
            values[i, ...].fill(start[i], options.get("stream"))
    return values


def arange(
    start: float | None = None,
    stop: float | None = None,
    step: float | None = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Any = None,
    like: Array | None = None,
    **options: Any,
) -> Array:
    """Return start, start + step, ... up to but without stop; from 0 if there is one argument."""
    if stop is None:
        start, stop = None, start
    if stop is None:
        raise TypeError("arange() needs a value to stop at")
    options["like"] = like  # a GPUArray, even one with no elements yet, gives a GPUArray
    device = device_for(device, like if hasattr(like, "shape") else None)
    given = (0 if start is None else start, stop, 1 if step is None else step)
    first, last, stride = map(_number, given)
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
    wanted = native(default if dtype is None else dtype)
    if count <= 1:
        first, stride = first if count == 1 else 0, 0
    elif kind_of(wanted) in "fc":
        return _float_range(first, first + stride, count, wanted, device=device, **options)
    elif wanted.kind in "iu":
        first, stride = int(first), int(first + stride) - int(first)
    return _core.sequence(first, stride, max(count, 0), dtype=wanted, device=device, **options)


def _spaced(start: Array, stop: Array, num: int, endpoint: bool) -> Array:
    """linspace with each of NumPy's roundings, in the dtype of the ends, along a new first axis."""
    if num < 0:
        raise ValueError(f"the number of samples must not be negative, but is {num}")
    span, intervals = stop - start, num - 1 if endpoint else num
    values = _core.sequence(0, 1, num, dtype=span.dtype, device=span._device_number)
    values = values.reshape((num,) + (1,) * span.ndim)
    if intervals > 0:
        step = span / intervals
        values = _core.where((step == 0).any(), values / intervals * span, values * step)
    else:
        values = values * span
    values = values + start
    if endpoint and num > 1:
        values[-1] = stop
    return values


def linspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Any:
    """Return num evenly spaced values from start to stop, or to one step before it.

    If the two are arrays, the values run along a new axis. With `retstep`, also return the step.
    """
    ends: list[Any] = [x if np.isscalar(x) else beside(x, start, stop) for x in (start, stop)]
    work = result_type(*ends, 0.0)
    wanted = work if dtype is None else native(dtype)
    if finfo(work).bits == 64 and all(map(np.isscalar, ends)):
        values = _core.linspace(*ends, num, endpoint, dtype=wanted, device=device)
    else:
        if device is None:
            device = first_device(*ends)
        first, last = (asarray(x, work, device=device) for x in ends)
        values = _spaced(first, last, operator.index(num), endpoint)
        values = asarray(_core.floor(values) if wanted.kind in "iu" else values, wanted)
    values = _core.moveaxis(values, 0, axis) if axis else values
    if not retstep:
        return values
    low, high = (x.astype(work) if isinstance(x, ArrayBase) else work.type(x) for x in ends)
    intervals = operator.index(num) - bool(endpoint)
    return values, (high - low) / work.type(intervals) if intervals > 0 else math.nan


def full(
    shape: Shape,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: Any = None,
    like: Array | None = None,
) -> Array:
    """Return an array whose every element is fill_value, by default in that value's dtype."""
    if dtype is None:
        dtype = with_dtype(fill_value).dtype
    device = device_for(device, like)
    if device is None:
        device = first_device(fill_value)
    return empty(shape, dtype, order, device=device).fill(fill_value)


def full_like(
    a: Operand,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: Any = None,
) -> Array:
    """Return an array like a, or like it but for the shape, filled with fill_value."""
    if shape is not None:
        return empty_like(a, dtype, order, shape=shape, device=device).fill(fill_value)
    return empty_like(a, dtype, order, device=device).fill(fill_value)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: Any = None,
    like: Array | None = None,
) -> Array:
    """Return a matrix with ones on diagonal k, which lies above the main one if positive."""
    device = device_for(device, like)
    k = max(-sys.maxsize, min(operator.index(k), sys.maxsize))  # any further out is as empty
    return _core.eye(N, N if M is None else M, k, dtype=dtype, order=order, device=device)


def _triangle(m: Operand, k: int, upper: bool) -> Array:
    m = as_operand(m)
    return _core.triangle(_core.broadcast(m, m.shape * 2) if m.ndim == 1 else m, k, upper)


def tril(m: Operand, k: int = 0) -> Array:
    """Return the matrices of m with zeros above diagonal k. A vector stands for every row."""
    return _triangle(m, k, False)


def triu(m: Operand, k: int = 0) -> Array:
    """Return the matrices of m with zeros below diagonal k. A vector stands for every row."""
    return _triangle(m, k, True)


def meshgrid(
    *arrays: Operand, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    """Return a grid for each vector. Indexing "xy" swaps the first two axes; "ij" does not.

    `sparse` grids have one long axis each, and broadcast to the others. Without `copy` the grids
    are views.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    vectors = [vector.reshape(-1) for vector in together(*arrays)]
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    shape = [vectors[axis].size for axis in axes]
    grids = []
    for vector, axis in zip(vectors, axes, strict=True):
        grid = vector.reshape([vector.size if i == axis else 1 for i in range(len(axes))])
        grid = grid if sparse else _core.broadcast(grid, shape)
        grid._read_only |= grid.size > vector.size
        grids.append(grid.copy() if copy else grid)
    return tuple(grids)
