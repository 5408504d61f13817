"""Counting values in bins. NumPy makes and checks the edges, from the values' two ends alone."""

from __future__ import annotations

import builtins
import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import beside, together, with_dtype
from cupola._arrays.casting import check_cast
from cupola._arrays.creation import asarray, asnumpy
from cupola._arrays.dtypes import is_ml_float, kind_of
from cupola._arrays.manipulation import stack
from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase, as_operand

from . import bin_widths

if TYPE_CHECKING:
    from collections.abc import Sequence

    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array

__all__ = [
    "bincount", "digitize", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd",
]  # fmt: skip

_MOST_AXES = 32


def bincount(x: Operand, /, weights: Operand | None = None, minlength: int = 0) -> Array:
    """Wait, and return how often each of 0, 1, 2... occurs in x, or the total of its weights."""
    numbers = with_dtype(x)
    if numbers.size == 0 and isinstance(x, list | tuple):
        numbers = numbers.astype(np.intp)
    return _core.bincount(numbers, weights, minlength)


def _real(a: Operand) -> Array:
    a = as_operand(a)
    if kind_of(a.dtype) not in "biuf":
        raise TypeError(f"bins hold real numbers, not {a.dtype}")
    return a.astype(np.float32) if is_ml_float(a.dtype) else a  # they are too coarse for edges


def _cannot_check(bins: Any) -> bool:
    """Whether these are edges on the device, which a capture cannot wait for."""
    return isinstance(bins, ArrayBase) and bins.ndim == 1 and _core.is_capturing()


def digitize(x: Operand, bins: Operand, right: bool = False) -> Array:
    """Return the number of the bin that holds each value, given edges that ascend or descend.

    Bin 0 lies before the first edge. A bin includes its lower edge, or with `right` its upper one.
    """
    x, edges = _real(beside(x, bins)), with_dtype(bins)
    if _cannot_check(edges) and edges.size:
        descends = edges[0] > edges[-1]
        places = _core.searchsorted(_core.where(descends, edges[::-1], edges), x, not right, None)
        return _core.where(descends, edges.size - places, places)
    host = asnumpy(edges)
    np.digitize((), host)  # raises unless they are a monotonic vector
    if host.size and not (host[0] <= host[-1] or np.isnan(host[-1])):
        return host.size - _core.searchsorted(edges[::-1], x, not right, None)
    return _core.searchsorted(edges, x, not right, None)


def _flattened(a: Operand, weights: Operand | None) -> tuple[Array, Array | None]:
    a = _real(beside(a, weights))
    if weights is None:
        return a.reshape(-1), None
    weights = asarray(weights, device=a.device)
    if weights.shape != a.shape:
        raise ValueError(f"the weights have the shape {weights.shape}, but the values {a.shape}")
    return a.reshape(-1), weights.reshape(-1)


def _on_host(range: Any) -> Any:
    return range if range is None else tuple(x if np.isscalar(x) else asnumpy(x)[()] for x in range)


def _ends(x: Array) -> np.ndarray[Any, Any]:
    """Wait for the least and the greatest value, if there are any."""
    return stack([x.min(), x.max()]).get() if x.size else np.empty(0, x.dtype)


def _distance(low: Any, high: Any) -> Any:
    """Subtract floats in their own precision, and integers without overflow."""
    return int(high) - int(low) if np.result_type(low, high).kind in "biu" else high - low


def _estimated_bins(x: Array, rule: str, ends: np.ndarray[Any, Any], range: Any) -> int:
    np.histogram_bin_edges(ends, 1, range)  # raises unless the range is finite and ascends
    if range is not None:
        low, high = range if range[0] < range[1] else (range[0] - 0.5, range[1] + 0.5)
        x = x[(x >= low) & (x <= high)]
        ends = _ends(x)
    if x.size == 0:
        return 1
    if range is None:
        low, high = ends
    x = x.astype(np.uint8) if x.dtype.kind == "b" else x
    width = bin_widths.width_by(
        rule, x, _distance(*ends), lambda bins: histogram(x, bins, (low, high))[0]
    )
    if not width:
        return 1
    return math.ceil(_distance(low, high) / (width if x.dtype.kind not in "iub" else max(width, 1)))


def _edges(x: Array, bins: Any, range: Any, weights: Array | None) -> Array:
    if _cannot_check(bins):
        return asarray(bins, copy=True)
    is_rule, range = isinstance(bins, str), _on_host(range)
    if is_rule and bins not in bin_widths.RULES:
        raise ValueError(f"bins={bins!r} names no rule; choose from {', '.join(bin_widths.RULES)}")
    if is_rule and weights is not None:
        raise TypeError(f"bins={bins!r} does not take weights; give a number of bins, or edges")
    bins = bins if is_rule else asnumpy(bins)
    ends = _ends(x) if range is None and np.ndim(bins) == 0 else np.empty(0, x.dtype)
    if is_rule:
        bins = _estimated_bins(x, bins, ends, range)
    return asarray(np.histogram_bin_edges(ends, bins, range), device=x.device)


def histogram_bin_edges(
    a: Operand, bins: Operand | str = 10, range: Any = None, weights: Operand | None = None
) -> Array:
    """Return the edges that `histogram` would use."""
    values, flat_weights = _flattened(a, weights)
    return _edges(values, bins, range, flat_weights)


def histogram(
    a: Operand,
    bins: Operand | str = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Operand | None = None,
) -> tuple[Array, Array]:
    """Return the count or total weight of the values in each bin, and the bins' edges.

    `bins` is the edges, or a number of equal bins over `range`, by default that of the values, or
    the name of one of NumPy's rules for that number. A bin includes its left edge, and the last
    one both. With `density`, the integral is 1.
    """
    values, flat_weights = _flattened(a, weights)
    edges = _edges(values, bins, range, flat_weights)
    dtype = None if flat_weights is None else flat_weights.dtype
    totals = _core.histogram((values,), (edges,), flat_weights, dtype=dtype)
    if density:
        totals = totals / (edges[1:] - edges[:-1]).astype(np.float64) / totals.sum()
    return totals, edges


def _axis_edges(x: Array, bins: Any, range: Any) -> Array:
    """As `_edges`, but only the ends of the range decide the dtype, and edges may coincide."""
    if np.ndim(bins) != 0:
        return _edges(x, bins, None, None)
    count = operator.index(bins)
    if count < 1:
        raise ValueError(f"an axis needs at least one bin, not {count}")
    low, high = _on_host(range) if range is not None else _ends(x) if x.size else (0, 1)
    if not -math.inf < low <= high < math.inf:
        raise ValueError(f"the range from {low} to {high} must be finite, and must not descend")
    if low == high:
        low, high = low - 0.5, high + 0.5
    return asarray(np.linspace(low, high, count + 1), device=x.device)


def _one_for_each_axis(name: str, given: Any, count: int) -> Any:
    if given is None or (not isinstance(given, list | tuple) and np.ndim(given) == 0):
        return [given] * count
    if len(given) != count:
        raise ValueError(f"{name} has {len(given)} entries, but the points {count} coordinates")
    return given


def _coordinates(sample: Any) -> list[Array]:
    """Return a vector for each axis, in one dtype, from rows of points or a list of vectors."""
    if isinstance(sample, list | tuple) and any(
        isinstance(x, ArrayBase) and x.ndim for x in sample
    ):
        vectors = list(map(_real, together(*sample)))
        dtype = np.result_type(*(x.dtype for x in vectors))
        return [x.astype(dtype, copy=False) for x in vectors]
    array = _real(sample)
    if array.ndim > 2:
        raise ValueError(f"the sample must have a row for each point, not the shape {array.shape}")
    if array.ndim < 2:
        return [array.reshape(-1)]
    by_axis = array.T if hasattr(sample, "shape") else array
    return [by_axis[i] for i in builtins.range(len(by_axis))]


def histogramdd(
    sample: Operand | Sequence[Operand],
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Operand | None = None,
) -> tuple[Array, list[Array]]:
    """Return the float64 histogram of points in a grid, and the edges on each axis.

    `sample` is an array with a row for each point, or a list with a vector for each axis. `bins`
    and `range` have an entry for each axis, as in `histogram`; one number of bins serves for all.
    """
    vectors = _coordinates(sample)
    if len(vectors) > _MOST_AXES:
        raise ValueError(
            f"points have at most {_MOST_AXES} coordinates, not {len(vectors)}; an array needs a "
            "row for each point"
        )
    bins = _one_for_each_axis("bins", bins, len(vectors))
    ranges = _one_for_each_axis("range", range, len(vectors))
    edges = list(map(_axis_edges, vectors, bins, ranges))
    if weights is not None:
        weights = with_dtype(weights)
        check_cast(weights.dtype, np.float64, "same_kind")  # type: ignore[union-attr]
    totals = _core.histogram(tuple(vectors), tuple(edges), weights, dtype=np.float64)
    if density:
        total = totals.sum()
        for axis, ends in enumerate(edges):
            totals = totals / (ends[1:] - ends[:-1])[(...,) + (None,) * (len(edges) - 1 - axis)]
        totals = totals / total
    return totals, edges


def histogram2d(
    x: Operand,
    y: Operand,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Operand | None = None,
) -> tuple[Array, Array, Array]:
    """Return `histogramdd` of the points (x, y), then the edges on x, and then those on y.

    `bins` may also be one vector of more than two edges, for both axes.
    """
    if (isinstance(bins, list | tuple) or np.ndim(bins) > 0) and len(bins) > 2:
        bins = [bins, bins]
    totals, (x_edges, y_edges) = histogramdd([x, y], bins, range, density, weights)
    return totals, x_edges, y_edges
