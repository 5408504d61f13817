"""Counting values in bins."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.creation import asarray, asnumpy, zeros
from cupola._arrays.kernels import ElementwiseKernel
from cupola._arrays.manipulation import stack
from cupola._arrays.searching import searchsorted
from cupola._core.arrays import as_operand

if TYPE_CHECKING:
    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array

__all__ = ["histogram", "histogram_bin_edges"]

# Threads that add to one address take turns, so the bins are repeated up to this many in all.
_SPREAD_BINS = 1 << 15


@functools.cache
def _adder(c_type: str, is_weighted: bool) -> ElementwiseKernel:
    weights, amount = (f", const {c_type} *weights", "weights[i]") if is_weighted else ("", "1")
    return ElementwiseKernel(
        f"const long long *bin, {c_type} *totals, long long bins, int copies{weights}",
        f"""
        if (bin[i] >= 0 && bin[i] < bins)
            atomicAdd(totals + (unsigned)(i / 32) % copies * bins + bin[i], ({c_type}){amount})
        """,
        name="histogram",
    )


def _totals(positions: Array, bins: int, weights: Array | None) -> Array:
    """Add the weights, or ones, at the positions that lie within the bins."""
    if weights is not None and weights.dtype.kind == "c":
        real, imaginary = (_totals(positions, bins, x) for x in (weights.real, weights.imag))
        return stack([real, imaginary], -1).view(weights.dtype)[:, 0]
    is_float = weights is not None and weights.dtype.kind == "f"
    work, c_type = ("float64", "double") if is_float else ("uint64", "unsigned long long")
    copies = max(min(_SPREAD_BINS, positions.size // 8) // max(bins, 1), 1)
    totals = zeros((copies, bins), work, device=positions.device)
    given = [] if weights is None else [weights.astype(work, copy=False)]
    if positions.size and bins:
        _adder(c_type, bool(given))(positions, totals, bins, copies, *given)
    return totals.sum(axis=0).astype(np.intp if weights is None else weights.dtype)


def _flattened(a: Operand, weights: Operand | None) -> tuple[Array, Array | None]:
    a = as_operand(a)
    if a.dtype.kind not in "biuf":
        raise TypeError(f"a histogram needs real numbers, not {a.dtype}")
    if weights is None:
        return a.reshape(-1), None
    weights = asarray(weights, device=a.device)
    if weights.shape != a.shape:
        raise ValueError(f"the weights have the shape {weights.shape}, but the values {a.shape}")
    return a.reshape(-1), weights.reshape(-1)


def _edges(a: Array, bins: Operand, range: Any) -> Array:
    if isinstance(bins, str):
        raise NotImplementedError(f"bins={bins!r} is not offered; give a number of bins, or edges")
    bins = asnumpy(bins)
    if range is not None:
        range = tuple(x if np.isscalar(x) else asnumpy(x)[()] for x in range)
    # The edges depend on the values through the least and the greatest alone.
    needs_ends = range is None and bins.ndim == 0 and a.size > 0
    ends = stack([a.min(), a.max()]).get() if needs_ends else np.empty(0, a.dtype)
    return asarray(np.histogram_bin_edges(ends, bins, range), device=a.device)


def histogram_bin_edges(
    a: Operand, bins: Operand = 10, range: Any = None, weights: Operand | None = None
) -> Array:
    """Wait, and return the edges that `histogram` would use."""
    return _edges(_flattened(a, weights)[0], bins, range)


def histogram(
    a: Operand,
    bins: Operand = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Operand | None = None,
) -> tuple[Array, Array]:
    """Wait, and return the count or total weight of the values in each bin, and the bins' edges.

    `bins` is the edges, or a number of equal bins over `range`, by default that of the values.
    A bin includes its left edge, and the last one both. With `density`, the integral is 1.
    """
    values, flat_weights = _flattened(a, weights)
    edges = _edges(values, bins, range)
    if edges.size == 0:
        raise ValueError("bins holds no edges; give at least one")
    positions = searchsorted(edges, values, "right") - 1 - (values == edges[-1])
    totals = _totals(positions, edges.size - 1, flat_weights)
    if density:
        totals = totals / (edges[1:] - edges[:-1]).astype(np.float64) / totals.sum()
    return totals, edges
