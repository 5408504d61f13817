"""Views with strides of one's own choosing. They copy nothing, and do not end fusion."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core.arrays import as_operand, asarray
from cupola._routines.operands import axis_index

if TYPE_CHECKING:
    from collections.abc import Iterable

    from cupola._arrays.annotations import Axes, Operand, Shape
    from cupola._arrays.array import Array

__all__ = ["as_strided", "sliding_window_view"]


def _integers(value: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, value if np.iterable(value) else [value]))


def as_strided(
    x: Operand,
    shape: Iterable[int] | None = None,
    strides: Iterable[int] | None = None,
    subok: bool = False,
    writeable: bool = True,
    *,
    check_bounds: bool | None = None,
) -> Array:
    """Return a view that starts at the first element of x, with a shape and strides in bytes.

    A view that would leave the memory that x lies in is a ValueError, whatever `check_bounds`
    says. Where elements of the view overlap, it is not defined which of several writes remains.
    """
    x = asarray(as_operand(x))
    lengths = x.shape if shape is None else tuple(shape)
    if strides is None and not x.flags.c_contiguous:
        strides = x.strides
    steps = None if strides is None else tuple(strides)
    if steps is not None and len(steps) != len(lengths):
        raise ValueError(f"the shape {lengths} needs a stride for each axis, not {steps}")
    if x.size == 0 and 0 not in lengths:
        raise ValueError(f"an empty array has no memory for a view of shape {lengths}")
    # A view's gpudata knows its buffer, even where that of x is a bare address.
    view = type(x)(lengths, x.dtype, base=x, gpudata=x[...].gpudata, strides=steps)
    view._read_only = x._read_only or not writeable
    return view


def sliding_window_view(
    x: Operand,
    window_shape: Shape,
    axis: Axes | None = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Array:
    """Return a view of every window that fits along these axes, or along all.

    The axes of x count the windows, and new last axes run through each.
    """
    x, widths = as_operand(x), _integers(window_shape)
    axes = [axis_index(i, x.ndim) for i in (range(x.ndim) if axis is None else _integers(axis))]
    if len(widths) != len(axes):
        raise ValueError(f"a window of shape {widths} cannot slide along {len(axes)} axes")
    counts = list(x.shape)
    for i, width in zip(axes, widths, strict=True):
        if not 0 <= width <= counts[i]:
            raise ValueError(f"a window of shape {widths} does not fit an array of shape {x.shape}")
        counts[i] -= width - 1
    strides = (*x.strides, *(x.strides[i] for i in axes))
    return as_strided(x, (*counts, *widths), strides, writeable=writeable)
