"""NumPy's FFT and LAPACK, which stand in for NVIDIA's libraries on the CPU device.

The C library has checked the arguments by the time that these are called.
"""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import first_device
from cupola._arrays.creation import asarray
from cupola._arrays.dtypes import is_ml_float

if TYPE_CHECKING:
    from collections.abc import Callable

    from cupola._arrays.array import Array


def transform(name: str) -> Callable[..., Array]:
    """Return NumPy's transform `name`, for arrays on the device."""

    def run(a: Any, *args: Any, out: Array | None = None, stream: Any = None, **kw: Any) -> Array:
        a, out = asarray(a, stream=stream), args[3] if len(args) > 3 else out
        given = a.get(stream=stream)
        wide = given.astype(np.promote_types(given.dtype, np.float64))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            values = getattr(np.fft, name)(wide, *args[:3], **kw)
        given = given.astype(np.float32) if is_ml_float(given.dtype) else given
        like: Any = given.dtype if given.dtype.kind in "fc" else np.dtype(float)
        dtype = np.result_type(like, "c8") if values.dtype.kind == "c" else np.finfo(like).dtype
        result = asarray(values, dtype, device=a.device, stream=stream)
        return result if out is None else out.fill(result, stream)

    return run


def _name_the_place(function: Callable[..., Any], stack: Any, error: Exception) -> Exception:
    for index in np.ndindex(stack.shape[:-2]) if stack.ndim > 2 else ():
        try:
            function(stack[index])
        except np.linalg.LinAlgError:
            return np.linalg.LinAlgError(f"{error} at index {index}")
    return error


def factor(function: Callable[..., Any], *operands: Any) -> Any:
    """Return what a function of NumPy arrays gives, on the device of the operands."""
    device = first_device(*operands)
    arrays = [asarray(x, device=device).get() for x in operands]
    try:
        with np.errstate(all="ignore"):
            results = function(*arrays)
    except np.linalg.LinAlgError as error:
        alone = np.linalg.inv if len(arrays) > 1 else function
        raise _name_the_place(alone, arrays[0], error) from None
    if not isinstance(results, tuple):
        return asarray(results, device=device, order="C")
    return tuple(x if x is None else asarray(x, device=device, order="C") for x in results)
