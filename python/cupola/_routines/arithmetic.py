"""Elementwise functions that are composed of others, and fuse as those do."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays import casting, elementwise
from cupola._arrays.arguments import together
from cupola._arrays.dtypes import finfo
from cupola._arrays.indexing import as_values
from cupola._core import arrays as _core
from cupola._core.arrays import as_operand

if TYPE_CHECKING:
    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array

__all__ = [
    "angle", "around", "array_equiv", "divmod", "fix", "float_power", "heaviside", "iscomplex",
    "isneginf", "isposinf", "isreal", "nan_to_num", "real_if_close",
]  # fmt: skip

around = elementwise.round


def divmod(
    x1: Operand, x2: Operand, /, *outputs: Array | None, **options: Any
) -> tuple[Array, Array]:
    """Return x1 // x2 and x1 % x2. `out` is a pair of arrays."""
    if outputs or options.keys() - {"stream"}:
        return casting.call_for_two(divmod, np.divmod, [x1, x2], outputs, options)
    return _core.floor_divide(x1, x2, **options), _core.remainder(x1, x2, **options)


def float_power(x1: Operand, x2: Operand, /, out: Array | None = None, **options: Any) -> Array:
    """Return x1 ** x2, computed in float64 or complex128."""
    return casting.call(_core.pow, np.float_power, [x1, x2], out, **options)


def _step(x1: Array, x2: Array, **options: Any) -> Array:
    side = _core.maximum(_core.sign(x1, **options), 0, **options)
    return _core.where(_core.equal(x1, 0, **options), x2, side, **options)


def heaviside(x1: Operand, x2: Operand, /, out: Array | None = None, **options: Any) -> Array:
    """Return 0 where x1 is negative, x2 where it is zero, and 1 where it is positive."""
    return casting.call(_step, np.heaviside, [x1, x2], out, **options)


def fix(x: Operand, out: Array | None = None) -> Array:
    """Return x rounded towards zero."""
    return _core.trunc(x, out)


def _is_infinity(x: Operand, infinity: float, out: Array | None) -> Array:
    x = as_operand(x)
    if x.dtype.kind == "c":
        raise TypeError("a complex infinity has no sign; test x.real or x.imag, or use isinf")
    return _core.equal(x, infinity, out)


def isposinf(x: Operand, out: Array | None = None) -> Array:
    """Return whether each element is positive infinity."""
    return _is_infinity(x, math.inf, out)


def isneginf(x: Operand, out: Array | None = None) -> Array:
    """Return whether each element is negative infinity."""
    return _is_infinity(x, -math.inf, out)


def isreal(x: Operand) -> Array:
    """Return whether each element's imaginary part is zero."""
    return as_operand(x).imag == 0


def iscomplex(x: Operand) -> Array:
    """Return whether each element's imaginary part is not zero."""
    return as_operand(x).imag != 0


def real_if_close(a: Operand, tol: float = 100) -> Array:
    """Wait, and return the real parts if all imaginary parts are below `tol`, or else the array.

    A `tol` above 1 counts in epsilons of the dtype.
    """
    a = as_operand(a)
    if a.dtype.kind != "c":
        return a
    bound = float(np.finfo(a.dtype).eps) * tol if tol > 1 else tol
    return a.real if (abs(a.imag) < bound).all() else a


def angle(z: Operand, deg: bool = False) -> Array:
    """Return the angle of each number from the positive real axis, in radians unless `deg`."""
    z = as_operand(z)
    radians = _core.atan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return radians * (180 / math.pi) if deg else radians


def _finite(x: Array, nan: Operand, posinf: Operand | None, neginf: Operand | None) -> Array:
    most = finfo(x.dtype).max
    result = x
    for is_bad, value in (
        (_core.isnan(x), nan),
        (x == math.inf, most if posinf is None else posinf),
        (x == -math.inf, -most if neginf is None else neginf),
    ):
        result = _core.where(
            is_bad, as_values(value, x.dtype, x).astype(x.dtype, copy=False), result
        )
    return result


def nan_to_num(
    x: Operand,
    copy: bool = True,
    nan: Operand = 0.0,
    posinf: Operand | None = None,
    neginf: Operand | None = None,
) -> Array:
    """Replace NaNs and infinities, the latter by default with the largest finite numbers.

    Without `copy`, x itself is changed.
    """
    x = as_operand(x)
    if x.dtype.kind in "biu":
        return x.copy() if copy else x
    if x.dtype.kind != "c":
        finite = _finite(x, nan, posinf, neginf)
        return finite if copy else x.fill(finite)
    result = _core.empty_like(x) if copy else x
    result.real, result.imag = (_finite(part, nan, posinf, neginf) for part in (x.real, x.imag))
    return result


def array_equiv(a1: Operand, a2: Operand) -> bool:
    """Wait, and return whether the arrays broadcast together and are then equal."""
    a1, a2 = together(a1, a2)
    try:
        np.broadcast_shapes(a1.shape, a2.shape)
    except ValueError:
        return False
    return bool((a1 == a2).all())
