"""Questions about arrays that read none of their elements."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import with_dtype
from cupola._core import SparseBase
from cupola._core.arrays import ArrayBase

from .operands import axis_indices

if TYPE_CHECKING:
    from types import ModuleType

    from cupola._arrays.annotations import Axes, Operand
    from cupola._arrays.array import Array

__all__ = [
    "common_type", "get_array_module", "iscomplexobj", "isfortran", "isrealobj", "min_scalar_type",
    "ndim", "shape", "size",
]  # fmt: skip


def _described(a: Any) -> Any:
    """Return an array on the side where `a` is, or `a` itself if it is another library's."""
    return a if hasattr(a, "shape") and hasattr(a, "dtype") else with_dtype(a)


def get_array_module(*args: object) -> ModuleType:
    """Return cupola if one of the arguments is a device array or matrix, and otherwise numpy."""
    on_device = any(isinstance(x, ArrayBase | SparseBase) for x in args)
    return sys.modules["cupola"] if on_device else np


def shape(a: Operand) -> tuple[int, ...]:
    """Return the length of each axis."""
    return tuple(_described(a).shape)


def ndim(a: Operand) -> int:
    """Return the number of axes."""
    return len(shape(a))


def size(a: Operand, axis: Axes | None = None) -> int:
    """Return the number of elements, in all or along some axes."""
    lengths = shape(a)
    return math.prod(lengths[i] for i in axis_indices(axis, len(lengths)))


def iscomplexobj(x: Operand) -> bool:
    """Return whether the dtype is complex, whatever the values are."""
    return bool(_described(x).dtype.kind == "c")


def isrealobj(x: Operand) -> bool:
    """Return whether the dtype is not complex."""
    return not iscomplexobj(x)


def isfortran(a: Array) -> bool:
    """Return whether the array is contiguous in Fortran order, and not also in C order."""
    return a.flags.f_contiguous and not a.flags.c_contiguous


def common_type(*arrays: Array) -> type:
    """Return the float or complex type that suits all the arrays. Integers count as float64."""
    return np.common_type(*(np.empty(0, x.dtype) for x in arrays))


def min_scalar_type(a: Operand, /) -> np.dtype[Any]:
    """Return the smallest dtype that holds a number, or the dtype of an array that has axes.

    For a 0-d device array, this waits for the value.
    """
    a = _described(a)
    if isinstance(a, ArrayBase):
        return a.dtype if a.ndim else np.min_scalar_type(a.get())
    return np.min_scalar_type(a)
