"""Distributions of integers."""

from __future__ import annotations

import functools
import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase

from ._draw import LARGEST_COUNT, WORD, Draw, RangeError, Source, result_dtype, result_shape

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from cupola._arrays.annotations import Operand, Shape
    from cupola._arrays.array import Array

_LARGEST_POISSON_MEAN = LARGEST_COUNT - 10 * math.sqrt(LARGEST_COUNT)


def _as_bound(value: Any, stream: Any) -> Any:
    """Return a Python integer, or an array of integers. As in NumPy, floats are truncated."""
    if isinstance(value, ArrayBase):
        is_float = value.dtype.kind == "f"
        return _core.asarray(value, np.int64 if is_float else None, stream=stream)
    if isinstance(value, int) or np.ndim(value) == 0:
        return int(value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "iu":
        return value
    # NumPy would make floats of a list that has integers on both sides of 2**63.
    return np.frompyfunc(int, 1, 1)(np.asarray(value, object))


@functools.cache
def _limits(dtype: np.dtype) -> tuple[int, int]:
    if dtype.kind not in "biu":
        raise TypeError(f"random integers need an integer or bool dtype, not {dtype}")
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _fit_bound(bound: Any, dtype: np.dtype, excess: bool) -> Any:
    """Return a bound from the host less `excess`, after checking that this fits `dtype`."""
    least, most = _limits(dtype)
    is_array = isinstance(bound, np.ndarray)
    for extreme in (bound.min(), bound.max()) if is_array else (bound,):
        if not least <= int(extreme) - excess <= most:
            raise RangeError(f"the bound {extreme} is out of range for {dtype}; use a wider dtype")
    if not is_array:
        return bound - excess
    if bound.dtype != object:
        # 2**63 wraps around here, and back again in the subtraction.
        bound = bound.astype(np.uint64 if dtype == np.uint64 else np.int64)
    return (bound - bound.dtype.type(excess)).astype(dtype)


def integers(
    source: Source,
    low: Any,
    high: Any,
    size: Shape | None,
    dtype: DTypeLike | None,
    endpoint: bool,
    **options: Any,
) -> Array:
    """Draw uniform integers between bounds that may be arrays."""
    out, stream = options.get("out"), options.get("stream")
    dtype = np.dtype(result_dtype(dtype, out, np.int64))
    least, most = _limits(dtype)
    low, high = (0, low) if high is None else (low, high)
    if type(low) is type(high) is int and least <= low <= (last := high - (not endpoint)) <= most:
        # The usual call, for which the checks below would take longer than the draw.
        lengths = getattr(out, "shape", ()) if size is None else size
        return _core.random_integers(source._state, lengths, low, last, dtype=dtype, **options)
    low, high = _as_bound(low, stream), _as_bound(high, stream)
    shape = result_shape(size, out, getattr(low, "shape", ()), getattr(high, "shape", ()))
    if 0 in shape:
        return _core.random_integers(source._state, shape, 0, 0, dtype=dtype, **options)
    if not isinstance(low, ArrayBase) and not isinstance(high, ArrayBase):
        is_empty = low > high if endpoint else low >= high
        if is_empty is not False and np.any(is_empty):
            raise ValueError("there are no integers from low to high; raise the upper bound")
    if not isinstance(low, ArrayBase):
        low = _fit_bound(low, dtype, False)
    if not isinstance(high, ArrayBase):
        high, endpoint = _fit_bound(high, dtype, not endpoint), True
    if isinstance(low, int) and isinstance(high, int):
        return _core.random_integers(source._state, shape, low, high, dtype=dtype, **options)
    return _core.random_integers_between(
        source._state, shape, endpoint, low, high, dtype=dtype, **options
    )


def words(source: Source, shape: Shape, device: Any = None) -> Array:
    """Draw uint64 values of random bits."""
    return _core.random_integers(source._state, shape, 0, WORD - 1, dtype=np.uint64, device=device)


def as_trials(n: Any) -> Any:
    """Return numbers of trials as a Python integer, or as an array of integers."""
    if isinstance(n, ArrayBase | np.ndarray) and n.ndim and n.dtype.kind not in "biu":
        raise TypeError(f"n must hold integers, not {n.dtype}; convert it with astype")
    if isinstance(n, ArrayBase):
        return _core.asarray(n, np.int64)
    trials = np.asarray(n, np.int64)
    if (trials < 0).any():
        raise ValueError("n must not be negative")
    return trials if trials.ndim else int(trials)


def _check_chance(draw: Draw, p: Any) -> None:
    draw.refuse((p <= 0) | (p > 1) | (p != p), "p must be above 0, and at most 1")


class Discrete(Source):
    """The methods that give counts as int64, or `dtype`."""

    def poisson(
        self, lam: Operand = 1.0, size: Shape | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Return counts of the Poisson distribution with mean `lam`."""
        draw = Draw(self, size, dtype, lam, counts=True)
        (mean,) = draw.parameters
        if not isinstance(mean, ArrayBase):
            bad = (mean < 0) | (mean > _LARGEST_POISSON_MEAN) | (mean != mean)
            draw.refuse(bad, "lam must be from 0 to 9.2e18")
        return draw.finish(draw.poisson(mean))

    def binomial(
        self, n: Operand, p: Operand, size: Shape | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Return the successes in `n` trials, each of which succeeds with probability `p`."""
        trials = as_trials(n)
        draw = Draw(self, size, dtype, trials, p, counts=True)
        chance = draw.parameters[1]
        if not isinstance(chance, ArrayBase):
            draw.refuse((chance < 0) | (chance > 1) | (chance != chance), "p must be from 0 to 1")
        return draw.finish(
            _core.random_counts(draw.state, draw.shape, True, trials, chance, device=draw.device)
        )

    def geometric(
        self, p: Operand, size: Shape | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Return how many trials it takes to succeed once, with probability `p` in each."""
        draw = Draw(self, size, dtype, p, counts=True)
        (chance,) = draw.parameters
        _check_chance(draw, chance)
        with np.errstate(divide="ignore"):
            failures = draw.exponential() / -np.log1p(-chance)
        return draw.finish(
            _core.where(failures < 2.0**63, failures.astype(np.int64) + 1, LARGEST_COUNT)
        )

    def negative_binomial(
        self, n: Operand, p: Operand, size: Shape | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Return the failures before `n` successes, with probability `p` in each trial."""
        draw = Draw(self, size, dtype, n, p, counts=True)
        successes, chance = draw.parameters
        draw.refuse((successes <= 0) | (successes != successes), "n must be above 0")
        _check_chance(draw, chance)
        with np.errstate(all="ignore"):
            odds = (1 - chance) / chance
            too_large = odds * (successes + 10 * successes**0.5) > _LARGEST_POISSON_MEAN
        draw.refuse(too_large, "the counts could overflow int64; lower n or raise p")
        return draw.finish(draw.poisson(draw.gamma(successes) * odds))

    def bytes(self, length: int) -> bytes:
        """Wait, and return `length` random bytes on the host."""
        if operator.index(length) < 0:
            raise ValueError(f"the length {length} is negative")
        return words(self, (int(length) + 7) // 8).get().tobytes()[:length]
