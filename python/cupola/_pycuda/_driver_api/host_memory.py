"""NumPy arrays in page-locked, managed and aligned memory."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola import _core
from cupola._allocation import Order, Shape, host_array

from .device_memory import PoolBase, order_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray


class HostPointer(_core.HostMemory):
    """The `base` of an array whose memory the device can be given."""


class _OwnedMemory(HostPointer):
    def free(self) -> None:
        """End the device's use of the memory, which itself goes with the last array in it."""
        self._retire()


class PagelockedHostAllocation(_OwnedMemory):
    """The `base` of an array from `pagelocked_empty`."""

    def get_flags(self) -> int:
        """Return the `host_alloc_flags` that the memory was made with."""
        return self._flags


HostAllocation = PagelockedHostAllocation


class PooledHostAllocation(_OwnedMemory):
    """The `base` of an array from a PageLockedMemoryPool."""

    def __len__(self) -> int:
        return self.nbytes


class AlignedHostAllocation(_OwnedMemory):
    """The `base` of an array from `aligned_empty`."""


class ManagedAllocation(_OwnedMemory):
    """The `base` of an array from `managed_empty`."""

    def __index__(self) -> int:
        return self.get_device_pointer()

    def attach(self, mem_flags: int, stream: _core.Stream | None = None) -> None:
        """Choose by `mem_attach_flags` who may access the memory."""
        self._attach(mem_flags, stream)

    def as_buffer(self, size: int, offset: int = 0) -> memoryview:
        """Return a memoryview of part of the memory."""
        return _core.memory_view(self, size, offset)


class RegisteredHostMemory(HostPointer):
    """The `base` of an array from `register_host_memory`. Its own `base` is the original."""

    base: NDArray[Any]

    def unregister(self) -> None:
        """Remove the page lock. The memory stays."""
        self._retire()


class PageLockedAllocator:
    """The `host_alloc_flags` of a PageLockedMemoryPool."""

    def __init__(self, flags: int = 0) -> None:
        self.flags = flags


class PageLockedMemoryPool(PoolBase):
    """Keeps freed page-locked memory for reuse."""

    def __init__(self, allocator: PageLockedAllocator | None = None) -> None:
        super().__init__(True, allocator.flags if allocator else 0)

    def allocate(  # type: ignore[override]
        self, shape: Shape, dtype: DTypeLike, order: Order = "C"
    ) -> NDArray[Any]:
        """Return an uninitialised page-locked array."""
        return host_array(lambda n: PooledHostAllocation._pooled(n, self), shape, dtype, order)


def _cleared(array: NDArray[Any]) -> NDArray[Any]:
    np.frombuffer(array.base, np.uint8).fill(0)  # type: ignore[arg-type]
    return array


def pagelocked_empty(
    shape: Shape, dtype: DTypeLike, order: Order = "C", mem_flags: int = 0
) -> NDArray[Any]:
    """Return an uninitialised page-locked array, made with `host_alloc_flags`."""
    return host_array(lambda n: PagelockedHostAllocation._pinned(n, mem_flags), shape, dtype, order)


def pagelocked_zeros(
    shape: Shape, dtype: DTypeLike, order: Order = "C", mem_flags: int = 0
) -> NDArray[Any]:
    """Return a page-locked array of zeros."""
    return _cleared(pagelocked_empty(shape, dtype, order, mem_flags))


def pagelocked_empty_like(array: Any, mem_flags: int = 0) -> NDArray[Any]:
    """Return an uninitialised page-locked array with the shape, dtype and order of another."""
    return pagelocked_empty(array.shape, array.dtype, order_of(array), mem_flags)


def pagelocked_zeros_like(array: Any, mem_flags: int = 0) -> NDArray[Any]:
    """Return page-locked zeros with the shape, dtype and order of another array."""
    return _cleared(pagelocked_empty_like(array, mem_flags))


def aligned_empty(
    shape: Shape, dtype: DTypeLike, order: Order = "C", alignment: int = 4096
) -> NDArray[Any]:
    """Return an uninitialised array that starts at a multiple of `alignment` bytes."""
    return host_array(lambda n: AlignedHostAllocation._aligned(n, alignment), shape, dtype, order)


def aligned_zeros(
    shape: Shape, dtype: DTypeLike, order: Order = "C", alignment: int = 4096
) -> NDArray[Any]:
    """Return an aligned array of zeros."""
    return _cleared(aligned_empty(shape, dtype, order, alignment))


def aligned_empty_like(array: Any, alignment: int = 4096) -> NDArray[Any]:
    """Return an uninitialised aligned array with the shape, dtype and order of another."""
    return aligned_empty(array.shape, array.dtype, order_of(array), alignment)


def aligned_zeros_like(array: Any, alignment: int = 4096) -> NDArray[Any]:
    """Return aligned zeros with the shape, dtype and order of another array."""
    return _cleared(aligned_empty_like(array, alignment))


def managed_empty(
    shape: Shape, dtype: DTypeLike, order: Order = "C", mem_flags: int = 0
) -> NDArray[Any]:
    """Return an uninitialised array that both the host and kernels use, by `mem_attach_flags`."""
    return host_array(lambda n: ManagedAllocation._managed(n, mem_flags), shape, dtype, order)


def managed_zeros(
    shape: Shape, dtype: DTypeLike, order: Order = "C", mem_flags: int = 0
) -> NDArray[Any]:
    """Return a managed array of zeros."""
    return _cleared(managed_empty(shape, dtype, order, mem_flags))


def managed_empty_like(array: Any, mem_flags: int = 0) -> NDArray[Any]:
    """Return an uninitialised managed array with the shape, dtype and order of another."""
    return managed_empty(array.shape, array.dtype, order_of(array), mem_flags)


def managed_zeros_like(array: Any, mem_flags: int = 0) -> NDArray[Any]:
    """Return managed zeros with the shape, dtype and order of another array."""
    return _cleared(managed_empty_like(array, mem_flags))


def register_host_memory(ary: NDArray[Any], flags: int = 0) -> NDArray[Any]:
    """Return a view of `ary`, whose memory stays page-locked while the view lives."""

    def register(_: int) -> RegisteredHostMemory:
        memory = RegisteredHostMemory._registered(ary, flags)
        memory.base = ary
        return memory

    return host_array(register, ary.shape, ary.dtype, order_of(ary))
