"""Padding, as joins that the kernel which uses the result reads in place."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core.arrays import as_operand

from .creation import asarray, full
from .manipulation import broadcast_to, concat

if TYPE_CHECKING:
    from .annotations import Operand
    from .array import Array

__all__ = ["pad"]

_MODES = ("constant", "edge", "empty", "reflect", "symmetric", "wrap")


def _for_each_end(values: Any, ndim: int, name: str) -> Any:
    try:
        return np.broadcast_to(values, (ndim, 2))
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


def _extend(x: Array, axis: int, before: int, after: int, mode: str, values: Any) -> Array:
    length = x.shape[axis]

    def part(index: Any, of: Array = x) -> Array:
        return of[(slice(None),) * axis + (index,)]

    def layers(source: Array, width: int) -> Array:
        return broadcast_to(source, (*x.shape[:axis], width, *x.shape[axis + 1 :]))

    skip = mode == "reflect"  # which does not repeat the edge
    if mode in ("constant", "empty"):
        ends = [full((), np.asarray(value).astype(x.dtype), x.dtype) for value in values]
        first, last = layers(ends[0], before), layers(ends[1], after)
    elif length == 0:
        raise ValueError(f"the empty axis {axis} can only be extended with a constant")
    elif mode == "edge":
        first, last = layers(part(slice(1)), before), layers(part(slice(-1, None)), after)
    elif max(before, after) > length - skip:
        return part(asarray(np.pad(np.arange(length), (before, after), mode)))  # type: ignore[call-overload]
    elif mode == "wrap":
        first, last = part(slice(length - before, None)), part(slice(after))
    else:
        backwards = part(slice(None, None, -1))
        first = part(slice(length - skip - before, length - skip), backwards)
        last = part(slice(skip, skip + after), backwards)
    return concat([first, x, last], axis=axis)


def pad(array: Operand, pad_width: Any, mode: str = "constant", **options: Any) -> Array:
    """Return the array with `pad_width` more elements before and after each axis.

    `mode` is "constant", with the option `constant_values`, or "edge", "reflect", "symmetric",
    "wrap" or "empty".
    """
    if mode not in _MODES:
        raise ValueError(f"pad has no mode {mode!r}; use one of {', '.join(_MODES)}")
    values = options.pop("constant_values", 0) if mode == "constant" else 0
    if mode in ("reflect", "symmetric") and options.get("reflect_type") == "even":
        del options["reflect_type"]
    if options:
        raise ValueError(f"pad does not take {options} with the mode {mode!r}")
    result = x = as_operand(array)
    ends = _for_each_end(values, x.ndim, "constant_values")
    for axis, (before, after) in enumerate(_widths(pad_width, x.ndim)):
        if before or after:
            result = _extend(result, axis, before, after, mode, ends[axis])
    return x.copy() if result is x else result
