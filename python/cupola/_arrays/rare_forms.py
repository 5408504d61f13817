"""The calls that the extension passes on, since their arguments are beyond its plain forms.

Each function has the name of the public one, which is what an error about its arguments shows.
None may hand an unknown keyword back to the extension, which would pass it on again.
"""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase, as_operand

from . import casting as _casting
from . import products, statistics, ufunc_methods
from .arguments import device_for, together, with_dtype
from .dtypes import worst_value

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import DTypeLike

    from .annotations import Axes, Operand, Shape
    from .array import Array


def _named(name: str, function: Callable[..., Array]) -> Callable[..., Array]:
    function.__name__ = function.__qualname__ = name
    return function


def _neutral(ufunc: _core.ufunc, dtype: np.dtype[Any]) -> Any:
    """Return a value that leaves every other unchanged."""
    if ufunc.identity is not None:
        return ufunc.identity
    return worst_value(dtype, ufunc is _core.maximum)


def _reduce(
    ufunc: _core.ufunc, a: Operand, axis: Axes | None, dtype: DTypeLike | None, out: Array | None,
    keepdims: bool, initial: Any, where: Operand, **options: Any,
) -> Array:  # fmt: skip
    """An `initial` on the device joins in afterwards, so that nothing waits for it."""
    a, is_late = as_operand(a), isinstance(initial, ArrayBase)
    start = _neutral(ufunc, a.dtype) if is_late else initial
    total = ufunc_methods.reduce(ufunc, a, axis, dtype, out, keepdims, start, where, **options)
    if not is_late:
        return total
    first = _core.asarray(initial.reshape(()), total.dtype, stream=options["stream"])
    result: Array = ufunc(first, total, total, stream=options["stream"])
    return result


def _total(name: str, ufunc: _core.ufunc) -> Callable[..., Array]:
    def total(
        a: Operand, axis: Axes | None = None, dtype: DTypeLike | None = None,
        out: Array | None = None, keepdims: bool = False, initial: Any = ...,
        where: Operand = True, *, stream: Any = None, allocator: Any = None,
    ) -> Array:  # fmt: skip
        options = {"stream": stream, "allocator": allocator}
        return _reduce(ufunc, a, axis, dtype, out, keepdims, initial, where, **options)

    return _named(name, total)


def _extreme(name: str, ufunc: _core.ufunc) -> Callable[..., Array]:
    def extreme(
        a: Operand, axis: Axes | None = None, out: Array | None = None, keepdims: bool = False,
        initial: Any = ..., where: Operand = True, *, stream: Any = None, allocator: Any = None,
    ) -> Array:  # fmt: skip
        options = {"stream": stream, "allocator": allocator}
        return _reduce(ufunc, a, axis, None, out, keepdims, initial, where, **options)

    return _named(name, extreme)


def _truth(name: str, neutral: bool) -> Callable[..., Array]:
    def truth(
        a: Operand, axis: Axes | None = None, out: Array | None = None, keepdims: bool = False,
        *, where: Operand = True, stream: Any = None, allocator: Any = None,
    ) -> Array:  # fmt: skip
        a = as_operand(a)
        chosen = _core.where(statistics.mask_over(a, where, stream), a, neutral, stream=stream)
        reduce = _core.all if neutral else _core.any
        return reduce(chosen, axis, out, keepdims, stream=stream, allocator=allocator)

    return _named(name, truth)


sum, prod = _total("sum", _core.add), _total("prod", _core.multiply)
min, max = _extreme("min", _core.minimum), _extreme("max", _core.maximum)
any, all = _truth("any", False), _truth("all", True)


def mean(
    a: Operand, axis: Axes | None = None, dtype: DTypeLike | None = None, out: Array | None = None,
    keepdims: bool = False, *, where: Operand = True, stream: Any = None, allocator: Any = None,
) -> Array:  # fmt: skip
    """Return the mean of the elements that `where` chooses."""
    if where is True:
        return _core.mean(a, axis, dtype, out, keepdims, stream=stream, allocator=allocator)
    a = as_operand(a)
    own, work = statistics.mean_dtypes(a, dtype, out)
    mask = statistics.mask_over(a, where, stream)
    average = statistics.masked_mean(a, mask, axis, work, keepdims, 0, stream)
    return _casting.deliver(average, own, out, stream=stream, allocator=allocator)


def _creator(name: str) -> Callable[..., Array]:
    def create(
        shape: Shape, dtype: DTypeLike | None = None, order: str = "C", *, device: Any = None,
        like: Any = None, stream: Any = None, allocator: Any = None,
    ) -> Array:  # fmt: skip
        make: Callable[..., Array] = getattr(_core, name)
        device = device_for(device, like)
        return make(shape, dtype, order, device=device, stream=stream, allocator=allocator)

    return _named(name, create)


def _imitator(name: str) -> Callable[..., Array]:
    def imitate(
        a: Operand, dtype: DTypeLike | None = None, order: str | None = "K", subok: bool = True,
        shape: Shape | None = None, *, device: Any = None, stream: Any = None,
        allocator: Any = None,
    ) -> Array:  # fmt: skip
        make: Callable[..., Array] = getattr(_core, name if shape is not None else f"{name}_like")
        options = {"device": device, "stream": stream, "allocator": allocator}
        if shape is None:
            return make(a, dtype, order, **options)
        model = with_dtype(a)
        dtype = model.dtype if dtype is None else dtype
        if device is None and isinstance(model, ArrayBase):
            options["device"] = model._device_number
        lengths: Any = shape if np.iterable(shape) else (shape,)
        order = "K" if order is None else str(order).upper()
        if order == "K" and len(lengths) == model.ndim and not model.flags.forc:
            axes = sorted(range(model.ndim), key=lambda axis: -abs(model.strides[axis]))
            dense = make([lengths[axis] for axis in axes], dtype, **options)
            return dense.transpose(np.argsort(axes).tolist())
        if order in ("A", "K"):
            follows = order == "A" or len(lengths) == model.ndim
            order = "F" if follows and model.flags.fnc else "C"
        return make(lengths, dtype, order, **options)

    return _named(f"{name}_like", imitate)


empty, zeros, ones = map(_creator, ("empty", "zeros", "ones"))
empty_like, zeros_like, ones_like = map(_imitator, ("empty", "zeros", "ones"))


def asarray(
    a: Operand, dtype: DTypeLike | None = None, order: str = "K", *, device: Any = None,
    copy: bool | None = None, like: Any = None, stream: Any = None, allocator: Any = None,
) -> Array:  # fmt: skip
    """Return `a` as an array on the device of `like`."""
    device = device_for(device, like)
    return _core.asarray(
        a, dtype, order, device=device, copy=copy, stream=stream, allocator=allocator
    )


def where(condition: Operand, /, *choices: Operand) -> tuple[Array, ...]:
    """Return the coordinates at which the condition holds."""
    if choices:
        raise ValueError("where takes a condition alone, or with both of the values to choose from")
    return tuple(_core.nonzero(condition))


def matmul(
    x1: Operand, x2: Operand, /, out: Array | None = None, *, axes: Any = None,
    dtype: DTypeLike | None = None, casting: str | None = None, order: str = "K",
    subok: bool = True, signature: Any = None, device: Any = None, stream: Any = None,
    allocator: Any = None,
) -> Array:  # fmt: skip
    """Return the product of the matrices that lie along `axes`, in the types asked for."""

    def multiply(a: Operand, b: Operand, out: Array | None) -> Any:
        return _casting.call_product(
            _core.matmul, a, b, out, dtype, casting, order=order, signature=signature,
            device=device, stream=stream, allocator=allocator,
        )  # fmt: skip

    if axes is None:
        result: Array = multiply(x1, x2, out)
        return result
    a, b = together(x1, x2)
    counts = (1 + (a.ndim > 1), 1 + (b.ndim > 1), (a.ndim > 1) + (b.ndim > 1))
    return products.along_axes(multiply, a, b, out, axes, counts)


def item(self: Array, *index: Any) -> Any:
    """Return the element at a position in C order, or at one index for each axis."""
    if len(index) == 1 and isinstance(index[0], tuple):
        index = index[0]
    if len(index) == 1:
        position = operator.index(index[0])
        if not -self.size <= position < self.size:
            raise IndexError(f"index {position} is out of bounds for size {self.size}")
        index = np.unravel_index(position % self.size, self.shape) if self.ndim else ()
    elif index and len(index) != self.ndim:
        raise ValueError(f"item needs one index, or one for each of the {self.ndim} axes")
    return self[(*index, ...)].item()
