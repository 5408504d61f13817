"""How functions read the arguments that may be on the host or on a device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core.arrays import ArrayBase, as_operand, asarray

from .conversion import hides_elements, to_either_array

if TYPE_CHECKING:
    from .array import Array

WEAK_TYPES = (int, float, complex)


def with_dtype(value: Any) -> Any:
    """Return `value` as an array on the side where it is."""
    return value if isinstance(value, ArrayBase | np.ndarray) else to_either_array(value)


def typed_or_weak(value: Any) -> Any:
    """Do what `with_dtype` does, but leave a Python number to adopt the others' precision."""
    return value if type(value) in WEAK_TYPES else with_dtype(value)


def with_axis(value: Any) -> Any:
    """Return `value` as an array with an axis to pick along. As in NumPy, 0-d counts as (1,)."""
    array = with_dtype(value)
    return array if array.ndim else array.reshape(1)


def first_device(*values: object) -> Any:
    """Return the number of the device of the first device array among values, or None."""
    return next((x._device_number for x in values if isinstance(x, ArrayBase)), None)


def device_for(device: Any, like: Any) -> Any:
    """Return the device that the two keywords ask for, or None for the current one."""
    if like is not None and not isinstance(like, ArrayBase):
        raise TypeError(
            f"like must be a device array, not {type(like).__name__}; NumPy's function of this "
            "name makes other kinds"
        )
    return like._device_number if device is None and like is not None else device


def _as_operand_on(device: Any, value: Any) -> Array:
    # as_operand refuses a masked array, of which asarray would only warn.
    if device is None or isinstance(value, ArrayBase) or hides_elements(value):
        return as_operand(value)
    return asarray(value, device=device)


def beside(value: Any, *others: object) -> Array:
    """Return `value` as an array. Host data goes to the device of the first other device array."""
    return _as_operand_on(first_device(*others), value)


def together(*values: Any) -> list[Array]:
    """Return the values as arrays. Host data goes to the device of the first device array."""
    device = first_device(*values)
    return [_as_operand_on(device, x) for x in values]


def as_destination(value: Any, function: str) -> Array:
    """Return the array that `function` changes in place, which an upload would leave as it was."""
    if not isinstance(value, ArrayBase):
        raise TypeError(
            f"{function} writes to a device array, not to a {type(value).__name__}; upload it "
            "with cupola.asarray, or bring the other arrays to the host with .get()"
        )
    return as_operand(value)
