"""Random orders and samples of the elements of an array."""

from __future__ import annotations

import math
import operator
from collections.abc import MutableSequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import first_device
from cupola._arrays.searching import argsort, searchsorted, take, take_along_axis
from cupola._arrays.statistics import cumsum
from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase

from ._discrete import integers, words
from ._draw import Draw, Source, as_parameter, as_shape

if TYPE_CHECKING:
    from cupola._arrays.annotations import Shape
    from cupola._arrays.array import Array

# A population this many times the candidates is sampled without listing it. The chance that
# 2 * count + _SPARE candidates then hold fewer than `count` distinct values is below 2^-190.
_SPARSE, _SPARE = 16, 64


def _length(x: Array, axis: int) -> int:
    return _core.moveaxis(x, axis, 0).shape[0]


def _order(source: Source, count: int, device: Any = None) -> Array:
    return argsort(words(source, count, device))


def permutation(source: Source, x: Any, axis: int) -> Array:
    """Return a copy of x, or `range(x)`, with its slices along axis in random order."""
    if isinstance(x, int | np.integer):
        return _order(source, max(int(x), 0))
    x = _core.asarray(x)
    return take(x, _order(source, _length(x, axis), x.device), axis)


def permuted(source: Source, x: Any, axis: int | None, out: Array | None) -> Array:
    """Return x with each row along axis, or all its elements, in an order of its own."""
    if out is not None and not isinstance(out, ArrayBase):
        raise TypeError(f"out must be a device array, not {type(out).__name__}")
    x = _core.asarray(x, device=first_device(x, out))
    if out is not None and out.shape != x.shape:
        raise ValueError(f"out has the shape {out.shape}, but x has {x.shape}")
    if out is not None and not np.can_cast(x.dtype, out.dtype):
        raise TypeError(f"out's {out.dtype} cannot hold every {x.dtype}; convert one of them")
    if axis is None:
        result = permutation(source, x.reshape(-1), 0).reshape(x.shape)
    else:
        _length(x, axis)  # refuses a bad axis before the stream moves
        result = take_along_axis(x, argsort(words(source, x.shape, x.device), axis), axis)
    if out is None:
        return result
    out[...] = result
    return out


def shuffle(source: Source, x: Any, axis: int) -> None:
    """Put the slices of x along axis in random order, in place."""
    if isinstance(x, ArrayBase | np.ndarray) and x.ndim == 0:
        raise TypeError("a 0-d array has no axis to shuffle along")
    if isinstance(x, ArrayBase):
        array = _core.asarray(x)
        array[...] = permutation(source, array, axis)
    elif isinstance(x, np.ndarray):
        x = np.moveaxis(x, axis, 0)
        x[...] = x[_order(source, len(x)).get()]
    elif not isinstance(x, MutableSequence):
        raise TypeError(f"cannot shuffle a {type(x).__name__} in place; use permutation")
    elif axis != 0:
        raise NotImplementedError("only an array can be shuffled along another axis than 0")
    else:
        items = list(x)
        for place, origin in enumerate(_order(source, len(items)).tolist()):
            x[place] = items[origin]


def _distinct(source: Source, population: int, count: int, device: Any) -> Array:
    candidates = 2 * count + _SPARE
    if population < _SPARSE * candidates:
        return _order(source, population, device)[:count].copy()
    # Keep the first occurrences, in the order that they were drawn.
    values = integers(source, 0, population, candidates, np.int64, False, device=device)
    order = argsort(values)
    ascending, is_repeat = values[order], _core.zeros(candidates, bool, device=device)
    is_repeat[order[1:]] = ascending[1:] == ascending[:-1]
    return values[argsort(is_repeat)[:count]]


def _as_weights(p: Any, population: int, least_nonzero: int, device: Any) -> Array:
    weights = as_parameter(p)
    if getattr(weights, "shape", ()) != (population,):
        raise ValueError(
            f"p must be a vector with a probability for each of the {population} items"
        )
    if isinstance(weights, ArrayBase):
        return _core.fmax(weights, 0)
    is_narrow = isinstance(p, np.ndarray) and p.dtype.kind == "f" and p.itemsize < 8
    if not (weights >= 0).all():
        raise ValueError("p must not be negative or NaN")
    if abs(weights.sum() - 1) > math.sqrt(np.finfo(p.dtype if is_narrow else float).eps):
        raise ValueError(f"p adds up to {weights.sum()}, and not to 1; divide it by its sum")
    if np.count_nonzero(weights) < least_nonzero:
        raise ValueError("p has fewer entries above 0 than the size; use replace=True")
    return _core.asarray(weights, device=device)


def _weighted(source: Source, weights: Array, shape: Shape) -> Array:
    # Sums of integers are exact in any order, so they ascend, and a weight of 0 is never picked.
    ends = cumsum((weights / weights.sum() * 2.0**62).astype(np.int64))
    places = integers(source, 0, ends[-1], shape, np.int64, False)
    return searchsorted(ends[:-1], places, "right")


def _weighted_distinct(source: Source, weights: Array, count: int) -> Array:
    # Items that arrive after exponential waits come in the order of drawing them one by one.
    waits = Draw(source, None, None, weights).exponential()
    return argsort(_core.log(waits) - _core.log(weights))[:count].copy()


def _population(a: Any, axis: int, device: Any) -> tuple[Array | None, int]:
    """Return the items to choose from, or None for a range, and their number."""
    if not isinstance(a, int | np.integer):
        a = _core.asarray(a, device=device)
        if a.ndim:
            return a, _length(a, axis)
        if a.dtype.kind not in "iu":
            raise ValueError("a must be an integer, or an array with at least one axis")
    return None, operator.index(a)


def choice(source: Source, a: Any, size: Shape | None, replace: bool, p: Any, axis: int) -> Array:
    """Return a sample of the slices of `a` along axis, or of `range(a)`."""
    shape, device = as_shape(size), first_device(a, p)
    count = math.prod(shape)
    items, population = _population(a, axis, device)
    if population <= 0 and count > 0:
        raise ValueError("there is nothing to choose from: a is empty, or not above 0")
    if not replace and count > max(population, 0):
        raise ValueError(f"cannot choose {count} of {population} items; use replace=True")
    weights = None if p is None else _as_weights(p, population, 0 if replace else count, device)
    if count == 0 or (replace and weights is None):
        picks = integers(source, 0, population, shape, np.int64, False, device=device)
    elif weights is None:
        picks = _distinct(source, population, count, device).reshape(shape)
    elif replace:
        picks = _weighted(source, weights, shape)
    else:
        picks = _weighted_distinct(source, weights, count).reshape(shape)
    return picks if items is None else take(items, picks, axis)
