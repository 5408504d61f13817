"""Windows that taper a signal."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from cupola._arrays.creation import arange, asarray, ones
from cupola._core import arrays as _core

if TYPE_CHECKING:
    from collections.abc import Callable

    from cupola._arrays.array import Array

__all__ = ["bartlett", "blackman", "hamming", "hanning", "kaiser"]


def _window(M: int, shape: Callable[[Array], Array]) -> Array:
    """Sample a function of -1 to 1 at M points."""
    count = float(M)  # an unsigned integer of NumPy's would wrap around
    if count <= 1:
        return ones(1 if count == 1 else 0)
    return shape(arange(1 - count, count, 2) / (count - 1))


def bartlett(M: int) -> Array:
    """Return a triangle of M points, with zeros at its ends."""
    return _window(M, lambda x: 1 - abs(x))


def hanning(M: int) -> Array:
    """Return a raised cosine of M points, with zeros at its ends."""
    return _window(M, lambda x: 0.5 + 0.5 * _core.cos(math.pi * x))


def hamming(M: int) -> Array:
    """Return a raised cosine of M points, with 0.08 at its ends."""
    return _window(M, lambda x: 0.54 + 0.46 * _core.cos(math.pi * x))


def blackman(M: int) -> Array:
    """Return Blackman's sum of two cosines at M points."""
    return _window(
        M, lambda x: 0.42 + 0.5 * _core.cos(math.pi * x) + 0.08 * _core.cos(2 * math.pi * x)
    )


def kaiser(M: int, beta: float) -> Array:
    """Return Kaiser's window of M points, which a larger beta narrows. The host computes it."""
    return asarray(np.kaiser(M, beta))
