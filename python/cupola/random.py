"""Random numbers that are made on the device, and are the same on every device.

>>> rng = cupola.random.default_rng(42)
>>> rng.standard_normal((1000, 3), dtype=cupola.float32)
"""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.searching import argsort, take
from cupola._core import arrays as _core

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import DTypeLike

    from cupola._arrays.annotations import Operand, Shape
    from cupola._arrays.array import Array

__all__ = ["Generator", "default_rng"]

_WORD = 1 << 64


def _shape(size: Shape | None, options: dict[str, Any]) -> Any:
    if size is not None:
        return size
    return getattr(options.get("out"), "shape", ())


def _dtype(dtype: DTypeLike | None, options: dict[str, Any], default: DTypeLike) -> Any:
    return getattr(options.get("out"), "dtype", default) if dtype is None else dtype


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.integer | np.floating)


class Generator:
    """A stream of random numbers from Philox4x32-10, with the methods of NumPy's generator.

    A draw returns a device array, which is 0-d if there is no `size`. It also takes `out=`,
    `stream=` and `allocator=`. Copying or pickling a generator saves its place in the stream.
    """

    def __init__(self, seed: int | Sequence[int] | np.random.SeedSequence | None = None) -> None:
        if isinstance(seed, int | np.integer) and 0 <= int(seed) < _WORD**2:
            sequence, key = divmod(int(seed), _WORD)
        else:
            mixer = (
                seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
            )
            key, sequence = mixer.generate_state(2, np.uint64)
        self._state = np.array([key, sequence, 0], np.uint64)

    def __copy__(self) -> Generator:
        twin = type(self)(0)
        twin._state[:] = self._state
        return twin

    def __repr__(self) -> str:
        seed, sequence, position = self._state.tolist()
        return f"<Generator: seed {seed}, sequence {sequence}, position {position}>"

    def random(
        self, size: Shape | None = None, dtype: DTypeLike | None = None, **options: Any
    ) -> Array:
        """Return floats that are uniform in [0, 1): float64, or `dtype`."""
        return self.uniform(0.0, 1.0, size, dtype, **options)

    def standard_normal(
        self, size: Shape | None = None, dtype: DTypeLike | None = None, **options: Any
    ) -> Array:
        """Return normally distributed floats of mean 0 and standard deviation 1."""
        return self.normal(0.0, 1.0, size, dtype, **options)

    def uniform(
        self,
        low: Operand = 0.0,
        high: Operand = 1.0,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
        **options: Any,
    ) -> Array:
        """Return floats that are uniform between `low` and `high`, which may be arrays."""
        return self._reals(False, low, high, size, dtype, options)

    def normal(
        self,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
        **options: Any,
    ) -> Array:
        """Return normal floats of mean `loc` and deviation `scale`, which may be arrays."""
        return self._reals(True, loc, scale, size, dtype, options)

    def _reals(
        self,
        normal: bool,
        first: Any,
        second: Any,
        size: Shape | None,
        dtype: DTypeLike | None,
        options: dict[str, Any],
    ) -> Array:
        shape, dtype = _shape(size, options), _dtype(dtype, options, np.float64)
        if _is_number(first) and _is_number(second):
            return _core.random_reals(
                self._state, shape, normal, first, second, dtype=dtype, **options
            )
        offset, scale = _core.asarray(first), _core.asarray(second)
        if size is None:
            shape = np.broadcast_shapes(shape, offset.shape, scale.shape)
        values = _core.random_reals(self._state, shape, normal, 0.0, 1.0, dtype=dtype, **options)
        stream = options.get("stream")
        if not normal:
            scale = _core.subtract(scale, offset, stream=stream)
        _core.multiply(values, scale, values, stream=stream)
        return _core.add(values, offset, values, stream=stream)

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
        endpoint: bool = False,
        **options: Any,
    ) -> Array:
        """Return integers from `low` to below `high`, or from 0 to below a lone `low`.

        With `endpoint`, the upper bound is included. They are int64, or `dtype`.
        """
        first, last = (0, low) if high is None else (low, high)
        first, last = operator.index(first), operator.index(last) - (not endpoint)
        if first > last:
            raise ValueError(f"there are no integers from {first} to {last}; raise the upper bound")
        shape, dtype = _shape(size, options), _dtype(dtype, options, np.int64)
        return _core.random_integers(self._state, shape, first, last, dtype=dtype, **options)

    def permutation(self, x: Operand, axis: int = 0) -> Array:
        """Return a copy of x in random order along axis, or `range(x)` so for an integer."""
        if isinstance(x, int | np.integer):
            return argsort(self.integers(_WORD, size=int(x), dtype=np.uint64))
        x = _core.asarray(x)
        return take(x, self.permutation(_core.moveaxis(x, axis, 0).shape[0]), axis)


def default_rng(
    seed: int | Sequence[int] | np.random.SeedSequence | Generator | None = None,
) -> Generator:
    """Return a generator that starts from `seed`, or from the system's entropy for None.

    Different seeds give independent streams, such as `[42, rank]` for each process of a job.
    A generator is returned as it is.
    """
    return seed if isinstance(seed, Generator) else Generator(seed)
