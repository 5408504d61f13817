"""Convolution and correlation of vectors, as direct sums over a sliding view.

Where the kernel lies wholly on the signal, the result is one reduction that reads both in place.
Only the ends, where it hangs over, need a mask.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cupola._arrays.arguments import together
from cupola._arrays.creation import arange, empty
from cupola._arrays.dtypes import is_narrow_float, result_type
from cupola._arrays.searching import take
from cupola._core import arrays as _core
from cupola.lib.stride_tricks import as_strided

if TYPE_CHECKING:
    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array

__all__ = ["convolve", "correlate"]

# The most products in one piece of an end. They are stored only where they cannot be fused.
_PIECE = 1 << 26
# From this many products on, a piece stores its stretch of the signal and its mask first.
_LARGE_PIECE = 1 << 20


def _windows(x: Array, width: int) -> Array:
    return as_strided(x, (x.size - width + 1, width), x.strides * 2, writeable=False)


def _piece(signal: Array, kernel: Array, start: int, out: Array) -> None:
    """Fill `out` with the sums for the kernel at `start` and on, which may lie off the signal."""
    first, last = max(1 - start - out.size, 0), min(signal.size - start, kernel.size)
    places = arange(start + first, start + last + out.size - 1, device=signal._device_number)
    work = np.float32 if is_narrow_float(out.dtype) else out.dtype
    values = _windows(take(signal, places, mode="clip").astype(work, copy=False), last - first)
    inside = _windows((places >= 0) & (places < signal.size), last - first)
    # Padding with zeros would turn an infinity in the kernel into NaN.
    out[...] = _core.where(inside, values * kernel[first:last], False).sum(1, dtype=work)
    if values.size >= _LARGE_PIECE:
        # While they have names, the two are computed once, and not again for every product.
        _core.flush()


def _slide(signal: Array, kernel: Array, before: int, after: int) -> Array:
    """Sum products with a kernel that is not the longer, and hangs over by so much at most."""
    sums = _core.einsum("ij,j->i", _windows(signal, kernel.size), kernel)
    if before == after == 0:
        return sums
    inner = sums.size
    result = empty(before + inner + after, signal.dtype, device=signal._device_number)
    result[before : before + inner] = sums
    del sums  # so that they are computed straight into the result
    rows = max(_PIECE // kernel.size, 1)
    for begin, end in ((0, before), (before + inner, result.size)):
        for i in range(begin, end, rows):
            _piece(signal, kernel, i - before, result[i : min(i + rows, end)])
    return result


def _vectors(a: Operand, v: Operand, least_ndim: int) -> list[Array]:
    pair = together(a, v)
    if any(x.size == 0 or not least_ndim <= x.ndim <= 1 for x in pair):
        raise ValueError(
            f"two vectors that are not empty are needed, not {[x.shape for x in pair]}"
        )
    return [x.reshape(-1).astype(result_type(*pair), copy=False) for x in pair]


def _overhang(mode: str, length: int) -> tuple[int, int]:
    """Return how far a kernel of this length may hang over the start, and over the end."""
    if mode not in ("valid", "same", "full"):
        raise ValueError(f"mode must be 'valid', 'same' or 'full', not {mode!r}")
    if mode == "same":
        return length // 2, (length - 1) // 2
    return (length - 1, length - 1) if mode == "full" else (0, 0)


def correlate(a: Operand, v: Operand, mode: str = "valid") -> Array:
    """Return the sums of a[n + k] * conj(v[n]) for each shift k.

    `mode` keeps the shifts where the vectors overlap wholly ("valid"), at all ("full"), or as many
    as the longer has elements ("same").
    """
    a, v = _vectors(a, v, 1)
    if a.size >= v.size:
        return _slide(a, v.conj(), *_overhang(mode, v.size))
    return _slide(v[::-1].conj(), a[::-1], *_overhang(mode, a.size)[::-1])


def convolve(a: Operand, v: Operand, mode: str = "full") -> Array:
    """Return the sums of a[n] * v[k - n] for each k. `mode` is as for `correlate`.

    The work is the product of the lengths. If both are long, `fft` is faster.
    """
    signal, kernel = sorted(_vectors(a, v, 0), key=len, reverse=True)
    return _slide(signal, kernel[::-1], *_overhang(mode, kernel.size))
