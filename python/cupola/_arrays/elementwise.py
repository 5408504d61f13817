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
from .arguments import beside, together, typed_or_weak
from .dtypes import is_ml_float, result_type

if TYPE_CHECKING:
    from .annotations import Operand
    from .array import Array

__all__ = [
    "allclose", "array_equal", "clip", "frexp", "imag", "isclose", "modf", "real", "rint", "round",
    "where",
]  # fmt: skip


def real(val: Operand) -> Array:
    """Return a view of the real parts of val."""
    return as_operand(val).real


def imag(val: Operand) -> Array:
    """Return a view of the imaginary parts of val, or zeros if val is real."""
    return as_operand(val).imag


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


def round(a: Operand, decimals: int = 0, out: Array | None = None) -> Array:
    """Return a rounded to so many decimal places, with ties going to the even digit."""
    a, decimals = as_operand(a), operator.index(decimals)
    kind = a.dtype.kind
    if decimals >= 0 and kind in "iu":
        return _core.apply("copy", a, out=out)
    # NumPy would refuse to write the floats on the way to such an output.
    if kind in "biu" and out is not None and out.dtype.kind in "biu":
        return _core.apply("copy", round(a, decimals).astype(a.dtype, copy=False), out=out)
    if decimals == 0:
        return rint(a, out)
    if kind == "c":
        parts = _core.empty_like(a)
        parts.real, parts.imag = round(a.real, decimals), round(a.imag, decimals)
        return parts if out is None else _core.apply("copy", parts, out=out)
    scale = _power_of_ten(max(decimals, -decimals))
    there, back = (multiply, divide) if decimals > 0 else (divide, multiply)
    # As in NumPy, each step is rounded to the dtype of the output.
    rounded = back(rint(there(a, scale, out), out), scale, out)
    return rounded if out is not None else rounded.astype(a.dtype, copy=False)


def clip_as_ufunc(
    x: Array, min: Any, max: Any, /, out: Array | None = None, **options: Any
) -> Array:
    """Do a call of `clip` that has dtype, casting, order or where."""
    if min is None:
        return minimum(x, x if max is None else max, out, **options)
    if max is None:
        return maximum(x, min, out, **options)
    # NumPy's own ufunc for this is private. That of a bound has the same rules.
    rules = {key: options[key] for key in options.keys() & {"dtype", "casting", "stream"}}
    rules.setdefault("dtype", result_type(x, *map(typed_or_weak, (min, max))))
    return minimum(maximum(x, min, **rules), max, out, **{**options, **rules})


def frexp(x: Operand, /, *outs: Array | None, **options: Any) -> tuple[Array, Array]:
    """Return the significands in [0.5, 1), and the exponents of 2, that make up x."""
    if outs or options.keys() & {"out", "allocator", *casting.KEYWORDS}:
        return casting.call_for_two(frexp, np.frexp, [x], outs, options)
    significand = _core.apply("frexp_significand", x, **options)
    return significand, _core.apply("frexp_exponent", x, **options)


def modf(x: Operand, /, *outs: Array | None, **options: Any) -> tuple[Array, Array]:
    """Return the fractional and the whole parts of x, both with its sign."""
    if outs or options.keys() & {"out", "allocator", *casting.KEYWORDS}:
        return casting.call_for_two(modf, np.modf, [x], outs, options)
    fraction = _core.apply("modf_fraction", x, **options)
    return fraction, _core.apply("trunc", x, dtype=fraction.dtype, **options)


def isclose(
    a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    """Return whether abs(a - b) <= atol + rtol * abs(b), element by element."""
    wanted: Any = float(b) if isinstance(b, int) else b
    if not isinstance(wanted, float | complex):
        wanted = beside(b, a)
        wanted = wanted.astype(result_type(wanted, 1.0), copy=False)
    atol, rtol = map(typed_or_weak, (atol, rtol))
    near = less_equal(abs(subtract(a, wanted)), atol + rtol * abs(wanted)) & isfinite(wanted)
    close = near | equal(a, wanted)
    return close | (isnan(a) & isnan(wanted)) if equal_nan else close


def allclose(
    a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Wait, and return whether `isclose` holds for every element."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(
    a1: Operand | None = None,
    a2: Operand | None = None,
    equal_nan: bool = False,
    *,
    a: Any = None,
    b: Any = None,
) -> bool:
    """Wait, and return whether a1 and a2 (or a and b) have the same shape and elements."""
    first, second = a1 if a is None else a, a2 if b is None else b
    if first is None or second is None:
        raise TypeError("array_equal() needs two arrays")
    a, b = together(first, second)
    if a.shape != b.shape:
        return False
    return bool(((a == b) | (isnan(a) & isnan(b)) if equal_nan else a == b).all())
