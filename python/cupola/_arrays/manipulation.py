"""Functions that reshape, join and rearrange arrays."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core import arrays as _core
from cupola._core.arrays import (
    as_operand,
    expand_dims,
    flip,
    permute_dims,
    ravel,
    reshape,
    roll,
    squeeze,
)

from .arguments import (
    together,
    typed_or_weak,
    with_axis,
    with_dtype,
)
from .casting import check_cast
from .dtypes import result_type

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from numpy.typing import DTypeLike

    from .annotations import Axes, Operand, Shape
    from .array import Array

__all__ = [
    "broadcast_arrays", "broadcast_shapes", "broadcast_to", "concat", "concatenate", "expand_dims",
    "flip", "hstack", "moveaxis", "permute_dims", "ravel", "repeat", "reshape", "roll", "squeeze",
    "stack", "swapaxes", "tile", "transpose", "unstack", "vstack",
]  # fmt: skip


def broadcast_shapes(*shapes: Sequence[int]) -> tuple[int, ...]:
    """Return the shape that arrays of these shapes broadcast to."""
    return np.broadcast_shapes(*shapes)


def broadcast_to(array: Operand, shape: Shape, subok: bool = False) -> Array:
    """Return a view with the given shape. It is read-only if it repeats elements."""
    array = as_operand(array)
    view = _core.broadcast(array, shape)
    view._read_only |= view.size > array.size
    return view


def broadcast_arrays(*arrays: Operand, subok: bool = False) -> tuple[Array, ...]:
    """Return views of the arrays that all have one shape."""
    converted = together(*arrays)
    shape = broadcast_shapes(*(x.shape for x in converted))
    return tuple(broadcast_to(x, shape) for x in converted)


def _join(
    arrays: Iterable[Operand],
    axis: int,
    is_new: bool,
    out: Array | None,
    dtype: DTypeLike | None,
    casting: str | None,
    options: dict[str, Any],
) -> Array:
    parts = tuple(arrays)
    target = getattr(out, "dtype", None) if dtype is None else dtype
    # NumPy's default would refuse a dtype that loses something, but programs may rely on that one.
    if casting is None and dtype is None and out is not None:
        casting = "same_kind"
    if casting is not None:
        dtypes = [with_dtype(part).dtype for part in parts]
        common: Any = np.result_type(*dtypes) if target is None and dtypes else target
        for own in dtypes:
            check_cast(own, common, casting)
    return _core.join(parts, axis, is_new, out=out, dtype=target, **options)


def concat(
    arrays: Iterable[Operand],
    /,
    axis: int | None = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str | None = None,
    **options: Any,
) -> Array:
    """Join arrays along an axis that they have, or flattened if axis is None.

    They are converted to `dtype` as by `astype`, unless `casting` gives a rule.
    """
    if axis is None:
        parts = list(map(typed_or_weak, arrays))
        # Python numbers adopt the precision of the arrays beside them.
        parts = [x if hasattr(x, "dtype") else np.array(x, result_type(*parts)) for x in parts]
        arrays, axis = [x.reshape(-1) for x in together(*parts)], 0
    return _join(arrays, axis, False, out, dtype, casting, options)


concatenate = concat


def stack(
    arrays: Iterable[Operand],
    axis: int = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str | None = None,
    **options: Any,
) -> Array:
    """Join arrays of one shape along a new axis."""
    return _join(arrays, axis, True, out, dtype, casting, options)


def _at_least(ndim: int, arrays: Iterable[Operand]) -> list[Array]:
    return [x[(None,) * (ndim - x.ndim)] for x in together(*arrays)]


def hstack(
    tup: Iterable[Operand],
    *,
    dtype: DTypeLike | None = None,
    casting: str | None = None,
    **options: Any,
) -> Array:
    """Join vectors end to end, and other arrays along their second axis."""
    converted = _at_least(1, tup)
    axis = 1 if converted and converted[0].ndim > 1 else 0
    return concat(converted, axis, dtype=dtype, casting=casting, **options)


def vstack(
    tup: Iterable[Operand],
    *,
    dtype: DTypeLike | None = None,
    casting: str | None = None,
    **options: Any,
) -> Array:
    """Join arrays along their first axis, with vectors as rows."""
    return concat(_at_least(2, tup), dtype=dtype, casting=casting, **options)


def unstack(x: Operand, /, *, axis: int = 0) -> tuple[Array, ...]:
    """Return a view for each position along axis."""
    return tuple(moveaxis(x, axis, 0))


def moveaxis(a: Operand, source: Axes, destination: Axes) -> Array:
    """Return a view with the axes `source` at the positions `destination`."""
    return _core.moveaxis(a, source, destination)


transpose = permute_dims


def swapaxes(a: Operand, axis1: int, axis2: int) -> Array:
    """Return a view with two axes exchanged."""
    a, axis1, axis2 = as_operand(a), operator.index(axis1), operator.index(axis2)
    same = a.ndim > 0 and axis1 - axis2 in (0, a.ndim, -a.ndim)
    return moveaxis(a, axis1, axis2) if same else moveaxis(a, (axis1, axis2), (axis2, axis1))


def repeat(a: Operand, repeats: Operand, axis: int | None = None) -> Array:
    """Repeat each position along axis, or each element, so many times."""
    if axis is None:
        a, axis = as_operand(a).reshape(-1), 0
    if isinstance(repeats, int | np.integer):
        return _core.repeat(with_axis(a), repeats, axis)
    if isinstance(repeats, list | tuple) and not repeats:
        repeats = np.empty(0, np.intp)
    return _core.repeat_each(with_axis(a), repeats, axis)


def tile(A: Operand, reps: Shape) -> Array:
    """Repeat the whole of A along each axis so many times."""
    return _core.tile(A, reps)
