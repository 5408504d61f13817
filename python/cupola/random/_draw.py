"""What the distributions share: the state, the checks of parameters, and the basic variates."""

from __future__ import annotations

import operator
import os
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from cupola._arrays.arguments import first_device, with_dtype
from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypeAlias

    from numpy.typing import DTypeLike

    from cupola._arrays.annotations import Shape
    from cupola._arrays.array import Array

    Seed: TypeAlias = int | Sequence[int] | np.ndarray | ArrayBase | np.random.SeedSequence | None

WORD = 1 << 64
LARGEST_COUNT = (1 << 63) - 1

_Self = TypeVar("_Self", bound="Source")


class RangeError(ValueError, OverflowError):
    """A range does not fit its dtype. NumPy raises one of these two errors, and C the other."""


def initial_state(seed: Seed) -> np.ndarray:
    """Return the key, sequence and position that a seed stands for."""
    given: Any = seed
    if seed is None:
        given = int.from_bytes(os.urandom(16), "little")
    elif isinstance(seed, ArrayBase):
        given = _core.asarray(seed).tolist()
    if isinstance(given, int | np.integer) and 0 <= int(given) < WORD**2:
        sequence, key = divmod(int(given), WORD)
    else:
        mixer = (
            given if isinstance(given, np.random.SeedSequence) else np.random.SeedSequence(given)
        )
        key, sequence = mixer.generate_state(2, np.uint64)
    return np.array([key, sequence, 0], np.uint64)


class Source:
    """A place in a stream. A draw advances it atomically, so threads need no lock."""

    def __init__(self, seed: Seed = None) -> None:
        self._state = initial_state(seed)

    def __copy__(self: _Self) -> _Self:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self), _state=self._state.copy())
        return twin

    def __repr__(self) -> str:
        seed, sequence, position = self._state.tolist()
        return f"<{type(self).__name__}: seed {seed}, sequence {sequence}, position {position}>"


def as_shape(size: Any) -> tuple[int, ...]:
    """Return the shape that `size` stands for, which is () for None."""
    if size is None:
        return ()
    is_sequence = hasattr(size, "__iter__") and getattr(size, "ndim", 1) > 0
    shape = tuple(map(operator.index, size if is_sequence else (size,)))
    if any(length < 0 for length in shape):
        raise ValueError(f"the size {size} has a negative length")
    return shape


def result_shape(size: Shape | None, out: Any, *shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape of a draw whose parameters have `shapes`."""
    if size is None and out is None:
        return np.broadcast_shapes(*shapes) if any(shapes) else ()
    shape = as_shape(getattr(out, "shape", ()) if size is None else size)
    if any(shapes) and np.broadcast_shapes(shape, *shapes) != shape:
        raise ValueError(f"parameters of shapes {shapes} do not broadcast to the size {shape}")
    return shape


def result_dtype(dtype: DTypeLike | None, out: Any, default: DTypeLike = np.float64) -> Any:
    """Return `dtype`, or else that of `out`, or else the default."""
    return getattr(out, "dtype", default) if dtype is None else dtype


def as_parameter(value: Any, dtype: DTypeLike = np.float64) -> Any:
    """Return a Python float, a NumPy array of float64, or a device array of float64 or `dtype`."""
    if isinstance(value, int | float):
        return float(value)
    array = with_dtype(value)
    if array.dtype.kind in "cSU" or value is None:
        raise TypeError(f"a distribution's parameters are real numbers, not {array.dtype}")
    if isinstance(array, np.ndarray):
        return np.asarray(array, np.float64) if array.ndim else float(array)
    return _core.asarray(array, np.float64 if array.dtype == np.float64 else dtype)


class Draw:
    """One call of a distribution.

    Parameters stay where they were given, so that those on the host can be checked at once.
    """

    def __init__(
        self,
        source: Source,
        size: Shape | None,
        dtype: DTypeLike | None,
        *parameters: Any,
        out: Array | None = None,
        counts: bool = False,
    ) -> None:
        self.state, self.out = source._state, out
        self.dtype = np.dtype(result_dtype(dtype, out, np.int64 if counts else np.float64))
        if self.dtype.kind not in ("iuf" if counts else "f") or self.dtype.itemsize > 8:
            offered = "integers or floats" if counts else "float16, float32 or float64"
            raise TypeError(f"this distribution gives {offered}, not {self.dtype}")
        self.precision = np.float64 if counts or self.dtype == np.float64 else np.float32
        self.parameters = [as_parameter(value, self.precision) for value in parameters]
        self.shape = result_shape(size, out, *(getattr(x, "shape", ()) for x in self.parameters))
        self.device = first_device(out, *parameters)
        if out is not None and (not isinstance(out, ArrayBase) or out.dtype.kind != "f"):
            raise TypeError("out must be a device array of floats")
        if out is not None and out.shape != self.shape:
            raise ValueError(f"out has the shape {out.shape}, but the size is {self.shape}")
        self._refused: Any = None
        self._mark = -1 if counts else np.nan

    def refuse(self, bad: Any, message: str) -> None:
        """Raise if `bad` is on the host and true anywhere. On the device, it marks the result."""
        if isinstance(bad, ArrayBase):
            self._refused = bad if self._refused is None else self._refused | bad
        elif bad is not False and np.any(bad):
            raise ValueError(message)

    def not_negative(self, **parameters: Any) -> None:
        """Refuse values below zero. As in NumPy, a NaN passes, and gives NaN."""
        for name, value in parameters.items():
            self.refuse(value < 0, f"{name} must not be negative")

    def positive(self, **parameters: Any) -> None:
        """Refuse zero too."""
        for name, value in parameters.items():
            self.refuse(value <= 0, f"{name} must be above 0")

    def _reals(self, normal: bool) -> Array:
        return _core.random_reals(
            self.state, self.shape, normal, 0.0, 1.0, dtype=self.precision, device=self.device
        )

    def normal(self) -> Array:
        """Draw standard normal values."""
        return self._reals(True)

    def uniform(self) -> Array:
        """Draw from (0, 1): a zero moves up by half a step, so that logarithms are finite."""
        return _core.maximum(
            self._reals(False), 2.0**-54 if self.precision is np.float64 else 2.0**-25
        )

    def exponential(self) -> Array:
        """Draw standard exponential values, which are above zero."""
        return -_core.log1p(-self.uniform())

    def gamma(self, a: Any, *, log: bool = False, dtype: DTypeLike = np.float64) -> Array:
        """Draw gamma values of shape `a` and scale 1, or their logarithms."""
        if isinstance(a, float) and a != a:
            a = _core.asarray(a, device=self.device)  # C refuses a NaN unless it is in an array
        return _core.random_gamma(
            self.state, self.shape, log, a, None, dtype=dtype, device=self.device
        )

    def poisson(self, mean: Any) -> Array:
        """Draw Poisson counts."""
        return _core.random_counts(self.state, self.shape, False, mean, None, device=self.device)

    def finish(self, values: Array) -> Array:
        """Return the result, which is NaN or -1 wherever a parameter on the device was refused."""
        if self._refused is not None:
            values = _core.where(self._refused, self._mark, values)
        if self.dtype.kind != "f" and self.dtype.itemsize < 8:
            values = _core.minimum(values, np.iinfo(self.dtype).max)
        values = values.astype(self.dtype, copy=False)
        if self.out is None:
            return values
        self.out[...] = values
        return self.out
