"""The pool that arrays come from, and NumPy arrays that the device can reach."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cupola import _core
from cupola._allocation import Order, Shape, host_array, usage_property

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

__all__ = ["MemoryPool", "default_pool", "managed_empty", "pinned_empty"]


def pinned_empty(shape: Shape, dtype: DTypeLike = float, order: Order = "C") -> NDArray[Any]:
    """Return a NumPy array in page-locked memory, which copies faster and can overlap kernels."""
    return host_array(lambda size: _core.HostMemory._pinned(size, 0), shape, dtype, order)


def managed_empty(shape: Shape, dtype: DTypeLike = float, order: Order = "C") -> NDArray[Any]:
    """Return a NumPy array that kernels take too. Synchronize before the host touches it again."""
    return host_array(lambda size: _core.HostMemory._managed(size, 0), shape, dtype, order)


class MemoryPool:
    """Keeps the memory of dead arrays for new ones. `default_pool()` returns it."""

    def __init__(self) -> None:
        self._pool = _core.default_pool()
        self._usage = self._pool._usage

    active_bytes: int = usage_property("active_bytes", "The memory of live arrays.")
    held_bytes: int = usage_property("held_bytes", "The memory that waits for reuse.")
    peak_active_bytes: int = usage_property("peak_active_bytes", "The most since the last trim.")
    driver_allocations: int = usage_property("driver_allocations", "How often reuse has failed.")

    @property
    def limit(self) -> int:
        """The most unused bytes to hold."""
        return self._usage()["limit"]

    @limit.setter
    def limit(self, limit: int) -> None:
        self._pool._set_limit(limit)

    def trim(self) -> None:
        """Return unused memory to the driver, for other libraries and processes."""
        self._pool.free_held()

    def __repr__(self) -> str:
        return f"<cupola.MemoryPool: {self.active_bytes} bytes active, {self.held_bytes} held>"


def default_pool() -> MemoryPool:
    """Return the pool of the current device."""
    return MemoryPool()
