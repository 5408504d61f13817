"""Type aliases for the signatures of this package. Import them under TYPE_CHECKING only."""

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, TypeAlias

from numpy.typing import ArrayLike

from cupola._core.arrays import ArrayBase

Operand: TypeAlias = ArrayBase | ArrayLike
"""A device array, or host data, which is uploaded."""

Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Axes: TypeAlias = int | Sequence[int]

Allocator: TypeAlias = Callable[[int], Any]
"""Takes a number of bytes, and returns an allocation or anything that int() makes an address."""
