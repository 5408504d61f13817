"""Whether arrays have memory in common. NumPy decides, from their layouts alone."""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import with_dtype
from cupola._arrays.array import Array
from cupola._core import DeviceAllocation
from cupola._core.arrays import ArrayBase, as_operand

if TYPE_CHECKING:
    from collections.abc import Callable

    from cupola._arrays.annotations import Operand

__all__ = ["may_share_memory", "shares_memory"]

# Places in a buffer are counted back from its end, for which this address stands.
_END = 1 << 62


def _is_borrowed(x: Array) -> bool:
    """Return whether x came by an address, so that another buffer may cover the same bytes."""
    while isinstance(x.base, ArrayBase):
        x = x.base  # type: ignore[assignment]
    return x.base is not None or not isinstance(x.gpudata, DeviceAllocation)


def _last_byte(x: Array) -> DeviceAllocation:
    start = x[...].gpudata
    return Array(start.nbytes, np.uint8, gpudata=start)[-1:].gpudata


def _layout(x: Array, address: int) -> np.ndarray[Any, Any]:
    """Return a NumPy array that lies as x does. Its elements must never be read."""
    interface = {"shape": x.shape, "strides": x.strides, "typestr": f"|V{x.itemsize}"}
    return np.asarray(SimpleNamespace(__array_interface__={**interface, "data": (address, True)}))


def _overlap(decide: Callable[..., bool], a: Any, b: Any, max_work: int | None) -> bool:
    a, b = with_dtype(a), with_dtype(b)
    if not isinstance(a, ArrayBase) or not isinstance(b, ArrayBase):
        return isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and decide(a, b, max_work)
    a, b = as_operand(a), as_operand(b)
    if a.size == 0 or b.size == 0:
        return False
    # Taking an address ends fusion on its memory, so that is the last resort.
    if _last_byte(a) == _last_byte(b):
        first, second = (_END - x[...].gpudata.nbytes for x in (a, b))
    elif _is_borrowed(a) or _is_borrowed(b):
        first, second = a.ptr, b.ptr
    else:
        return False
    return decide(_layout(a, first), _layout(b, second), max_work)


def shares_memory(a: Operand, b: Operand, /, max_work: int | None = -1) -> bool:
    """Return whether some byte belongs to both arrays. `max_work` bounds the search."""
    return _overlap(np.shares_memory, a, b, max_work)


def may_share_memory(a: Operand, b: Operand, /, max_work: int | None = 0) -> bool:
    """Return whether the spans of memory of the arrays overlap, be it only in their gaps."""
    return _overlap(np.may_share_memory, a, b, max_work)
