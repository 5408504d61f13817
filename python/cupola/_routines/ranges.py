"""Arrays that are computed from their indices."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays import elementwise
from cupola._arrays.arguments import beside, device_for, first_device, together, with_dtype
from cupola._arrays.creation import linspace
from cupola._arrays.dtypes import finfo, result_type
from cupola._arrays.grids import indices
from cupola._arrays.manipulation import moveaxis
from cupola._core import arrays as _core

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import DTypeLike

    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array

__all__ = ["fromfunction", "geomspace", "logspace"]


def logspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    base: Operand = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Array:
    """Return `base` to num evenly spaced powers. For arrays, they run along the new `axis`."""
    exponents = linspace(start, stop, num, endpoint, device=first_device(start, stop, base))
    if not np.isscalar(base):
        base = beside(base, exponents)
        exponents = exponents[(slice(None), *[None] * (base.ndim + 1 - exponents.ndim))]
    powers = moveaxis(_core.pow(base, exponents), 0, axis)
    return powers if dtype is None else _converted(powers, dtype)


def _converted(values: Array, dtype: DTypeLike) -> Array:
    """A power that is whole may come out a few last places short, and must not lose a unit."""
    if np.dtype(dtype).kind in "iu" and values.dtype.kind == "f":
        whole = elementwise.rint(values)
        is_whole = abs(values - whole) <= abs(whole) * (2 * finfo(values).eps)
        values = _core.where(is_whole, whole, values)
    return values.astype(dtype, copy=False)


def geomspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Array:
    """Return num values from start to stop, each a fixed multiple of the one before."""
    ends = [with_dtype(x) for x in (start, stop)]
    if any(isinstance(x, np.ndarray) and not x.all() for x in ends):
        raise ValueError("a geometric sequence cannot include zero")
    work = result_type(*ends, np.float64 if dtype is None else dtype, 1.0)
    first, last = (x.astype(work) for x in together(*ends))
    # Turn the start onto the positive real axis, where the logarithm has no cut.
    turn = first / abs(first)
    values = logspace(_core.log10(first / turn), _core.log10(last / turn), num, endpoint) * turn
    values[:1] = first
    if endpoint and num > 1:
        values[-1] = last
    return _converted(moveaxis(values, 0, axis), work if dtype is None else dtype)


def fromfunction(
    function: Callable[..., Any],
    shape: Sequence[int],
    *,
    dtype: DTypeLike = float,
    like: Array | None = None,
    **kwargs: Any,
) -> Any:
    """Call a function once, with an array of coordinates for each axis of the shape."""
    return function(*_core.asarray(indices(shape, dtype), device=device_for(None, like)), **kwargs)
