from typing import Any, Protocol

from numpy.typing import DTypeLike

from cupola._arrays.annotations import Allocator, Axes, Operand
from cupola._arrays.array import Array
from cupola._core.arrays import ArrayBase

class _Total(Protocol):
    def __call__(
        self,
        a: Operand,
        axis: Axes | None = None,
        dtype: DTypeLike | None = None,
        out: ArrayBase | None = None,
        keepdims: bool = False,
        initial: Any = ...,
        where: Operand = True,
        *,
        stream: Any = None,
        allocator: Allocator | None = None,
    ) -> Array: ...

class _Average(Protocol):
    def __call__(
        self,
        a: Operand,
        axis: Axes | None = None,
        dtype: DTypeLike | None = None,
        out: ArrayBase | None = None,
        keepdims: bool = False,
        *,
        where: Operand = True,
        stream: Any = None,
        allocator: Allocator | None = None,
    ) -> Array: ...

class _Extreme(Protocol):
    def __call__(
        self,
        a: Operand,
        axis: Axes | None = None,
        out: ArrayBase | None = None,
        keepdims: bool = False,
        initial: Any = ...,
        where: Operand = True,
        *,
        stream: Any = None,
        allocator: Allocator | None = None,
    ) -> Array: ...

class _Truth(Protocol):
    def __call__(
        self,
        a: Operand,
        axis: Axes | None = None,
        out: ArrayBase | None = None,
        keepdims: bool = False,
        *,
        where: Operand = True,
        stream: Any = None,
        allocator: Allocator | None = None,
    ) -> Array: ...

class _Reduction(Protocol):
    def __call__(
        self,
        a: Operand,
        axis: Axes | None = None,
        out: ArrayBase | None = None,
        keepdims: bool = False,
        *,
        stream: Any = None,
        allocator: Allocator | None = None,
    ) -> Array: ...

sum: _Total
prod: _Total
mean: _Average
min: _Extreme
max: _Extreme
any: _Truth
all: _Truth
argmin: _Reduction
argmax: _Reduction
count_nonzero: _Reduction

__all__ = ["all", "any", "argmax", "argmin", "count_nonzero", "max", "mean", "min", "prod", "sum"]
