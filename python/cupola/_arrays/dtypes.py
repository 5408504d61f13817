"""Element types, which are NumPy's own, and questions about them."""

from __future__ import annotations

import builtins
import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy import (
    bool_,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from numpy import bool_ as bool

from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .annotations import Operand
    from .array import Array

__all__ = [
    "astype", "bool", "bool_", "can_cast", "complex64", "complex128", "finfo", "float16", "float32",
    "float64", "iinfo", "int8", "int16", "int32", "int64", "isdtype", "result_type", "uint8",
    "uint16", "uint32", "uint64",
]  # fmt: skip

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}
_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


class FloatInfo(NamedTuple):
    """The limits of a floating-point type."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    tiny: float
    dtype: np.dtype[Any]


class IntegerInfo(NamedTuple):
    """The limits of an integer type."""

    bits: int
    max: int
    min: int
    dtype: np.dtype[Any]


def native(dtype: DTypeLike) -> np.dtype[Any]:
    """Return `dtype` in the machine's byte order, which is the device's."""
    given = np.dtype(dtype)
    return given if given.isnative else given.newbyteorder("=")


def _dtype_of(value: Any) -> np.dtype[Any]:
    return native(value.dtype if isinstance(value, ArrayBase | np.ndarray | np.generic) else value)


def astype(
    x: Operand, dtype: DTypeLike, /, *, copy: builtins.bool = True, device: Any = None
) -> Array:
    """Return x converted to dtype. Without `copy`, that is x itself if it has the dtype."""
    return _core.asarray(x, dtype, device=device, copy=True if copy else None)


def can_cast(
    from_: DTypeLike | ArrayBase, to: DTypeLike, /, casting: Any = "safe"
) -> builtins.bool:
    """Return whether the first type may become the second: by promotion, or under `casting`."""
    return np.can_cast(_dtype_of(from_), to, casting)


def finfo(type: DTypeLike | ArrayBase, /) -> FloatInfo:
    """Return the limits of a floating-point type, or of the parts of a complex one."""
    limits = np.finfo(_dtype_of(type))
    eps, most, tiny = float(limits.eps), float(limits.max), float(limits.smallest_normal)
    return FloatInfo(limits.bits, eps, most, -most, tiny, tiny, limits.dtype)


def iinfo(type: DTypeLike | ArrayBase, /) -> IntegerInfo:
    """Return the limits of an integer type."""
    limits = np.iinfo(_dtype_of(type))
    return IntegerInfo(limits.bits, limits.max, limits.min, limits.dtype)


def isdtype(dtype: DTypeLike, kind: Any) -> builtins.bool:
    """Return whether dtype is `kind`: a dtype, a name such as "integral", or a tuple of those."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if not isinstance(kind, str):
        return builtins.bool(np.dtype(dtype) == np.dtype(kind))
    if kind not in _KINDS:
        raise ValueError(f"kind must be a dtype or one of {list(_KINDS)}, not {kind!r}")
    return np.dtype(dtype).kind in _KINDS[kind]


def _with_number(dtype: np.dtype[Any], number: complex) -> np.dtype[Any]:
    """Promote as NumPy 2 does, whichever NumPy is installed."""
    default = np.dtype(type(number))
    if _RANKS[default.kind] <= _RANKS.get(dtype.kind, 3):
        return dtype
    return np.promote_types(dtype, complex64 if dtype.kind == "f" else default)


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """Return the dtype that an operation on these arrays, dtypes and Python numbers gives."""
    if not arrays_and_dtypes:
        raise ValueError("result_type needs at least one array or dtype")
    weak = (builtins.bool, int, float, complex)
    numbers = [value for value in arrays_and_dtypes if type(value) in weak]
    strong = [_dtype_of(value) for value in arrays_and_dtypes if type(value) not in weak]
    return functools.reduce(
        _with_number, numbers, np.result_type(bool_, *strong) if len(strong) != 1 else strong[0]
    )
