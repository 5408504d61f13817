"""The `device` of arrays and of the functions that make them."""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING, Any

from cupola.device import Device, current_device

if TYPE_CHECKING:
    from cupola._core.arrays import ArrayBase

# Describing a device asks the driver for several facts, and array libraries ask often.
_described = functools.cache(Device)


def device_number(device: Any) -> int:
    """Return the index of a Device, or of an integer that stands for one."""
    try:
        return operator.index(device.index if isinstance(device, Device) else device)
    except TypeError:
        raise ValueError(f"device must be a cupola.Device or its index, not {device!r}") from None


def device_of(array: ArrayBase) -> Device:
    """Return the device that holds `array`. An empty one counts as being on the current device."""
    number = array._device_number
    return current_device() if number is None else _described(number)
