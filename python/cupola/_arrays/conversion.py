"""The slow paths of asarray, get and comparisons, which the extension calls."""

from __future__ import annotations

import numbers
import re
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase
from cupola._foreign import view_of_foreign

from .dtypes import kind_of

_CURES = {
    "SU": "the device can only store and move strings, so work on them in NumPy",
    "Mm": "the device can only store and move dates and times, so compute on .view('int64')",
    "fc": "the device has no floats wider than float64, so convert the data in NumPy first",
}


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


def _extend_in_place(items: Any, more: Any) -> None:
    items += more


def is_extending() -> bool:
    """Return whether the caller is in the middle of a `+=`.

    Python asks the right operand of `items += x` first, exactly as for `items + x`. The first has
    always extended the list, and only the running instruction tells the two apart.
    """
    import dis

    steps = dis.get_instructions(_extend_in_place)
    at = next(step.offset for step in steps if step.opname in ("BINARY_OP", "INPLACE_ADD"))
    caller, wanted = sys._getframe().f_back, _extend_in_place.__code__.co_code[at : at + 2]
    return caller is not None and caller.f_code.co_code.startswith(wanted, caller.f_lasti)


def hides_elements(host: object) -> bool:
    """Return whether `host` is a masked array of which something is masked."""
    masked = sys.modules.get("numpy.ma")
    if masked is None or not isinstance(host, masked.MaskedArray):
        return False
    return b"\1" in masked.getmask(host).tobytes()  # a struct has a flag for each field


def as_comparand(value: Any) -> Any:
    """Return `value` as an array if NumPy would compare its elements, and otherwise as it is."""
    # What takes part in NumPy's protocol gets its own turn.
    if isinstance(value, str | bytes | type) or hasattr(value, "__array_ufunc__"):
        return value
    interfaces = "__array__", "__array_interface__", "__cuda_array_interface__", "__dlpack__"
    if not isinstance(value, Sequence | numbers.Number) and not any(
        hasattr(value, name) for name in interfaces
    ):
        return value
    array = to_either_array(value)
    if kind_of(array.dtype) not in "biufc":
        raise TypeError(
            f"an array cannot be compared with this {type(value).__name__}; convert it to bools, "
            "integers, floats or complex numbers"
        )
    return array


def name_dtype(error: BaseException, dtype: np.dtype[Any]) -> None:
    """Put `dtype` into a message of the C library, which calls all but its own numbers structs."""
    text = error.args[0] if len(error.args) == 1 else None
    if not isinstance(text, str) or not (found := re.search(r"\b(a )?structs?\b", text)):
        return
    # Other errors may quote the user's source, and one names the dtype and recommends structs.
    is_ours = isinstance(error, TypeError | ValueError | IndexError)
    if not is_ours or re.search("of kernel|cannot hold", text):
        return
    text = f"{text[: found.start()]}{dtype}{text[found.end() :]}"
    cure = next((cure for kinds, cure in _CURES.items() if dtype.kind in kinds), None)
    error.args = (f"{text.partition('; ')[0]}; {cure}" if cure else text,)


def pinned_like(array: ArrayBase) -> np.ndarray[Any, Any]:
    """Return a page-locked NumPy array with the shape, dtype and order of `array`."""
    from cupola.memory import pinned_empty

    fortran = array.flags.f_contiguous and not array.flags.c_contiguous
    return pinned_empty(array.shape, array.dtype, "F" if fortran else "C")
