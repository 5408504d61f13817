"""What the memory functions of both faces share."""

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


def usage_property(name: str, doc: str) -> Any:
    """A property that reads one figure from the `_usage` of a pool."""
    return property(lambda pool: pool._usage()[name], doc=doc)


def available_memory() -> int:
    """What the driver has free in the current context, and what the pool would give back."""
    free, total = _core.context_memory()
    # The pool counts a small block as more than the CPU device does.
    return min(free + _core.default_pool()._usage()["held_bytes"], total)
