from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, Protocol, SupportsIndex, overload

import numpy as np
from numpy.typing import DTypeLike
from typing_extensions import Self

from cupola._arrays.annotations import Allocator, Axes, Operand, Shape
from cupola._arrays.array import Array
from cupola._arrays.flags import Flags
from cupola._core.counting import *  # noqa: F403
from cupola._core.einsum import *  # noqa: F403
from cupola._core.elementwise import *  # noqa: F403
from cupola._core.fft import *  # noqa: F403
from cupola._core.linalg import *  # noqa: F403
from cupola._core.quantile import *  # noqa: F403
from cupola._core.random import *  # noqa: F403
from cupola._core.reductions import *  # noqa: F403

class _Creator(Protocol):
    def __call__(
        self,
        shape: Shape,
        dtype: DTypeLike | None = None,
        order: str = "C",
        *,
        device: Any = None,
        like: ArrayBase | None = None,
        stream: Any = None,
        allocator: Allocator | None = None,
    ) -> Array: ...

class _Imitator(Protocol):
    def __call__(
        self,
        a: Operand,
        dtype: DTypeLike | None = None,
        order: str = "K",
        subok: bool = True,
        shape: Shape | None = None,
        *,
        device: Any = None,
        stream: Any = None,
        allocator: Allocator | None = None,
    ) -> Array: ...

class _Binding(Protocol):
    """A function of the library, which Python code wraps. The keywords are its options."""
    def __call__(self, *arguments: Any, **options: Any) -> Any: ...

class ArrayBase:
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]
    size: int
    mem_size: int
    nbytes: int
    itemsize: int
    flags: Flags
    gpudata: Any
    base: Any
    allocator: Allocator
    _read_only: bool
    __hash__: ClassVar[None]  # type: ignore[assignment]
    def __init__(
        self,
        shape: Shape,
        dtype: DTypeLike | None = None,
        allocator: Allocator | None = None,
        base: Any = None,
        gpudata: Any = None,
        strides: Sequence[SupportsIndex] | None = None,
        order: str = "C",
    ) -> None: ...
    @property
    def ndim(self) -> int: ...
    @property
    def ptr(self) -> int: ...
    @property
    def T(self) -> Self: ...
    @property
    def real(self) -> Self: ...
    @real.setter
    def real(self, value: Operand) -> None: ...
    @property
    def imag(self) -> Self: ...
    @imag.setter
    def imag(self, value: Operand) -> None: ...
    @property
    def _device_number(self) -> int | None: ...
    def get(self, *arguments: Any, **options: Any) -> np.ndarray[Any, Any]: ...
    def get_async(
        self, stream: Any = None, ary: np.ndarray[Any, Any] | None = None
    ) -> np.ndarray[Any, Any]: ...
    def set(self, ary: Operand, async_: bool = False, stream: Any = None) -> None: ...
    def set_async(self, ary: Operand, stream: Any = None) -> None: ...
    def fill(self, value: Operand, stream: Any = None) -> Self: ...
    def item(self, *args: Any) -> Any: ...
    def transpose(self, *order: Axes | None, axes: Axes | None = None) -> Self: ...
    def reshape(
        self, *shape: Shape, order: str = "C", copy: bool | None = None, stream: Any = None
    ) -> Self: ...
    def ravel(self, order: str = "C", *, stream: Any = None) -> Self: ...
    def flatten(self, order: str = "C", *, stream: Any = None) -> Self: ...
    def squeeze(self, axis: Axes | None = None) -> Self: ...
    def view(self, dtype: DTypeLike | None = None) -> Self: ...
    def getfield(self, dtype: DTypeLike, offset: int = 0) -> Self: ...
    def conj(self, out: ArrayBase | None = None, *, stream: Any = None) -> Self: ...
    conjugate = conj
    def copy(
        self, order: str | None = None, *, stream: Any = None, allocator: Allocator | None = None
    ) -> Self: ...
    def astype(
        self,
        dtype: DTypeLike,
        order: Any = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
        *,
        stream: Any = None,
        allocator: Allocator | None = None,
    ) -> Self: ...
    def clip(
        self,
        min: Operand | None = None,
        max: Operand | None = None,
        out: ArrayBase | None = None,
        **options: Any,
    ) -> Array: ...
    def dot(self, b: Operand, out: ArrayBase | None = None) -> Array: ...
    def sum(
        self,
        axis: Axes | None = None,
        dtype: DTypeLike | None = None,
        out: ArrayBase | None = None,
        keepdims: bool = False,
        initial: Any = ...,
        where: Operand = True,
        **options: Any,
    ) -> Self: ...
    prod = sum
    def mean(
        self,
        axis: Axes | None = None,
        dtype: DTypeLike | None = None,
        out: ArrayBase | None = None,
        keepdims: bool = False,
        *,
        where: Operand = True,
        **options: Any,
    ) -> Self: ...
    def min(
        self,
        axis: Axes | None = None,
        out: ArrayBase | None = None,
        keepdims: bool = False,
        initial: Any = ...,
        where: Operand = True,
        **options: Any,
    ) -> Self: ...
    max = min
    def any(
        self,
        axis: Axes | None = None,
        out: ArrayBase | None = None,
        keepdims: bool = False,
        *,
        where: Operand = True,
        **options: Any,
    ) -> Self: ...
    all = any
    def argmin(
        self,
        axis: Axes | None = None,
        out: ArrayBase | None = None,
        keepdims: bool = False,
        **options: Any,
    ) -> Self: ...
    argmax = argmin
    count_nonzero = argmin
    def __len__(self) -> int: ...
    def __getitem__(self, key: Any, /) -> Self: ...
    def __setitem__(self, key: Any, value: Operand, /) -> None: ...
    def __array_function__(
        self, function: Any, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any: ...
    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any
    ) -> Any: ...
    def __bool__(self) -> bool: ...
    def __int__(self) -> int: ...
    def __index__(self) -> int: ...
    def __float__(self) -> float: ...
    def __complex__(self) -> complex: ...
    def __divmod__(self, other: Operand, /) -> tuple[Self, Self]: ...
    def __eq__(self, other: object, /) -> Self: ...  # type: ignore[override]
    def __ne__(self, other: object, /) -> Self: ...  # type: ignore[override]
    def __neg__(self) -> Self: ...
    def __pos__(self) -> Self: ...
    def __abs__(self) -> Self: ...
    def __invert__(self) -> Self: ...
    def __lt__(self, other: Operand, /) -> Self: ...
    def __le__(self, other: Operand, /) -> Self: ...
    def __gt__(self, other: Operand, /) -> Self: ...
    def __ge__(self, other: Operand, /) -> Self: ...
    def __add__(self, other: Operand, /) -> Self: ...
    __radd__ = __iadd__ = __add__
    def __sub__(self, other: Operand, /) -> Self: ...
    __rsub__ = __isub__ = __sub__
    def __mul__(self, other: Operand, /) -> Self: ...
    __rmul__ = __imul__ = __mul__
    def __truediv__(self, other: Operand, /) -> Self: ...
    __rtruediv__ = __itruediv__ = __truediv__
    def __floordiv__(self, other: Operand, /) -> Self: ...
    __rfloordiv__ = __ifloordiv__ = __floordiv__
    def __mod__(self, other: Operand, /) -> Self: ...
    __rmod__ = __imod__ = __mod__
    def __pow__(self, other: Operand, /) -> Self: ...
    __rpow__ = __ipow__ = __pow__
    def __matmul__(self, other: Operand, /) -> Self: ...
    __rmatmul__ = __imatmul__ = __matmul__
    def __and__(self, other: Operand, /) -> Self: ...
    __rand__ = __iand__ = __and__
    def __or__(self, other: Operand, /) -> Self: ...
    __ror__ = __ior__ = __or__
    def __xor__(self, other: Operand, /) -> Self: ...
    __rxor__ = __ixor__ = __xor__
    def __lshift__(self, other: Operand, /) -> Self: ...
    __rlshift__ = __ilshift__ = __lshift__
    def __rshift__(self, other: Operand, /) -> Self: ...
    __rrshift__ = __irshift__ = __rshift__

class Snippet:
    def _define(self, *pieces: Any) -> None: ...
    def _load_into(self, module: Any) -> None: ...
    def __call__(
        self,
        *arguments: Any,
        range: slice | None = None,
        slice: slice | None = None,
        stream: Any = None,
        allocator: Allocator | None = None,
        out: ArrayBase | None = None,
    ) -> Any: ...

class Scan:
    def __init__(self, *pieces: Any) -> None: ...
    run: _Binding

def asarray(
    a: Any,
    dtype: DTypeLike | None = None,
    order: str = "K",
    *,
    device: Any = None,
    copy: bool | None = None,
    like: ArrayBase | None = None,
    stream: Any = None,
    allocator: Allocator | None = None,
) -> Array: ...
def as_operand(obj: Any, /) -> Array: ...
def copy(a: Operand, order: str = "K", subok: bool = False) -> Array: ...
def clip(
    a: Operand,
    min: Operand | None = None,
    max: Operand | None = None,
    out: ArrayBase | None = None,
    **options: Any,
) -> Array: ...
def dot(a: Operand, b: Operand, out: ArrayBase | None = None) -> Array: ...
def matmul(x1: Operand, x2: Operand, /, out: ArrayBase | None = None, **options: Any) -> Array: ...
def outer(a: Operand, b: Operand, out: ArrayBase | None = None) -> Array: ...
def expand_dims(a: Operand, axis: Axes = 0) -> Array: ...
def flip(m: Operand, axis: Axes | None = None) -> Array: ...
def permute_dims(a: Operand, axes: Sequence[int] | None = None) -> Array: ...
def ravel(a: Operand, order: str = "C") -> Array: ...
def reshape(a: Operand, shape: Shape, order: str = "C", *, copy: bool | None = None) -> Array: ...
def roll(a: Operand, shift: Axes, axis: Axes | None = None) -> Array: ...
def squeeze(a: Operand, axis: Axes | None = None) -> Array: ...
def elementwise_table() -> list[tuple[str, int, str, str]]: ...
@overload
def where(condition: Operand, /) -> tuple[Array, ...]: ...
@overload
def where(
    condition: Operand,
    x1: Operand,
    x2: Operand,
    /,
    out: ArrayBase | None = None,
    *,
    stream: Any = None,
    allocator: Allocator | None = None,
) -> Array: ...
def set_array_class(cls: type[ArrayBase], /) -> None: ...
def set_gpuarray_class(cls: type[ArrayBase], /) -> None: ...
def set_fusion_enabled(enabled: bool, /) -> None: ...
def is_fusion_enabled() -> bool: ...
def set_fusion_threshold(elements: int, /) -> None: ...
def set_batching(batching: bool, /) -> None: ...
def is_batching() -> bool: ...
def set_fusion_kernels(kernels: str, /) -> None: ...
def fusion_kernels() -> Literal["auto", "generated", "general"]: ...
def begin_explaining(locate: Callable[[], bytes], /) -> None: ...
def end_explaining() -> str: ...
def fusion_threshold() -> int: ...
def flush() -> None: ...
def last_source() -> str: ...
def kernel_count() -> int: ...

empty: _Creator
empty_like: _Imitator
zeros: _Creator
zeros_like: _Imitator
ones: _Creator
ones_like: _Imitator

accumulate: _Binding
apply: _Binding
assign_selected: _Binding
broadcast: _Binding
diff: _Binding
eye: _Binding
gather: _Binding
isin: _Binding
join: _Binding
linspace: _Binding
moveaxis: _Binding
nonzero: _Binding
put: _Binding
put_along_axis: _Binding
repeat: _Binding
repeat_each: _Binding
scatter: _Binding
searchsorted: _Binding
select: _Binding
sequence: _Binding
sort: _Binding
variance: _Binding
take: _Binding
take_along_axis: _Binding
tensordot: _Binding
tile: _Binding
triangle: _Binding
unique: _Binding
vecdot: _Binding
