"""Arrays of indices."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import together
from cupola._arrays.creation import arange, asarray, ones
from cupola._arrays.manipulation import stack
from cupola._arrays.searching import nonzero, searchsorted
from cupola._core.arrays import as_operand

from .operands import as_integers, within

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from cupola._arrays.annotations import Operand, Shape
    from cupola._arrays.array import Array

__all__ = [
    "argwhere", "diag_indices", "diag_indices_from", "flatnonzero", "ix_", "mask_indices",
    "ravel_multi_index", "tril_indices", "tril_indices_from", "triu_indices", "triu_indices_from",
    "unravel_index",
]  # fmt: skip


def flatnonzero(a: Operand) -> Array:
    """Wait, and return the positions in C order of the elements that are not zero."""
    return nonzero(as_operand(a).reshape(-1))[0]


def argwhere(a: Operand) -> Array:
    """Wait, and return a row of coordinates for each element that is not zero."""
    a = as_operand(a)
    return stack(nonzero(a), 1) if a.ndim else flatnonzero(a)[:, None][:, :0]


def ix_(*args: Operand) -> tuple[Array, ...]:
    """Lay each vector of indices along an axis of its own, to select every combination.

    A vector of bools stands for its true positions, which are waited for.
    """
    grid = []
    for axis, (given, vector) in enumerate(zip(args, together(*args), strict=True)):
        if vector.ndim != 1:
            raise ValueError(f"ix_ takes vectors, not an array of shape {vector.shape}")
        if vector.size == 0 and not hasattr(given, "dtype"):
            vector = vector.astype(np.intp)
        vector = flatnonzero(vector) if vector.dtype == bool else vector
        grid.append(vector[(None,) * axis + (...,) + (None,) * (len(args) - 1 - axis)])
    return tuple(grid)


def _fastest_last(shape: Any, order: str) -> tuple[list[int], slice]:
    """Return the lengths with the fastest axis last, and the slice that orders them so."""
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    lengths = list(map(operator.index, shape if np.iterable(shape) else [shape]))
    if min(lengths, default=0) < 0 or math.prod(lengths) >= 1 << 63:
        raise ValueError(f"no array has the shape {tuple(lengths)}")
    turn = slice(None, None, 1 if order == "C" else -1)
    return lengths[turn], turn


def unravel_index(indices: Operand, shape: Shape, order: str = "C") -> tuple[Array, ...]:
    """Return the coordinates in `shape` of flat positions: an array for each axis."""
    lengths, turn = _fastest_last(shape, order)
    rest = as_operand(within(as_integers(indices, "indices"), math.prod(lengths), "raise"))
    if not lengths and rest.ndim:
        raise ValueError("the shape () has one position, so it takes no array of indices")
    coordinates: list[Array] = []
    for length in reversed(lengths):
        coordinates.insert(0, rest % length)
        rest = rest // length
    return tuple(coordinates[turn])


def ravel_multi_index(
    multi_index: Iterable[Operand],
    dims: Shape,
    mode: str | Sequence[str] = "raise",
    order: str = "C",
) -> Array:
    """Return the flat positions of coordinates in the shape `dims`.

    `mode` is "raise", "wrap" or "clip" for a coordinate out of range, or one of those an axis.
    """
    lengths, turn = _fastest_last(dims, order)
    given = [as_integers(x, "coordinates") for x in multi_index]
    modes = [mode] * len(lengths) if isinstance(mode, str) else list(mode)
    if not len(given) == len(modes) == len(lengths):
        raise ValueError(f"the shape {dims} needs {len(lengths)} coordinates, and as many modes")
    flat: Any = 0
    coordinates = together(*map(within, given[turn], lengths, modes[turn]))
    for coordinate, length in zip(coordinates, lengths, strict=True):
        flat = flat * length + coordinate
    return as_operand(flat)


def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """Return the coordinates of the main diagonal of an array of `ndim` axes of length n."""
    return (arange(n),) * ndim


def diag_indices_from(arr: Array) -> tuple[Array, ...]:
    """Return the coordinates of the main diagonal of an array whose axes have one length."""
    if arr.ndim < 2 or len(set(arr.shape)) > 1:
        raise ValueError(f"a main diagonal needs two or more axes of one length, not {arr.shape}")
    return (arange(len(arr), device=getattr(arr, "_device_number", None)),) * arr.ndim


def _triangle(
    shape: tuple[int, ...], k: int, upper: bool, device: Any = None
) -> tuple[Array, Array]:
    """The host knows how many elements each row has, so nothing is waited for."""
    if len(shape) != 2:
        raise ValueError(f"a triangle needs a matrix, not the shape {shape}")
    rows, columns = (max(operator.index(length), 0) for length in shape)
    borders = np.clip(np.arange(rows) + operator.index(k) + (not upper), 0, columns)
    ends = np.cumsum(columns - borders if upper else borders)
    places = arange(ends[-1] if rows else 0, device=device)
    row = searchsorted(asarray(ends, device=device), places, "right")
    shifts = asarray(ends - (columns if upper else borders), device=device)
    return row, places - shifts[row]


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """Return the rows and columns of the elements on and below diagonal k of an n by m matrix."""
    return _triangle((n, n if m is None else m), k, False)


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """Return the rows and columns of the elements on and above diagonal k of an n by m matrix."""
    return _triangle((n, n if m is None else m), k, True)


def tril_indices_from(arr: Array, k: int = 0) -> tuple[Array, Array]:
    """Return `tril_indices` for the shape of a matrix."""
    return _triangle(arr.shape, k, False, getattr(arr, "_device_number", None))


def triu_indices_from(arr: Array, k: int = 0) -> tuple[Array, Array]:
    """Return `triu_indices` for the shape of a matrix."""
    return _triangle(arr.shape, k, True, getattr(arr, "_device_number", None))


def mask_indices(n: int, mask_func: Callable[[Array, int], Array], k: int = 0) -> tuple[Array, ...]:
    """Wait, and return the coordinates that a function such as `triu` keeps of an n by n matrix."""
    return nonzero(mask_func(ones((n, n), np.int64), k))
