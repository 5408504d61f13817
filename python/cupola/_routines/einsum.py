"""The order in which einsum multiplies its operands. NumPy finds it, from their shapes alone."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from cupola._core.arrays import ArrayBase, einsum

__all__ = ["einsum", "einsum_path"]

_Shapes = tuple[tuple[int, ...], ...]


def _stand_in(shape: tuple[int, ...]) -> np.ndarray[Any, Any]:
    return np.broadcast_to(np.False_, shape)


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """Return NumPy's order for an `einsum`, to pass as its `optimize`, and a description of it."""
    on_host = (_stand_in(x.shape) if isinstance(x, ArrayBase) else x for x in operands)
    return np.einsum_path(*on_host, optimize=optimize)


def _as_pairs(steps: Sequence[Sequence[int]], count: int) -> bytes:
    """Return the positions of pairs that do what the steps do, which take any number of operands.

    The library orders the last step by itself.
    """
    # Each operand and product has a number. The steps see `listed`, and the library `ours`.
    listed, ours = list(range(count)), list(range(count))
    positions: list[int] = []
    for step in steps[:-1]:
        product, *others = (listed.pop(i) for i in sorted(step, reverse=True))
        for other in others:
            positions += ours.index(other), ours.index(product)
            ours.remove(other)
            ours.remove(product)
            ours.append(product)
        listed.append(product)
    return bytes(positions)


@functools.lru_cache(maxsize=1024)
def _cached_pairs(subscripts: str, shapes: _Shapes, optimize: Any) -> bytes:
    # Without a limit of our own, NumPy allows no product that is larger than the largest operand.
    method = "greedy" if optimize is None else optimize
    asked: Any = (method, sys.maxsize) if isinstance(method, str) else list(method)
    try:
        path, _ = np.einsum_path(subscripts, *map(_stand_in, shapes), optimize=asked)
    except (ValueError, IndexError, KeyError):
        if optimize is not None:
            raise
        return b""  # The library says what is wrong, if it cannot do without a path either.
    return _as_pairs(path[1:], len(shapes))


def find_pairs(subscripts: str, shapes: _Shapes, optimize: Any) -> bytes:
    """Return the path for the extension, which passes None for an `optimize` that is a bool."""
    if isinstance(optimize, list | tuple):
        optimize = tuple([tuple(x) if isinstance(x, list) else x for x in optimize])
    return _cached_pairs(subscripts, shapes, optimize)
