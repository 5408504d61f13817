"""Reading and writing the elements that conditions choose."""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import (
    as_destination,
    beside,
    typed_or_weak,
    with_axis,
    with_dtype,
)
from cupola._arrays.casting import check_cast, deliver
from cupola._arrays.creation import asarray
from cupola._arrays.dtypes import result_type
from cupola._arrays.indexing import as_values
from cupola._arrays.manipulation import moveaxis
from cupola._arrays.searching import take, take_along_axis
from cupola._arrays.statistics import cumsum, mask_over
from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase, as_operand
from cupola.lib.stride_tricks import as_strided

from .editing import resize
from .operands import as_integers, axis_index, within

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array

__all__ = [
    "choose", "compress", "copyto", "extract", "fill_diagonal", "piecewise", "place", "putmask",
    "select",
]  # fmt: skip


def compress(
    condition: Operand, a: Operand, axis: int | None = None, out: Array | None = None
) -> Array:
    """Return the positions along axis, or the elements, where a vector is true.

    The vector may be shorter than the axis. If it is a device array, this waits.
    """
    a, mask = beside(with_axis(a), condition), with_dtype(condition)
    if mask.ndim != 1:
        raise ValueError(f"the condition must be a vector, not of shape {mask.shape}")
    length = a.size if axis is None else a.shape[axis_index(axis, a.ndim)]
    if mask.size > length and mask[length:].any():
        raise IndexError(f"the condition is true beyond the length {length} of the array")
    return deliver(take(a, mask.nonzero()[0], axis), out=out)


def extract(condition: Operand, arr: Operand) -> Array:
    """Return the elements of arr where the condition is true, both taken in C order."""
    return compress(with_dtype(condition).reshape(-1), arr)


def _mask_and_values(a: Array, mask: Operand, values: Operand) -> tuple[Array, Array]:
    mask = asarray(mask, bool, device=a._device_number)
    if mask.size != a.size:
        raise ValueError(f"the mask has {mask.size} elements, but the array has {a.size}")
    if isinstance(values, ArrayBase | np.ndarray):
        check_cast(values.dtype, a.dtype, "safe")
    return mask.reshape(a.shape), as_values(values, a.dtype, a).astype(a.dtype, copy=False)


def _cycled(values: Array, shape: tuple[int, ...]) -> Array:
    return values.reshape(()) if values.size == 1 else resize(values, shape)


def putmask(a: Array, /, mask: Operand, values: Operand) -> None:
    """Where the mask is true, set an element to the value at its own position. Values repeat."""
    a = as_destination(a, "putmask")
    mask, values = _mask_and_values(a, mask, values)
    if values.size:
        a[...] = _core.where(mask, _cycled(values, a.shape), a)


def place(arr: Array, mask: Operand, vals: Operand) -> None:
    """Set the elements where the mask is true to the values in turn. Values repeat."""
    arr = as_destination(arr, "place")
    mask, vals = _mask_and_values(arr, mask, vals)
    if vals.size > 1:
        turns = cumsum(mask).reshape(arr.shape) - 1
        arr[...] = _core.where(mask, take(vals, turns, mode="wrap"), arr)
    elif vals.size == 1:
        putmask(arr, mask, vals)
    elif mask.any():
        raise ValueError("there are no values to place where the mask is true")


def copyto(dst: Array, src: Operand, casting: Any = "same_kind", where: Operand = True) -> None:
    """Copy src into dst where `where` is true. Both broadcast to the shape of dst."""
    dst = as_destination(dst, "copyto")
    if type(src) in (int, float, complex):
        np.copyto(np.empty((), dst.dtype), src, casting)  # type: ignore[arg-type]
    else:
        src = with_dtype(src)
        check_cast(src.dtype, dst.dtype, casting)
    if where is not True:
        src = _core.where(mask_over(dst, where, None), _core.empty_like(dst).fill(src), dst)
    dst[...] = src


def fill_diagonal(a: Array, val: Operand, wrap: bool = False) -> None:
    """Set the main diagonal to values, which repeat.

    With `wrap`, the diagonal of a tall matrix starts again after a gap of one row.
    """
    a = as_destination(a, "fill_diagonal")
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"a main diagonal needs a matrix or axes of one length, not {a.shape}")
    if wrap and a.ndim == 2:
        a.flat[:: a.shape[1] + 1] = val
    elif (values := as_values(val, a.dtype, a)).size:
        diagonal = as_strided(a, [min(a.shape)], [sum(a.strides)])
        diagonal[...] = _cycled(values, diagonal.shape)


def _in_one_dtype(model: Array, choices: Iterable[Operand]) -> list[Array]:
    typed = list(map(typed_or_weak, choices))
    dtype = result_type(*typed)
    return [as_values(x, dtype, model).astype(dtype, copy=False) for x in typed]


def select(
    condlist: Sequence[Operand], choicelist: Sequence[Operand], default: Operand = 0
) -> Array:
    """Take each element from the first choice whose condition is true there, or from `default`."""
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError(
            f"select needs one or more conditions and as many choices, not {len(condlist)} "
            f"and {len(choicelist)}"
        )
    given = (*condlist, *choicelist, default)
    conditions = [beside(x, *given) for x in condlist]
    if any(x.dtype != bool for x in conditions):
        raise TypeError(f"conditions must be bools, not {[x.dtype.name for x in conditions]}")
    *choices, result = _in_one_dtype(conditions[0], [*choicelist, default])
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        result = _core.where(condition, choice, result)
    return result


def choose(a: Operand, choices: Any, out: Array | None = None, mode: str = "raise") -> Array:
    """Take each element from the choice that `a` names there. All broadcast together.

    `mode` says what becomes of a number out of range: "raise", "wrap" or "clip".
    """
    if len(choices) == 0:
        raise ValueError("choose needs at least one choice")
    is_table = isinstance(choices, ArrayBase | np.ndarray)
    a = within(as_integers(a, "the numbers of choices"), len(choices), mode)
    a = beside(a, *([choices] if is_table else choices))
    if is_table:
        table = moveaxis(beside(choices, a), 0, -1)
        shape = np.broadcast_shapes(a.shape, table.shape[:-1])
        table, a = _core.broadcast(table, (*shape, len(choices))), _core.broadcast(a, shape)
        return deliver(take_along_axis(table, a[..., None], -1).reshape(shape), out=out)
    options = _in_one_dtype(a, choices)
    return deliver(select([a == i for i in range(len(options))], options, options[0]), out=out)


def piecewise(x: Operand, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """Apply each function, or number, to the elements of x where its condition is true.

    One more function serves where none is. A function gets only its elements, so this waits.
    """
    x = as_operand(x)
    is_one = not np.iterable(condlist) or (x.ndim and not np.iterable(next(iter(condlist), ())))
    masks = [
        asarray(c, bool, device=x._device_number) for c in ([condlist] if is_one else condlist)
    ]
    if len(funclist) == len(masks) + 1:
        masks.append(~functools.reduce(operator.or_, masks))
    if len(funclist) != len(masks):
        raise ValueError(f"{len(masks)} conditions need as many functions, or one more")
    result = _core.zeros_like(x)
    for mask, piece in zip(masks, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (chosen := x[mask]).size:
            result[mask] = piece(chosen, *args, **kw)
    return result
