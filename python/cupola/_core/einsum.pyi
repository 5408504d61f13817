from typing import Any

from numpy.typing import DTypeLike

from cupola._arrays.annotations import Allocator
from cupola._arrays.array import Array
from cupola._core.arrays import ArrayBase

def einsum(
    *operands: Any,
    out: ArrayBase | None = None,
    dtype: DTypeLike | None = None,
    order: str = "K",
    casting: str = "safe",
    optimize: Any = False,
    stream: Any = None,
    allocator: Allocator | None = None,
) -> Array: ...
