"""Elementwise functions. All but those defined here are the extension's own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core import arrays as _core
from cupola._core.arrays import (
    abs,
    acos,
    acosh,
    add,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    bitwise_and,
    bitwise_invert,
    bitwise_left_shift,
    bitwise_or,
    bitwise_right_shift,
    bitwise_xor,
    cbrt,
    ceil,
    conj,
    copysign,
    cos,
    cosh,
    divide,
    equal,
    erf,
    erfc,
    exp,
    exp2,
    expm1,
    fabs,
    floor,
    floor_divide,
    fmax,
    fmin,
    fmod,
    greater,
    greater_equal,
    hypot,
    isfinite,
    isinf,
    isnan,
    ldexp,
    less,
    less_equal,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    maximum,
    minimum,
    multiply,
    negative,
    nextafter,
    not_equal,
    positive,
    pow,
    reciprocal,
    remainder,
    sign,
    signbit,
    sin,
    sinh,
    sqrt,
    square,
    subtract,
    tan,
    tanh,
    trunc,
    where,
)

from .dtypes import result_type

if TYPE_CHECKING:
    from .annotations import Operand
    from .array import Array

__all__ = [
    "abs",
    "absolute",
    "acos",
    "acosh",
    "add",
    "allclose",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "array_equal",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "cbrt",
    "ceil",
    "clip",
    "conj",
    "conjugate",
    "copysign",
    "cos",
    "cosh",
    "divide",
    "equal",
    "erf",
    "erfc",
    "exp",
    "exp2",
    "expm1",
    "fabs",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "frexp",
    "greater",
    "greater_equal",
    "hypot",
    "imag",
    "invert",
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
    "ldexp",
    "left_shift",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "mod",
    "modf",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "power",
    "real",
    "reciprocal",
    "remainder",
    "right_shift",
    "rint",
    "round",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "true_divide",
    "trunc",
    "where",
]  # fmt: skip

# NumPy's names.
absolute = abs
arccos = acos
arccosh = acosh
arcsin = asin
arcsinh = asinh
arctan = atan
arctan2 = atan2
arctanh = atanh
conjugate = conj
invert = bitwise_invert
left_shift = bitwise_left_shift
mod = remainder
power = pow
right_shift = bitwise_right_shift
true_divide = divide


def real(x: Operand, /) -> Array:
    """Return a view of the real parts of x."""
    return _core.asarray(x).real


def imag(x: Operand, /) -> Array:
    """Return a view of the imaginary parts of x, or zeros if x is real."""
    return _core.asarray(x).imag


def rint(x: Operand, /, out: Array | None = None) -> Array:
    """Return the whole numbers nearest to x as floats, with ties going to the even one."""
    x = _core.asarray(x)
    floats = x.astype(result_type(x, np.float16), copy=False)
    return _core.apply("round", floats, out=out)


def round(x: Operand, /, decimals: int = 0, out: Array | None = None) -> Array:
    """Return x rounded to so many decimal places, with ties going to the even digit."""
    x = _core.asarray(x)
    if decimals == 0 or (decimals > 0 and x.dtype.kind in "biu"):
        return _core.apply("round", x, out=out)
    scale = 10.0 ** max(decimals, -decimals)
    rounded = round(x * scale) / scale if decimals > 0 else round(x / scale) * scale
    return _core.apply("copy", rounded.astype(x.dtype, copy=False), out=out)


def clip(
    x: Operand,
    /,
    min: Operand | None = None,
    max: Operand | None = None,
    out: Array | None = None,
) -> Array:
    """Return x limited to the range from min to max. Either may be None."""
    x = _core.asarray(x)
    if x.dtype.kind in "iu":
        # A Python int beyond the dtype's range limits nothing, and would not convert.
        limits = np.iinfo(x.dtype)
        min = None if type(min) is int and min <= limits.min else min
        max = None if type(max) is int and max >= limits.max else max
    if min is None:
        return _core.apply("copy", x, out=out) if max is None else minimum(x, max, out)
    return maximum(x, min, out) if max is None else _core.apply("clip", x, min, max, out=out)


def frexp(x: Operand, /) -> tuple[Array, Array]:
    """Return the significands in [0.5, 1), and the exponents of 2, that make up x."""
    return _core.apply("frexp_significand", x), _core.apply("frexp_exponent", x)


def modf(x: Operand, /) -> tuple[Array, Array]:
    """Return the fractional and the whole parts of x, both with its sign."""
    fraction = _core.apply("modf_fraction", x)
    return fraction, _core.apply("trunc", x, dtype=fraction.dtype)


def isclose(
    a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    """Return whether abs(a - b) <= atol + rtol * abs(b), element by element."""
    wanted: Any = b
    if not isinstance(b, float | complex):
        wanted = _core.asarray(b)
        wanted = wanted.astype(result_type(wanted, 1.0), copy=False)
    near = less_equal(abs(subtract(a, wanted)), atol + rtol * abs(wanted)) & isfinite(wanted)
    close = near | equal(a, wanted)
    return close | (isnan(a) & isnan(wanted)) if equal_nan else close


def allclose(
    a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Wait, and return whether `isclose` holds for every element."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a: Operand, b: Operand, equal_nan: bool = False) -> bool:
    """Wait, and return whether a and b have the same shape and elements."""
    a, b = _core.asarray(a), _core.asarray(b)
    if a.shape != b.shape:
        return False
    return bool(((a == b) | (isnan(a) & isnan(b)) if equal_nan else a == b).all())
