"""The methods of cupola.ufunc, which the extension calls with the ufunc as the first argument."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core import BOUNDS_RAISE_LATER
from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase, as_operand

from . import indexing
from .arguments import as_destination, with_dtype
from .casting import as_mask

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from cupola._core.arrays import ufunc

    from .annotations import Axes, Operand
    from .array import Array


def _update_view(self: ufunc, view: Any, b: Any, stream: Any) -> None:
    """Do `at` where no element is chosen twice. As there, a number has a dtype of its own."""
    keeps_dtype = type(b) is int and b >= 0 and view.dtype == np.uint64
    operands = () if b is None else (b if keeps_dtype else with_dtype(b),)
    view.fill(self(view, *operands, stream=stream), stream)


def at(
    self: ufunc, a: ArrayBase, indices: Any, b: Operand | None = None, /, *, stream: Any = None
) -> None:
    """Apply the ufunc in place to a[indices] and b, as often as each element is chosen."""
    a = as_destination(a, f"{self.__name__}.at")
    if (b is None) != (self.nin == 1):
        raise ValueError(
            f"{self.__name__}.at {'needs a' if b is None else 'takes no'} second operand"
        )
    if isinstance(indices, ArrayBase) and indices.dtype.kind in "iu" and a.ndim:
        return _core.apply_at(self._op, a, 0, (indices,), b, BOUNDS_RAISE_LATER, stream=stream)
    if (view := indexing.basic_view(a, indices)) is not None:
        return _update_view(self, view, b, stream)
    view, axis, positions, bounds = indexing.chosen_places(a, indices)
    return _core.apply_at(self._op, view, axis, positions, b, bounds, stream=stream)


def _only(out: Any) -> Any:
    return out[0] if type(out) is tuple and len(out) == 1 else out


def reduce(
    self: ufunc,
    array: Operand,
    axis: Axes | None = 0,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = ...,
    where: Any = True,
    **options: Any,
) -> Array:
    """Return the result of applying the ufunc to all elements along the axes."""
    x, mask = as_operand(array), None if where is True else as_mask(where)
    if x.ndim == 0 and axis in (0, -1):
        axis = None
    if initial is None:
        # It asks for the first element in place of the identity.
        has_first = np.ones([min(length, 1) for length in x.shape]).any(axis)  # type: ignore[arg-type]
        if mask is not None or not has_first.all():
            raise ValueError("with initial=None, every result needs a first element to start from")
    elif isinstance(initial, ArrayBase):
        initial = initial.get()
    start = None if initial is ... else initial
    return _core.reduce_with(
        self._op, x, axis, keepdims, start, mask, dtype=dtype, out=_only(out), **options
    )


def _one_axis(method: str, x: Array, axis: Any) -> int:
    if x.ndim == 0:
        raise TypeError(f"{method} needs an array with an axis; reshape it to (1,)")
    axes = range(x.ndim) if axis is None else axis if type(axis) is tuple else (axis,)
    if len(axes) != 1:
        raise ValueError(f"{method} runs along one axis, not {len(axes)}")
    return operator.index(axes[0])


def accumulate(
    self: ufunc,
    array: Operand,
    axis: int | None = 0,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    **options: Any,
) -> Array:
    """Return the running results of the ufunc along an axis."""
    x = as_operand(array)
    axis = _one_axis("accumulate", x, axis)
    return _core.accumulate_with(self._op, x, axis, dtype=dtype, out=_only(out), **options)


def reduceat(
    self: ufunc,
    array: Operand,
    indices: Operand,
    axis: int | None = 0,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    **options: Any,
) -> Array:
    """Return the reductions of the slices from each index to the next."""
    x, starts = as_operand(array), with_dtype(indices)
    axis = _one_axis("reduceat", x, axis)
    if starts.size == 0:
        starts = starts.astype(np.intp)
    elif isinstance(starts, np.ndarray) and -x.ndim <= axis < x.ndim:
        for start in (starts.min(), starts.max()):
            if not 0 <= start < x.shape[axis]:
                raise IndexError(
                    f"index {start} is out of bounds for axis {axis} with size {x.shape[axis]}"
                )
    return _core.reduce_segments(self._op, x, starts, axis, dtype=dtype, out=_only(out), **options)


def outer(self: ufunc, A: Operand, B: Operand, /, **options: Any) -> Any:
    """Return the ufunc's results for all pairs of an element of A and one of B."""
    if self.nin != 2:
        raise ValueError(
            f"outer needs a ufunc of two operands, but {self.__name__} takes {self.nin}"
        )
    if "out" in options:
        options["out"] = _only(options["out"])
    return self(*paired(A, B), **options)


def paired(first: Operand, second: Operand) -> tuple[Any, Any]:
    """Return the operands with shapes that broadcast to the two shapes one after the other."""
    left, right = with_dtype(first), with_dtype(second)
    return left[(...,) + (None,) * right.ndim], right
