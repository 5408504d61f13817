"""Facts about the device and its compiler."""

from __future__ import annotations

import functools
import struct

from . import driver
from .compiler import SourceModule


def platform_bits() -> int:
    """Return the width of a pointer."""
    return 8 * struct.calcsize("P")


def has_stack() -> bool:
    """Return whether kernels can make real calls, as recursion needs."""
    return driver.Context.get_device().compute_capability() >= (2, 0)


def has_double_support() -> bool:
    """Return whether the device computes in double precision."""
    return driver.Context.get_device().compute_capability() >= (1, 3)


@functools.cache
def sizeof(type_name: str, preamble: str = "") -> int:
    """Return the size in device code of a C++ type, which `preamble` may define."""
    source = f"{preamble}\n__device__ char cupola_measure[sizeof({type_name})];"
    return SourceModule(source, no_extern_c=True).get_global("cupola_measure")[1]
