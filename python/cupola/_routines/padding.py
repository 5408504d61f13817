"""Padding, as joins that the kernel which uses the result reads in place."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import with_dtype
from cupola._arrays.creation import asarray, full, linspace
from cupola._arrays.manipulation import broadcast_to, concat, moveaxis
from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase, as_operand

from . import quantiles
from .operands import along

if TYPE_CHECKING:
    from collections.abc import Callable

    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array

__all__ = ["pad"]

_STATISTICS: dict[str, Callable[..., Array]] = {
    "maximum": _core.max,
    "mean": _core.mean,
    "median": quantiles.median,
    "minimum": _core.min,
}
# Each mode's option, and the default of that.
_MODES: dict[str, tuple[str, Any]] = {
    "constant": ("constant_values", 0),
    "linear_ramp": ("end_values", 0),
    **dict.fromkeys(("edge", "empty", "wrap"), ("", 0)),
    **dict.fromkeys(("reflect", "symmetric"), ("reflect_type", "even")),
    **dict.fromkeys(_STATISTICS, ("stat_length", None)),
}


def _for_each_end(values: Any, ndim: int, name: str) -> Any:
    values = with_dtype(values)
    try:
        return (broadcast_to if isinstance(values, ArrayBase) else np.broadcast_to)(
            values, (ndim, 2)
        )
    except ValueError:
        raise ValueError(
            f"{name} must be a number, a pair, or a pair for each of the {ndim} axes"
        ) from None


def _widths(pad_width: Any, ndim: int) -> list[list[int]]:
    if isinstance(pad_width, dict):
        pairs = [(0, 0)] * ndim
        for axis, width in pad_width.items():
            pairs[axis] = tuple(_for_each_end(width, 1, "pad_width")[0])
        pad_width = pairs
    widths = _for_each_end(pad_width, ndim, "pad_width")
    if widths.dtype.kind not in "iu":
        raise TypeError("pad_width must be of integral type")
    if (widths < 0).any():
        raise ValueError("pad_width must not be negative; slice the array to shorten it")
    return [[int(before), int(after)] for before, after in widths]


def _part(x: Array, axis: int, index: Any) -> Array:
    return x[along(axis, index)]


def _margin(x: Array, axis: int, width: int, mode: str, value: Any, is_last: bool) -> Array:
    """Return what one end gains in a mode that does not repeat the elements."""
    inwards = _part(x, axis, slice(None, None, -1)) if is_last else x
    if mode in ("constant", "empty"):
        number = value if isinstance(value, ArrayBase) else np.asarray(value).astype(x.dtype)
        layer = full((), number, x.dtype, like=x)
    elif mode == "edge":
        layer = _part(inwards, axis, slice(1))
    elif mode == "linear_ramp":
        ramp = linspace(value, _part(inwards, axis, 0), width, False, dtype=x.dtype, axis=axis)
        return _part(ramp, axis, slice(None, None, -1)) if is_last else ramp
    else:
        length = None if value is None else round(float(value))
        if length is not None and length < (mode in ("maximum", "minimum")):
            raise ValueError(f"a stat_length of {length} leaves no elements to take the {mode} of")
        layer = _STATISTICS[mode](_part(inwards, axis, slice(length)), axis, keepdims=True)
        rounds = x.dtype.kind in "iu" and layer.dtype.kind == "f"
        layer = (_core.apply("round", layer) if rounds else layer).astype(x.dtype, copy=False)
    return broadcast_to(layer, (*x.shape[:axis], width, *x.shape[axis + 1 :]))


def _mirrored(x: Array, axis: int, before: int, after: int, skip: bool, is_odd: bool) -> Array:
    """Reflect once. With `skip` the edge is not repeated, and if odd, values turn about it too."""
    length, backwards = x.shape[axis], _part(x, axis, slice(None, None, -1))
    first = _part(backwards, axis, slice(length - skip - before, length - skip))
    last = _part(backwards, axis, slice(skip, skip + after))
    if is_odd:
        first = (2 * _part(x, axis, slice(1)) - first).astype(x.dtype, copy=False)
        last = (2 * _part(backwards, axis, slice(1)) - last).astype(x.dtype, copy=False)
    return concat([first, x, last], axis=axis)


def _extend(x: Array, axis: int, before: int, after: int, mode: Any, values: Any) -> Array:
    length, skip = x.shape[axis], mode == "reflect"
    if length == 0 and mode not in ("constant", "empty"):
        raise ValueError(f"the empty axis {axis} can only be extended with a constant")
    if mode not in ("reflect", "symmetric", "wrap"):
        first = _margin(x, axis, before, mode, values[0], False)
        return concat([first, x, _margin(x, axis, after, mode, values[1], True)], axis=axis)
    period = length - skip
    if values[0] == "odd" and length > 1:
        while before or after:
            reach = (x.shape[axis] - skip) // period * period
            x = _mirrored(x, axis, min(before, reach), min(after, reach), skip, True)
            before, after = max(before - reach, 0), max(after - reach, 0)
        return x
    if max(before, after) > period:
        return _part(x, axis, asarray(np.pad(np.arange(length), (before, after), mode), like=x))
    if mode != "wrap":
        return _mirrored(x, axis, before, after, skip, False)
    ends = _part(x, axis, slice(length - before, None)), _part(x, axis, slice(after))
    return concat([ends[0], x, ends[1]], axis=axis)


def _pad_with(x: Array, pad_width: Any, function: Any, options: dict[str, Any]) -> Array:
    padded = pad(x, pad_width)
    for axis, widths in enumerate(_widths(pad_width, x.ndim)):
        vectors = moveaxis(padded, axis, -1)
        for index in np.ndindex(vectors.shape[:-1]):
            function(vectors[(*index, ...)], tuple(widths), axis, options)
    return padded


def pad(array: Operand, pad_width: Any, mode: Any = "constant", **options: Any) -> Array:
    """Return the array with `pad_width` more elements before and after each axis.

    The modes, with their options, are "constant" (`constant_values`), "linear_ramp" (`end_values`),
    "maximum", "mean", "median" and "minimum" (`stat_length`), "reflect" and "symmetric"
    (`reflect_type`), "edge", "wrap" and "empty". A function is called for every vector.
    """
    result = x = as_operand(array)
    if callable(mode):
        return _pad_with(x, pad_width, mode, options)
    if mode not in _MODES:
        raise ValueError(f"pad has no mode {mode!r}; use one of {', '.join(_MODES)}")
    option, default = _MODES[mode]
    ends = _for_each_end(options.pop(option, default), x.ndim, option)
    if options:
        raise ValueError(f"pad does not take {options} with the mode {mode!r}")
    for axis, (before, after) in enumerate(_widths(pad_width, x.ndim)):
        if before or after:
            result = _extend(result, axis, before, after, mode, ends[axis])
    return x.copy() if result is x else result
