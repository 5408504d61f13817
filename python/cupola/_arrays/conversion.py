"""The slow paths of asarray and get, which the extension calls."""

from __future__ import annotations

from typing import Any

import numpy as np

from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase
from cupola._interop import view_of_foreign


def _holds_device_arrays(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(_holds_device_arrays(item) for item in value)
    return isinstance(value, ArrayBase)


def to_either_array(value: Any, dtype: np.dtype[Any] | None = None) -> Any:
    """Return a device array if `value` has its data there already, and otherwise a NumPy array."""
    if (shared := view_of_foreign(value)) is not None:
        return shared
    try:
        return np.asarray(value, dtype)
    except TypeError:
        if not _holds_device_arrays(value):
            raise
    return _core.join(tuple(_core.asarray(item, dtype) for item in value), 0, True)


def pinned_like(array: ArrayBase) -> np.ndarray[Any, Any]:
    """Return a page-locked NumPy array with the shape, dtype and order of `array`."""
    from cupola._memory import pinned_empty

    fortran = array.flags.f_contiguous and not array.flags.c_contiguous
    return pinned_empty(array.shape, array.dtype, "F" if fortran else "C")
