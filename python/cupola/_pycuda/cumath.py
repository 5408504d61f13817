"""Elementwise counterparts of the functions in Python's math module."""

from __future__ import annotations

from typing import Any

import numpy as np

from cupola._arrays.public import claim_functions as _claim_functions
from cupola._core import arrays as _core
from cupola._core.gpuarray import (
    acos,
    asin,
    atan,
    ceil,
    cos,
    cosh,
    exp,
    fabs,
    floor,
    fmod,
    log,
    log10,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
)

from .gpuarray import GPUArray

__all__ = [
    "acos", "asin", "atan", "ceil", "cos", "cosh", "exp", "fabs", "floor", "fmod", "frexp", "ldexp",
    "log", "log10", "modf", "sin", "sinh", "sqrt", "tan", "tanh",
]  # fmt: skip


def frexp(arg: GPUArray, stream: Any = None, allocator: Any = None) -> tuple[GPUArray, GPUArray]:
    """Return the significands, and the exponents of 2 in the same dtype, that make up arg."""
    options = {"stream": stream, "allocator": allocator, "like": arg}
    significand = _core.apply("frexp_significand", arg, **options)
    return significand, _core.apply("frexp_exponent", arg, dtype=significand.dtype, **options)


def ldexp(
    significand: GPUArray, exponent: GPUArray, stream: Any = None, allocator: Any = None
) -> GPUArray:
    """Return significand * 2**exponent. An exponent that is a float is cut to a whole number."""
    whole = _core.apply("copy", exponent, dtype=np.int64, stream=stream)
    return _core.apply(
        "ldexp", significand, whole, stream=stream, allocator=allocator, like=significand
    )


def modf(arg: GPUArray, stream: Any = None, allocator: Any = None) -> tuple[GPUArray, GPUArray]:
    """Return the fractional and the whole parts of arg, both with its sign."""
    options = {"stream": stream, "allocator": allocator, "like": arg}
    fraction = _core.apply("modf_fraction", arg, **options)
    return fraction, _core.apply("trunc", arg, dtype=fraction.dtype, **options)


_claim_functions(__name__, globals())
