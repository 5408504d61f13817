"""Device memory: foreign pointers, sharing between processes, pools and whole-array transfers."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola import _core
from cupola._allocation import Order, Shape, available_memory, read_shape, usage_property

from .constants import ipc_mem_flags

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray


class PointerHolderBase:
    """The base of objects that own device memory from elsewhere. Define `get_pointer`."""

    def get_pointer(self) -> int:
        """Return the device address."""
        raise NotImplementedError(f"{type(self).__name__} must define get_pointer()")

    def __index__(self) -> int:
        return operator.index(self.get_pointer())

    def as_buffer(self, size: int, offset: int = 0) -> memoryview:
        """Return a memoryview of the device address. The host must not read it."""
        return _core.memory_view(self, size, offset)


class IPCMemoryHandle(_core.DeviceAllocation):
    """Device memory of another process, opened from the result of its `mem_get_ipc_handle`."""

    def __new__(
        cls, ipc_handle: bytes, flags: int = ipc_mem_flags.LAZY_ENABLE_PEER_ACCESS
    ) -> IPCMemoryHandle:
        return _core.ipc_open_memory(cls, ipc_handle)

    def close(self) -> None:
        """Unmap the memory from this process."""
        self.free()


class PoolBase(_core.Pool):
    """What the pools of device and of page-locked memory share."""

    active_blocks: int = usage_property("active_blocks", "How many blocks are in use.")
    held_blocks: int = usage_property("held_blocks", "How many blocks wait for reuse.")
    active_bytes: int = usage_property("active_bytes", "The bytes in use, as they were asked for.")
    managed_bytes: int = usage_property("managed_bytes", "The bytes of active and held blocks.")

    bin_number = staticmethod(_core.pool_bin)
    alloc_size = staticmethod(_core.pool_bin_bytes)

    def stop_holding(self) -> None:
        """Return unused memory to the driver, now and from now on."""
        self._set_limit(0)
        self.free_held()


class DeviceMemoryPool(PoolBase):
    """Keeps freed device memory for reuse. Arrays use a pool like it by default."""

    def __init__(self) -> None:
        super().__init__(False, 0)


def bitlog2(value: int) -> int:
    """Return the position of the highest bit that is set."""
    return max(operator.index(value).bit_length() - 1, 0)


def mem_get_info() -> tuple[int, int]:
    """Return the free and the total bytes. What the default pool holds unused counts as free."""
    return available_memory(), _core.context_memory()[1]


def mem_get_address_range(devptr: Any) -> tuple[int, int]:
    """Return the start and the size of the driver's allocation around an address."""
    return _core.describe_address(devptr)[:2]


def mem_get_ipc_handle(devptr: Any) -> bytes:
    """Return what another process passes to IPCMemoryHandle."""
    return _core.ipc_export_memory(devptr)


def mem_alloc_like(ary: Any) -> _core.DeviceAllocation:
    """Allocate as many bytes as an array has."""
    return _core.mem_alloc(ary.nbytes)


def size_of(buffer: Any) -> int:
    """The bytes of a NumPy array or of another Python buffer."""
    return (buffer if isinstance(buffer, np.ndarray) else memoryview(buffer)).nbytes


def order_of(array: Any) -> Order:
    """The order in which an array's elements lie in memory; C for one with gaps."""
    return "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"


def to_device(bf_obj: Any) -> _core.DeviceAllocation:
    """Copy a buffer into new device memory."""
    allocation = _core.mem_alloc(size_of(bf_obj))
    _core.memcpy_htod(allocation, bf_obj)
    return allocation


def from_device(devptr: Any, shape: Shape, dtype: DTypeLike, order: Order = "C") -> NDArray[Any]:
    """Copy device memory into a new NumPy array."""
    result = np.empty(read_shape(shape), dtype, order)
    _core.memcpy_dtoh(result, devptr)
    return result


def from_device_like(devptr: Any, other_ary: Any) -> NDArray[Any]:
    """Copy device memory into a new NumPy array with the shape, dtype and order of another."""
    return from_device(devptr, other_ary.shape, other_ary.dtype, order_of(other_ary))
