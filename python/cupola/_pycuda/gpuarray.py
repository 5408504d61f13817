"""Arrays in device memory, under PyCUDA's names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.public import claim_functions as _claim_functions
from cupola._core import arrays as _core
from cupola._core.gpuarray import (
    all,
    any,
    dot,
    empty,
    empty_like,
    logical_and,
    logical_not,
    logical_or,
    max,
    maximum,
    min,
    minimum,
    ones,
    ones_like,
    sum,
    to_gpu,
    to_gpu_async,
    where,
    zeros,
    zeros_like,
)
from cupola._lazy import LazyFunctions

from . import driver as drv
from ._array_class import GPUArray, splay

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import DTypeLike

    from cupola._arrays import creation as _creation
    from cupola._arrays import dtypes as _dtypes
    from cupola._arrays import indexing as _indexing
    from cupola._arrays.annotations import Allocator, Axes, Shape

    from ._vector_types import vec
else:
    _creation = LazyFunctions("cupola._arrays.creation")
    _dtypes = LazyFunctions("cupola._arrays.dtypes")
    _indexing = LazyFunctions("cupola._arrays.indexing")

    def __getattr__(name: str) -> Any:
        if name != "vec":
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        from ._vector_types import vec

        return vec


__all__ = [
    "GPUArray", "all", "any", "arange", "concatenate", "dot", "empty", "empty_like",
    "if_positive", "logical_and", "logical_not", "logical_or", "max", "maximum", "min", "minimum",
    "multi_put", "multi_take", "multi_take_put", "ones", "ones_like", "reshape", "splay",
    "stack", "subset_dot", "subset_max", "subset_min", "subset_sum", "sum", "take", "to_gpu",
    "to_gpu_async", "transpose", "vec", "where", "zeros", "zeros_like",
]  # fmt: skip


def _get_common_dtype(obj1: Any, obj2: Any) -> np.dtype[Any]:
    """Return the dtype of arithmetic on two arrays or numbers."""
    return _dtypes.result_type(*(getattr(obj, "dtype", obj) for obj in (obj1, obj2)))


def _memcpy_discontig(dst: Any, src: Any, async_: bool = False, stream: Any = None) -> None:
    """Copy between arrays of any layout, of which at least one is on the device."""
    if isinstance(dst, _core.ArrayBase):
        dst.set(src, async_, stream)
    elif isinstance(src, _core.ArrayBase):
        src.get_async(stream, dst) if async_ else src.get(dst, stream=stream)
    else:
        dst[...] = src


def _gpuarray_options(allocator: Allocator | None = None) -> dict[str, Any]:
    """Return the options that make a result a GPUArray, where no operand is there to follow."""
    return {"like": GPUArray.__new__(GPUArray), "allocator": allocator}


def arange(*args: Any, **kwargs: Any) -> GPUArray:
    """arange([start,] stop[, step][, dtype], *, dtype=None, stream=None, allocator=None)

    Return start, start + step, ... up to but without stop.
    """
    if args and isinstance(args[-1], type | np.dtype | str):
        args, kwargs = args[:-1], dict(kwargs, dtype=args[-1])
    names = ("stop",) if len(args) == 1 and "stop" not in kwargs else ("start", "stop", "step")
    given = dict(zip(names, args, strict=False))
    if len(args) > 3 or given.keys() & kwargs.keys() or "stop" not in {*given, *kwargs}:
        raise ValueError("arange takes a stop, and at most one start and one step")
    given.update(kwargs, **_gpuarray_options(kwargs.get("allocator")))
    start, step = given.pop("start", None), given.pop("step", None)
    result: Any = _creation.arange(start or 0, step=1 if step is None else step, **given)
    return result


def transpose(a: GPUArray, axes: Axes | None = None) -> GPUArray:
    """Return a view with the axes in the given order, or reversed."""
    return a.transpose(axes)


def reshape(a: GPUArray, *shape: Shape, **kwargs: Any) -> GPUArray:
    """Return the elements of a in a new shape."""
    return a.reshape(*shape, **kwargs)


def _join(arrays: Sequence[GPUArray], axis: int, new: bool, allocator: Any, stream: Any) -> Any:
    parts = tuple(arrays)
    options = _gpuarray_options(allocator or getattr(parts and parts[0], "allocator", None))
    return _core.join(parts, axis, new, stream=stream, **options)


def concatenate(
    arrays: Sequence[GPUArray], axis: int = 0, allocator: Any = None, stream: Any = None
) -> GPUArray:
    """Join arrays along an axis that they have."""
    return _join(arrays, axis, False, allocator, stream)


def stack(
    arrays: Sequence[GPUArray], axis: int = 0, allocator: Any = None, stream: Any = None
) -> GPUArray:
    """Join arrays of one shape along a new axis."""
    return _join(arrays, axis, True, allocator, stream)


def if_positive(
    criterion: GPUArray,
    then_: GPUArray,
    else_: GPUArray,
    out: GPUArray | None = None,
    stream: Any = None,
    allocator: Any = None,
) -> GPUArray:
    """Return then_ where criterion is above 0, and else_ elsewhere."""
    positive = _core.greater(criterion, 0, stream=stream)
    return where(positive, then_, else_, out, stream, allocator)


def take(
    a: GPUArray,
    indices: GPUArray,
    out: GPUArray | None = None,
    stream: Any = None,
    allocator: Any = None,
) -> GPUArray:
    """Return the elements of a at `indices`, which count them in C order."""
    options = {"out": out, "stream": stream, "allocator": allocator, "like": a}
    return _core.take(a, indices, _indexing.bounds_for(indices), **options)


def multi_take(
    arrays: Sequence[GPUArray],
    indices: GPUArray,
    out: Sequence[GPUArray] | None = None,
    stream: Any = None,
    allocator: Any = None,
) -> list[GPUArray]:
    """Return `take` of each array."""
    targets = [None] * len(arrays) if out is None else out
    pairs = zip(arrays, targets, strict=True)
    return [take(array, indices, target, stream, allocator) for array, target in pairs]


def multi_put(
    arrays: Sequence[GPUArray],
    dest_indices: GPUArray,
    dest_shape: Shape | None = None,
    out: Sequence[GPUArray] | None = None,
    stream: Any = None,
    allocator: Any = None,
) -> list[GPUArray]:
    """Write element i of each array to position dest_indices[i] of its result."""
    from cupola._core import BOUNDS_RAISE_LATER

    if out is None:
        if dest_shape is None:
            raise ValueError("give dest_shape or out")
        out = [empty(dest_shape, a.dtype, allocator or a.allocator) for a in arrays]
    positions = dest_indices.reshape(-1, stream=stream)
    for array, target in zip(arrays, out, strict=True):
        values = array.reshape(-1, stream=stream)[: positions.size]
        _core.put(target, positions, values, BOUNDS_RAISE_LATER, stream=stream)
    return list(out)


def multi_take_put(
    arrays: Sequence[GPUArray],
    dest_indices: GPUArray,
    src_indices: GPUArray,
    dest_shape: Shape | None = None,
    out: Sequence[GPUArray] | None = None,
    stream: Any = None,
    src_offsets: Sequence[int] | None = None,
    allocator: Any = None,
) -> list[GPUArray]:
    """Write element src_indices[i] + offset of each array to dest_indices[i] of its result."""
    if src_indices.shape != dest_indices.shape:
        raise ValueError(f"the indices have shapes {src_indices.shape} and {dest_indices.shape}")
    taken = []
    for array, offset in zip(arrays, src_offsets or [0] * len(arrays), strict=True):
        positions = _core.apply("copy", src_indices, dtype=np.int64, stream=stream)
        positions = _core.apply("add", positions, int(offset), stream=stream)
        taken.append(take(array, positions, stream=stream, allocator=allocator))
    return multi_put(taken, dest_indices, dest_shape, out, stream, allocator)


def _subset(subset: GPUArray, a: GPUArray, stream: Any) -> GPUArray:
    """The elements pass through the default pool, so that an allocator gives the result only."""
    picked = take(a, subset, stream=stream, allocator=drv.mem_alloc)
    picked.allocator = a.allocator
    return picked


def subset_sum(
    subset: GPUArray,
    a: GPUArray,
    dtype: DTypeLike | None = None,
    stream: Any = None,
    allocator: Any = None,
) -> GPUArray:
    """Return the sum of the elements of a at the indices `subset`."""
    return sum(_subset(subset, a, stream), dtype, stream, allocator)


def subset_dot(
    subset: GPUArray,
    a: GPUArray,
    b: GPUArray,
    dtype: DTypeLike | None = None,
    stream: Any = None,
    allocator: Any = None,
) -> GPUArray:
    """Return the sum of a * b at the indices `subset`."""
    return dot(_subset(subset, a, stream), _subset(subset, b, stream), dtype, stream, allocator)


def subset_min(
    subset: GPUArray, a: GPUArray, stream: Any = None, allocator: Any = None
) -> GPUArray:
    """Return the least element of a at the indices `subset`."""
    return min(_subset(subset, a, stream), stream, allocator)


def subset_max(
    subset: GPUArray, a: GPUArray, stream: Any = None, allocator: Any = None
) -> GPUArray:
    """Return the greatest element of a at the indices `subset`."""
    return max(_subset(subset, a, stream), stream, allocator)


_claim_functions(__name__, globals())
