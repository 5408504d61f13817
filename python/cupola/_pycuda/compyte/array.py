"""Strides, flags and result types of arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import NDArray

_SINGLE = {np.dtype("float64"): np.dtype("float32"), np.dtype("complex128"): np.dtype("complex64")}


def f_contiguous_strides(itemsize: int, shape: Sequence[int]) -> tuple[int, ...]:
    """Return the strides, in bytes, of an array in Fortran order."""
    strides = []
    for length in shape:
        strides.append(itemsize)
        itemsize *= max(length, 1)
    return tuple(strides)


def c_contiguous_strides(itemsize: int, shape: Sequence[int]) -> tuple[int, ...]:
    """Return the strides, in bytes, of an array in C order."""
    return f_contiguous_strides(itemsize, shape[::-1])[::-1]


def equal_strides(strides1: Sequence[int], strides2: Sequence[int], shape: Sequence[int]) -> bool:
    """Return whether two sets of strides reach the same elements of a shape."""
    if not len(strides1) == len(strides2) == len(shape):
        return False
    axes = zip(strides1, strides2, shape, strict=True)
    return 0 in shape or all(first == second or length == 1 for first, second, length in axes)


def is_f_contiguous_strides(strides: Sequence[int], itemsize: int, shape: Sequence[int]) -> bool:
    """Return whether the strides are those of Fortran order."""
    return equal_strides(strides, f_contiguous_strides(itemsize, shape), shape)


def is_c_contiguous_strides(strides: Sequence[int], itemsize: int, shape: Sequence[int]) -> bool:
    """Return whether the strides are those of C order."""
    return equal_strides(strides, c_contiguous_strides(itemsize, shape), shape)


class ArrayFlags:
    """The contiguity of anything that has a shape, strides and a dtype."""

    def __init__(self, ary: Any) -> None:
        layout = ary.strides, ary.dtype.itemsize, ary.shape
        self.f_contiguous = is_f_contiguous_strides(*layout)
        self.c_contiguous = is_c_contiguous_strides(*layout)
        self.forc = self.f_contiguous or self.c_contiguous

    def __repr__(self) -> str:
        return f"  C_CONTIGUOUS : {self.c_contiguous}\n  F_CONTIGUOUS : {self.f_contiguous}"


def as_strided(
    x: NDArray[Any], shape: Sequence[int] | None = None, strides: Sequence[int] | None = None
) -> NDArray[Any]:
    """Return a view of a NumPy array's memory with another shape or other strides."""
    return np.lib.stride_tricks.as_strided(x, shape, strides)


def get_common_dtype(obj1: Any, obj2: Any, allow_double: bool) -> np.dtype[Any]:
    """Return the dtype of arithmetic on two arrays or numbers, in single precision if asked."""
    common = np.result_type(*(getattr(obj, "dtype", obj) for obj in (obj1, obj2)))
    return common if allow_double else _SINGLE.get(common, common)
