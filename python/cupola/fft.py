"""numpy.fft on the device. Scaling, padding and shifts fuse with the work around a transform."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.creation import arange
from cupola._arrays.dtypes import kind_of, to_dtype
from cupola._arrays.manipulation import roll
from cupola._arrays.public import claim_functions
from cupola._core.arrays import (
    as_operand,
    clear_plans,
    fft,
    fft2,
    fftn,
    hfft,
    ifft,
    ifft2,
    ifftn,
    ihfft,
    irfft,
    irfft2,
    irfftn,
    plan_count,
    rfft,
    rfft2,
    rfftn,
    where,
)
from cupola._lazy import explain_missing_names

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from cupola._arrays.annotations import Axes, Operand
    from cupola._arrays.array import Array
    from cupola.device import Device

__all__ = [
    "clear_plans", "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn",
    "ifftshift", "ihfft", "irfft", "irfft2", "irfftn", "plan_count", "rfft", "rfft2", "rfftfreq",
    "rfftn",
]  # fmt: skip


def _shift(x: Operand, axes: Axes | None, direction: int) -> Array:
    x = as_operand(x)
    chosen = tuple(range(x.ndim) if axes is None else map(operator.index, np.ravel(axes)))
    if not chosen:
        return x.copy()
    if not all(-x.ndim <= axis < x.ndim for axis in chosen):
        raise np.exceptions.AxisError(f"an array of shape {x.shape} lacks one of the axes {chosen}")
    return roll(x, tuple(direction * (x.shape[axis] // 2) for axis in chosen), chosen)


def fftshift(x: Operand, axes: Axes | None = None) -> Array:
    """Move the frequency 0 to the middle of these axes, or of all."""
    return _shift(x, axes, 1)


def ifftshift(x: Operand, axes: Axes | None = None) -> Array:
    """Undo `fftshift`."""
    return _shift(x, axes, -1)


def _frequencies(cycles: Array, n: int, d: Any, dtype: DTypeLike | None) -> Array:
    if dtype is not None and kind_of(to_dtype(dtype)) != "f":
        raise ValueError(f"frequencies need a real floating dtype, not {np.dtype(dtype)}")
    frequencies = cycles * (1.0 / (n * d))
    return frequencies if dtype is None else frequencies.astype(dtype, copy=False)


def _points(n: int) -> int:
    if not isinstance(n, int | np.integer) or n < 0:
        raise ValueError(f"n should be an integer that is not negative, not {n!r}")
    return int(n)


def fftfreq(
    n: int, d: Operand = 1.0, device: Device | None = None, *, dtype: DTypeLike | None = None
) -> Array:
    """Return the frequencies in the `fft` of n samples that are d apart."""
    cycles = arange(_points(n), device=device)
    return _frequencies(where(cycles < (n + 1) // 2, cycles, cycles - int(n)), n, d, dtype)


def rfftfreq(
    n: int, d: Operand = 1.0, device: Device | None = None, *, dtype: DTypeLike | None = None
) -> Array:
    """Return the frequencies in the `rfft` of n samples that are d apart."""
    return _frequencies(arange(_points(n) // 2 + 1, device=device), n, d, dtype)


claim_functions(__name__, {name: globals()[name] for name in __all__})
explain_missing_names(
    globals(),
    {
        "config get_fft_plan": "plans are cached for you; see plan_count() and clear_plans()",
        "dct dctn dst dstn hfft2 hfftn idct idctn idst idstn ihfft2 ihfftn next_fast_len": (
            "scipy.fft has it for host data, which .get() gives"
        ),
    },
)
