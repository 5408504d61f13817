"""Grids of coordinates."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .creation import arange, empty

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import DTypeLike

    from .array import Array

__all__ = ["indices", "mgrid", "ogrid"]


def _spread(vectors: list[Array], dtype: DTypeLike, sparse: bool) -> Any:
    """Lay each vector along an axis of its own."""
    axes = [vector[(...,) + (None,) * (len(vectors) - 1 - i)] for i, vector in enumerate(vectors)]
    if sparse:
        return tuple(axis[(None,) * i] for i, axis in enumerate(axes))
    grid = empty((len(vectors), *map(len, vectors)), dtype)
    for i, axis in enumerate(axes):
        grid[i] = axis
    return grid


def indices(dimensions: Sequence[int], dtype: DTypeLike = int, sparse: bool = False) -> Any:
    """Return the coordinates of all elements of a shape, stacked along a new first axis.

    With `sparse`, return an array for each axis instead. They broadcast to that shape.
    """
    dimensions = tuple(dimensions)
    if not sparse and any(length < 0 for length in dimensions):
        raise ValueError(f"the shape {dimensions} has a negative length")
    return _spread([arange(length, dtype=dtype) for length in dimensions], dtype, sparse)


def _numbers(key: object) -> tuple[Any, Any, Any]:
    if not isinstance(key, slice) or key.stop is None:
        raise TypeError(f"a grid takes slices that have a stop, such as 0:5 or 0:1:5j, not {key!r}")
    return 0 if key.start is None else key.start, key.stop, 1 if key.step is None else key.step


def _coordinates(start: Any, stop: Any, step: Any, dtype: DTypeLike) -> Array:
    if np.iscomplexobj(step):
        count = int(abs(step))
        step = 1 if count == 1 else (stop - start) / float(count - 1)
    else:
        count = math.ceil((stop - start) / step)
    return (arange(count, dtype=dtype) * step + start).astype(dtype, copy=False)


class _Grid:
    """Makes coordinates from a slice for each axis: `mgrid` stacked, `ogrid` to be broadcast.

    An imaginary step is a number of points, of which the last is the stop: `mgrid[0:3, 0:1:5j]`.
    """

    def __init__(self, sparse: bool) -> None:
        self.sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        axes = list(map(_numbers, key if isinstance(key, tuple) else (key,)))
        numbers = (abs(x) if np.iscomplexobj(x) else x for axis in axes for x in axis)
        dtype = np.result_type(0, *numbers)
        if isinstance(key, tuple):
            return _spread([_coordinates(*axis, dtype) for axis in axes], dtype, self.sparse)
        return _coordinates(*axes[0], dtype) if np.iscomplexobj(key.step) else arange(*axes[0])


mgrid, ogrid = _Grid(sparse=False), _Grid(sparse=True)
