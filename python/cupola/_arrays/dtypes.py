"""Element types, which are those of NumPy and ml_dtypes, and questions about them."""

from __future__ import annotations

import builtins
import functools
import sys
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
# The floats that the package ml_dtypes gives NumPy, and their types in CUDA C++.
CUDA_NAMES = {
    "bfloat16": "__nv_bfloat16",
    "float8_e4m3fn": "__nv_fp8_e4m3",
    "float8_e5m2": "__nv_fp8_e5m2",
}


class FloatInfo(NamedTuple):
    """The limits of a floating-point type."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    tiny: float
    dtype: np.dtype[Any]

    def __getattr__(self, name: str) -> Any:
        """The rarer limits, such as `resolution` and `nmant`, are NumPy's."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(_float_limits(self.dtype), name)


class IntegerInfo(NamedTuple):
    """The limits of an integer type."""

    bits: int
    max: int
    min: int
    dtype: np.dtype[Any]

    @property
    def kind(self) -> str:
        """The letter "i" for a signed type, and "u" for an unsigned one."""
        return self.dtype.kind


def to_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """As numpy.dtype, but a name such as "bfloat16" first imports ml_dtypes, which defines it."""
    if isinstance(dtype, str) and dtype in CUDA_NAMES:
        try:
            import ml_dtypes
        except ImportError as error:
            raise ImportError(
                f"{dtype} needs the package ml_dtypes; install it with: pip install ml_dtypes"
            ) from error
        return np.dtype(getattr(ml_dtypes, dtype))
    return np.dtype(dtype)


def is_ml_float(dtype: np.dtype[Any]) -> builtins.bool:
    """Return whether dtype is bfloat16 or one of the two float8 types."""
    return dtype.type.__name__ in CUDA_NAMES


def kind_of(dtype: np.dtype[Any]) -> str:
    """Return `dtype.kind`, but "f" for bfloat16 and float8, which NumPy files with structs."""
    return "f" if dtype.kind == "V" and is_ml_float(dtype) else dtype.kind


def is_narrow_float(dtype: np.dtype[Any]) -> builtins.bool:
    """Return whether dtype is a float that computes and sums as float32."""
    return dtype.itemsize < 4 and kind_of(dtype) == "f"


def native(dtype: DTypeLike) -> np.dtype[Any]:
    """Return `dtype` in the machine's byte order, which is the device's."""
    given = to_dtype(dtype)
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
    return np.can_cast(_dtype_of(from_), to_dtype(to), casting)


def _float_limits(dtype: np.dtype[Any]) -> Any:
    return sys.modules["ml_dtypes"].finfo(dtype) if is_ml_float(dtype) else np.finfo(dtype)


def finfo(type: DTypeLike | ArrayBase, /) -> FloatInfo:
    """Return the limits of a floating-point type, or of the parts of a complex one."""
    limits = _float_limits(_dtype_of(type))
    eps, most, tiny = float(limits.eps), float(limits.max), float(limits.smallest_normal)
    return FloatInfo(limits.bits, eps, most, -most, tiny, tiny, limits.dtype)


def iinfo(type: DTypeLike | ArrayBase, /) -> IntegerInfo:
    """Return the limits of an integer type."""
    limits = np.iinfo(_dtype_of(type))
    return IntegerInfo(limits.bits, limits.max, limits.min, limits.dtype)


def worst_value(dtype: np.dtype[Any], highest: builtins.bool) -> Any:
    """Return a value that beats no number in a search for the highest, or for the lowest."""
    if dtype.kind in "iu":
        return np.iinfo(dtype).min if highest else np.iinfo(dtype).max
    if dtype.kind == "b":
        return not highest
    most = finfo(dtype).max if dtype.type.__name__ == "float8_e4m3fn" else np.inf  # it has none
    infinity = -most if highest else most
    return complex(infinity, infinity) if dtype.kind == "c" else infinity


def isdtype(dtype: DTypeLike, kind: Any) -> builtins.bool:
    """Return whether dtype is `kind`: a dtype, a name such as "integral", or a tuple of those."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if not isinstance(kind, str):
        return builtins.bool(to_dtype(dtype) == np.dtype(kind))
    if kind not in _KINDS:
        raise ValueError(f"kind must be a dtype or one of {list(_KINDS)}, not {kind!r}")
    return kind_of(to_dtype(dtype)) in _KINDS[kind]


def _with_number(dtype: np.dtype[Any], number: complex) -> np.dtype[Any]:
    """Promote as NumPy 2 does, whichever NumPy is installed."""
    default = np.dtype(type(number))
    if _RANKS[default.kind] <= _RANKS.get(kind_of(dtype), 3):
        return dtype
    return np.promote_types(dtype, complex64 if kind_of(dtype) == "f" else default)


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
