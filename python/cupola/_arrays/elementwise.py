"""The elementwise functions that are written in Python. operations.py offers all the others."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core import arrays as _core
from cupola._core.arrays import (
    abs,
    as_operand,
    clip,
    divide,
    equal,
    isfinite,
    isnan,
    less_equal,
    maximum,
    minimum,
    multiply,
    subtract,
    where,
)

from . import casting
from .dtypes import is_ml_float, result_type

if TYPE_CHECKING:
    from .annotations import Operand
    from .array import Array

__all__ = [
    "allclose", "array_equal", "clip", "frexp", "imag", "isclose", "modf", "real", "rint", "round",
    "where",
]  # fmt: skip


def real(x: Operand, /) -> Array:
    """Return a view of the real parts of x."""
    return as_operand(x).real


def imag(x: Operand, /) -> Array:
    """Return a view of the imaginary parts of x, or zeros if x is real."""
    return as_operand(x).imag


def rint(x: Operand, /, out: Array | None = None, **options: Any) -> Array:
    """Return the whole numbers nearest to x as floats, with ties going to the even one."""
    if options.keys() & casting.KEYWORDS:
        return casting.call(rint, np.rint, [x], out, **options)
    x = as_operand(x)
    dtype = x.dtype if is_ml_float(x.dtype) else result_type(x, np.float16)
    floats = x.astype(dtype, options.get("stream"), copy=False)
    return _core.apply("round", floats, out=out, **options)


def _power_of_ten(exponent: int) -> float:
    """NumPy multiplies tens, which from 10**23 on rounds otherwise than a power does."""
    return math.prod([10.0] * min(exponent, 400))


def round(x: Operand, /, decimals: int = 0, out: Array | None = None) -> Array:
    """Return x rounded to so many decimal places, with ties going to the even digit."""
    x, decimals = as_operand(x), operator.index(decimals)
    kind = x.dtype.kind
    if decimals >= 0 and kind in "iu":
        return _core.apply("copy", x, out=out)
    if decimals == 0:
        return rint(x, out)
    if kind == "c":
        parts = _core.empty_like(x)
        parts.real, parts.imag = round(x.real, decimals), round(x.imag, decimals)
        return parts if out is None else _core.apply("copy", parts, out=out)
    if kind == "b" and out is None:
        raise TypeError("bools have no decimal places to round to; convert them first")
    scale = _power_of_ten(max(decimals, -decimals))
    there, back = (multiply, divide) if decimals > 0 else (divide, multiply)
    # As in NumPy, each step is rounded to the dtype of the output.
    rounded = back(rint(there(x, scale, out), out), scale, out)
    return rounded if out is not None else rounded.astype(x.dtype, copy=False)


def clip_as_ufunc(
    x: Array, min: Any, max: Any, /, out: Array | None = None, **options: Any
) -> Array:
    """Do a call of `clip` that has dtype, casting or order."""
    if min is None:
        return minimum(x, x if max is None else max, out, **options)
    if max is None:
        return maximum(x, min, out, **options)
    # NumPy's own ufunc for this is private. That of a bound has the same rules.
    rules = {key: options[key] for key in options.keys() & {"dtype", "casting", "stream"}}
    rules.setdefault("dtype", result_type(x, *map(casting.typed_or_weak, (min, max))))
    return minimum(maximum(x, min, **rules), max, out, **{**options, **rules})


def frexp(x: Operand, /, **options: Any) -> tuple[Array, Array]:
    """Return the significands in [0.5, 1), and the exponents of 2, that make up x."""
    if options.keys() & {"out", "allocator", *casting.KEYWORDS}:
        return casting.call(frexp, np.frexp, [x], **options)
    significand = _core.apply("frexp_significand", x, **options)
    return significand, _core.apply("frexp_exponent", x, **options)


def modf(x: Operand, /, **options: Any) -> tuple[Array, Array]:
    """Return the fractional and the whole parts of x, both with its sign."""
    if options.keys() & {"out", "allocator", *casting.KEYWORDS}:
        return casting.call(modf, np.modf, [x], **options)
    fraction = _core.apply("modf_fraction", x, **options)
    return fraction, _core.apply("trunc", x, dtype=fraction.dtype, **options)


def isclose(
    a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    """Return whether abs(a - b) <= atol + rtol * abs(b), element by element."""
    wanted: Any = float(b) if isinstance(b, int) else b
    if not isinstance(wanted, float | complex):
        wanted = as_operand(b)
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
    a, b = as_operand(a), as_operand(b)
    if a.shape != b.shape:
        return False
    return bool(((a == b) | (isnan(a) & isnan(b)) if equal_nan else a == b).all())
