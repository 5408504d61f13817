"""Arrays over the device memory of other libraries, from DLPack or from a raw pointer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola import _foreign
from cupola._core.arrays import asarray
from cupola._sharing import DLPACK_CPU, Sharing

if TYPE_CHECKING:
    from cupola._allocation import Shape
    from cupola._arrays.array import Array

__all__ = ["from_dlpack", "from_pointer"]


def from_pointer(
    address: Any,
    shape: Shape,
    dtype: Any,
    *,
    strides: Sequence[int] | None = None,
    owner: object = None,
    read_only: bool = False,
) -> Array:
    """Return an array over device memory that other code allocated.

    `address` is an integer or a ctypes pointer, and `strides` are in bytes. The driver must know
    the address, and every element must lie in its allocation. `owner` is kept alive until the
    array, its views and the work queued on them are gone.
    """
    return _foreign.view_of_address(address, shape, dtype, strides, owner, read_only)


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Array:
    """Return an array that shares the memory of a DLPack producer, or of its capsule.

    The current stream waits for the producer's work. Data in host memory is uploaded, unless
    `copy` is False.
    """
    if isinstance(x, Sharing) or not hasattr(x, "__dlpack__"):
        array: Any = x if isinstance(x, Sharing) else _foreign.take_capsule(x)
    elif x.__dlpack_device__()[0] != DLPACK_CPU:
        array = _foreign.from_producer(x)
    elif copy is False:
        raise BufferError("the data is in host memory, so it has to be copied to the device")
    else:
        return asarray(np.from_dlpack(x), device=device)
    return asarray(array, device=device, copy=copy)
