"""The pool that arrays come from, and NumPy arrays that the device can reach."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

import numpy as np

from cupola import _core
from cupola.errors import InvalidValueError, OutOfMemoryError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

Shape = SupportsIndex | Iterable[SupportsIndex]
Order = Literal["C", "F"]


def read_shape(shape: Any) -> tuple[int, ...]:
    """The extents as Python integers, whose product cannot overflow."""
    extents = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
    if any(extent < 0 for extent in extents):
        raise InvalidValueError(f"the shape {extents} has a negative extent")
    return extents


def host_array(
    allocate: Callable[[int], Any], shape: Shape, dtype: DTypeLike, order: Order
) -> NDArray[Any]:
    """A NumPy array whose base is the memory that `allocate` gives for its size in bytes."""
    extents, element = read_shape(shape), np.dtype(dtype)
    if element.hasobject:
        raise TypeError("memory that is shared with a device cannot hold Python objects")
    size = math.prod(extents) * element.itemsize
    if size > sys.maxsize:
        raise OutOfMemoryError(f"no memory can hold {element} in the shape {extents}")
    return np.ndarray(extents, element, allocate(size), order=order)


def pinned_empty(shape: Shape, dtype: DTypeLike = float, order: Order = "C") -> NDArray[Any]:
    """Return a NumPy array in page-locked memory, which copies faster and can overlap kernels."""
    return host_array(lambda size: _core.HostMemory._pinned(size, 0), shape, dtype, order)


def managed_empty(shape: Shape, dtype: DTypeLike = float, order: Order = "C") -> NDArray[Any]:
    """Return a NumPy array that kernels take too. Synchronize before the host touches it again."""
    return host_array(lambda size: _core.HostMemory._managed(size, 0), shape, dtype, order)


def usage_property(name: str, doc: str) -> Any:
    """A property that reads one figure from the `_usage` of a pool."""
    return property(lambda pool: pool._usage()[name], doc=doc)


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
