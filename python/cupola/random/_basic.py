"""The uniform and normal distributions."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import first_device
from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase
from cupola.errors import CupolaWarning

from ._draw import RangeError, Source, as_parameter, result_dtype, result_shape

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from cupola._arrays.annotations import Operand, Shape
    from cupola._arrays.array import Array

_NUMBERS = (int, float, np.integer, np.floating)


def _on_host(value: Any) -> Any:
    """Return a parameter as floats if it is on the host, and otherwise None."""
    parameter = value if isinstance(value, ArrayBase) else as_parameter(value)
    return None if isinstance(parameter, ArrayBase) else parameter


def _refuse_or_warn(error: Exception, *parameters: Any) -> None:
    """Raise for numbers. Programs may rely on arrays being taken as they are, so warn for those."""
    if all(isinstance(value, _NUMBERS) for value in parameters):
        raise error
    warnings.warn(f"{error}; NumPy would refuse this", CupolaWarning, stacklevel=3)


def _as_floats(value: Any, device: Any, out: Any, stream: Any) -> Array:
    """Return a parameter on the device, where writing to `out` cannot change it."""
    array = _core.asarray(value, device=device, stream=stream)
    if array.dtype.kind == "c":
        raise TypeError(f"a distribution's parameters are real numbers, not {array.dtype}")
    if array.dtype.kind in "biu":
        return _core.multiply(array, 1.0, dtype=np.float64, stream=stream)
    return array if out is None else _core.positive(array, stream=stream)


class Basic(Source):
    """Uniform and normal values, which one kernel makes in any float dtype."""

    _allows_reversed_bounds = False

    def random(
        self,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        **options: Any,
    ) -> Array:
        """Return floats that are uniform in [0, 1): float64, or `dtype`."""
        return self._fill(False, 0.0, 1.0, size, dtype, out=out, **options)

    def standard_normal(
        self,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        **options: Any,
    ) -> Array:
        """Return normally distributed floats of mean 0 and standard deviation 1."""
        return self._fill(True, 0.0, 1.0, size, dtype, out=out, **options)

    def uniform(
        self,
        low: Operand = 0.0,
        high: Operand = 1.0,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
        **options: Any,
    ) -> Array:
        """Return floats that are uniform between `low` and `high`."""
        if (
            isinstance(low, _NUMBERS)
            and isinstance(high, _NUMBERS)
            and 0 <= float(high) - float(low) < math.inf
        ):
            return self._fill(False, low, high, size, dtype, **options)
        first, last = _on_host(low), _on_host(high)
        if first is not None and last is not None:
            with np.errstate(all="ignore"):
                width = last - first
            if not np.isfinite(width).all():
                _refuse_or_warn(RangeError("the range from low to high must be finite"), low, high)
            if np.any(width < 0) and not self._allows_reversed_bounds:
                _refuse_or_warn(ValueError("the range from low to high must ascend"), low, high)
        return self._fill_and_scale(False, low, high, size, dtype, options)

    def normal(
        self,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
        **options: Any,
    ) -> Array:
        """Return normal floats of mean `loc` and standard deviation `scale`."""
        if isinstance(loc, _NUMBERS) and isinstance(scale, _NUMBERS):
            return self._fill(True, loc, scale, size, dtype, **options)
        if (spread := _on_host(scale)) is not None and np.any(spread < 0):
            _refuse_or_warn(ValueError("scale must not be negative"), loc, scale)
        return self._fill_and_scale(True, loc, scale, size, dtype, options)

    def _fill(
        self,
        normal: bool,
        first: Any,
        second: Any,
        size: Shape | None,
        dtype: DTypeLike | None,
        **options: Any,
    ) -> Array:
        out = options.get("out")
        shape = getattr(out, "shape", ()) if size is None else size
        return _core.random_reals(
            self._state, shape, normal, first, second, dtype=result_dtype(dtype, out), **options
        )

    def _fill_and_scale(
        self,
        normal: bool,
        first: Any,
        second: Any,
        size: Shape | None,
        dtype: DTypeLike | None,
        options: dict[str, Any],
    ) -> Array:
        out, stream = options.get("out"), options.get("stream")
        device = options.setdefault("device", first_device(out, first, second))
        offset, scale = (_as_floats(x, device, out, stream) for x in (first, second))
        shape = result_shape(size, out, offset.shape, scale.shape)
        values = self._fill(normal, 0.0, 1.0, shape, dtype, **options)
        if not normal:
            scale = _core.subtract(scale, offset, stream=stream)
        _core.multiply(values, scale, values, stream=stream)
        return _core.add(values, offset, values, stream=stream)
