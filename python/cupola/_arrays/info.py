"""What the array API standard lets a program ask of a namespace, and its constants."""

from __future__ import annotations

from math import e, inf, nan, pi
from typing import Any

import numpy as np

from cupola.device import Device, current_device, devices

from .dtypes import isdtype

__all__ = ["e", "inf", "nan", "newaxis", "pi"]

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
__array_api_version__ = API_VERSIONS[-1]
newaxis = None

_STANDARD_DTYPES = "?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16"


class NamespaceInfo:
    """The capabilities, devices and dtypes of the cupola namespace."""

    def capabilities(self) -> dict[str, Any]:
        """Return which optional parts of the standard are offered."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> Device:
        """Return the device on which new arrays are made."""
        return current_device()

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, np.dtype[Any]]:
        """Return the dtypes that are used where none is given. They are the same on any device."""
        return {
            "real floating": np.dtype(np.float64),
            "complex floating": np.dtype(np.complex128),
            "integral": np.dtype(np.int64),
            "indexing": np.dtype(np.int64),
        }

    def devices(self) -> tuple[Device, ...]:
        """Return every device."""
        return tuple(devices())

    def dtypes(self, *, device: Device | None = None, kind: Any = None) -> dict[str, np.dtype[Any]]:
        """Return the standard's dtypes by name, or those of one kind."""
        every = map(np.dtype, _STANDARD_DTYPES)
        return {dtype.name: dtype for dtype in every if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> NamespaceInfo:
    """Return an object that tells the capabilities, devices and dtypes of this namespace."""
    return NamespaceInfo()
