"""The `flat` attribute of an array."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .indexing import as_values, cycled

if TYPE_CHECKING:
    from collections.abc import Iterator

    from .annotations import Operand
    from .array import Array


class Flat:
    """The elements of an array as one sequence, in C order."""

    __slots__ = ("base",)

    def __init__(self, base: Array) -> None:
        self.base = base

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Array]:
        return map(self.base.__getitem__, np.ndindex(self.base.shape))

    def __eq__(self, other: Any) -> Any:
        return self.base.reshape(-1) == _elements(other)

    def __ne__(self, other: Any) -> Any:
        return self.base.reshape(-1) != _elements(other)

    def __getitem__(self, key: Any) -> Array:
        return self.base.reshape(-1)[key].copy()

    def __setitem__(self, key: Any, value: Operand) -> None:
        """As in NumPy, the values repeat or are cut off to fill the selection."""
        array = self.base
        vector = array.ravel()
        values = as_values(value, array.dtype, array).reshape(-1)
        if values.size > 1:
            selected = vector[key]
            values = cycled(values, selected.size).reshape(selected.shape)
        if values.size > 0:
            vector[key] = values
        if not array.flags.c_contiguous:
            array[...] = vector.reshape(array.shape)


def _elements(value: Any) -> Any:
    return value.base.reshape(-1) if isinstance(value, Flat) else value
