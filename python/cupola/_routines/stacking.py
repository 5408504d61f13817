"""Joining arrays and splitting them."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import together, typed_or_weak
from cupola._arrays.dtypes import result_type
from cupola._arrays.grids import mgrid
from cupola._arrays.manipulation import concat
from cupola._core.arrays import ArrayBase, as_operand

from .operands import along, axis_index

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array

__all__ = [
    "array_split", "atleast_1d", "atleast_2d", "atleast_3d", "block", "c_", "column_stack",
    "dsplit", "dstack", "hsplit", "r_", "split", "vsplit",
]  # fmt: skip


def _each(arrays: tuple[Operand, ...], keys: Sequence[Any]) -> Any:
    """Give each array of too few axes the subscript for its number of axes."""
    views = tuple(x[keys[x.ndim]] if x.ndim < len(keys) else x for x in together(*arrays))
    return views[0] if len(views) == 1 else views


def atleast_1d(*arys: Operand) -> Any:
    """Return each array with one axis or more: a tuple of them, unless there is only one."""
    return _each(arys, [None])


def atleast_2d(*arys: Operand) -> Any:
    """Return each array with two axes or more. A vector becomes a row."""
    return _each(arys, [(None, None), None])


def atleast_3d(*arys: Operand) -> Any:
    """Return each array with three axes or more. (n,) becomes (1, n, 1), and (m, n) (m, n, 1)."""
    return _each(arys, [(None, None, None), (None, ..., None), (..., None)])


def dstack(tup: Iterable[Operand]) -> Array:
    """Join arrays along their third axis, which `atleast_3d` gives them."""
    return concat([atleast_3d(x) for x in together(*tup)], 2)


def column_stack(tup: Iterable[Operand]) -> Array:
    """Join arrays along their second axis, with vectors as columns."""
    return concat([x.reshape(x.size, 1) if x.ndim < 2 else x for x in together(*tup)], 1)


def _leaves(blocks: Any, depth: int = 0) -> list[tuple[int, Any]]:
    """Return each block, after the number of lists around it."""
    if isinstance(blocks, tuple):
        raise TypeError("blocks are arranged by lists, not by tuples")
    if not isinstance(blocks, list):
        return [(depth, blocks)]
    if not blocks:
        raise ValueError("a list of blocks must not be empty")
    return [leaf for item in blocks for leaf in _leaves(item, depth + 1)]


def _assembled(blocks: Any, depth: int, arrays: Iterator[Array]) -> Array:
    if depth == 0:
        return next(arrays)
    return concat([_assembled(item, depth - 1, arrays) for item in blocks], -depth)


def block(arrays: Any) -> Array:
    """Join nested lists of blocks: the innermost along the last axis, and so on outwards."""
    depths, leaves = zip(*_leaves(arrays), strict=True)
    if len(set(depths)) > 1:
        raise ValueError(f"all blocks must lie equally deep in lists, not at {sorted(set(depths))}")
    parts = together(*leaves)
    ndim = max(depths[0], *(x.ndim for x in parts))
    whole = _assembled(arrays, depths[0], (x[(None,) * (ndim - x.ndim)] for x in parts))
    return whole if depths[0] else whole.copy()


def _placed(x: Array, ndim: int, first: int) -> Array:
    """Give x `ndim` axes, among which its own begin at `first`, or end there if it is negative."""
    new = max(ndim - x.ndim, 0)
    before = first if first >= 0 else first + new + 1
    if new and x.ndim and not 0 <= before <= new:
        raise ValueError(f"an array of shape {x.shape} cannot lie at axis {first} of {ndim}")
    before = min(max(before, 0), new)
    return x.reshape((1,) * before + x.shape + (1,) * (new - before))


class _Joiner:
    """Joins what it is subscripted with: `r_` along the first axis, and `c_` as columns.

    A slice stands for a range, as in `mgrid`. A first string such as "1,2,0" gives the axis to
    join along, the least number of axes, and where among those a smaller array's own begin.
    """

    def __init__(self, *defaults: int) -> None:
        self._defaults = defaults

    def _settings(self, text: str) -> tuple[int, ...]:
        try:
            given = [int(word) for word in text.split(",")][:3]
        except ValueError:
            raise ValueError(f"{text!r} is not one to three integers, such as '0,2'") from None
        return (*given, *self._defaults[len(given) :])

    def __getitem__(self, key: Any) -> Array:
        items, settings = list(key) if isinstance(key, tuple) else [key], self._defaults
        if items and isinstance(items[0], str):
            settings = self._settings(items.pop(0))
        if any(isinstance(item, str) for item in items):
            raise ValueError("a string must come first in the subscript")
        parts = [mgrid[x] if isinstance(x, slice) else typed_or_weak(x) for x in items]
        dtype = result_type(*parts)
        arrays = together(*(x if hasattr(x, "dtype") else np.array(x, dtype) for x in parts))
        axis, ndim, first = settings
        return concat([_placed(x, ndim, first) for x in arrays], axis, dtype=dtype)


r_, c_ = _Joiner(0, 1, -1), _Joiner(-1, 2, 0)


def array_split(ary: Operand, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Return views of the parts between positions, or of so many parts, the longer ones first.

    Positions in a device array are waited for.
    """
    ary = as_operand(ary)
    axis = axis_index(axis, ary.ndim)
    if np.iterable(indices_or_sections):
        given: Any = indices_or_sections
        cuts = given.get().tolist() if isinstance(given, ArrayBase) else list(given)
    elif (count := int(indices_or_sections)) > 0:
        length, longer = divmod(ary.shape[axis], count)
        cuts = [i * length + min(i, longer) for i in range(1, count)]
    else:
        raise ValueError(f"the number of sections must be positive, not {count}")
    return [ary[along(axis, slice(*ends))] for ends in itertools.pairwise([0, *cuts, None])]


def split(ary: Operand, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Do what `array_split` does, but refuse a number of parts that leaves them unequal."""
    ary = as_operand(ary)
    length = ary.shape[axis_index(axis, ary.ndim)]
    if not np.iterable(indices_or_sections) and length % indices_or_sections:
        raise ValueError(
            f"a length of {length} has no {indices_or_sections} equal parts; use array_split"
        )
    return array_split(ary, indices_or_sections, axis)


def _with_axes(ary: Operand, ndim: int, name: str) -> Array:
    ary = as_operand(ary)
    if ary.ndim < ndim:
        raise ValueError(f"{name} needs {ndim} or more axes, but the shape is {ary.shape}")
    return ary


def hsplit(ary: Operand, indices_or_sections: Any) -> list[Array]:
    """Split a vector, or any other array along its second axis."""
    ary = _with_axes(ary, 1, "hsplit")
    return split(ary, indices_or_sections, min(ary.ndim - 1, 1))


def vsplit(ary: Operand, indices_or_sections: Any) -> list[Array]:
    """Split an array of two or more axes along the first."""
    return split(_with_axes(ary, 2, "vsplit"), indices_or_sections, 0)


def dsplit(ary: Operand, indices_or_sections: Any) -> list[Array]:
    """Split an array along its third axis."""
    return split(_with_axes(ary, 3, "dsplit"), indices_or_sections, 2)
