"""Our rows in dask.array's tables, and the backend that `array.backend = "cupola"` selects.

This loads while cupola.Array or dask.array is still being imported, so it looks up none of
cupola's names until a function is called.
"""

from __future__ import annotations

import sys
from typing import Any

import dask.array as da
import numpy as np
from dask.array import dispatch
from dask.array.backends import ArrayBackendEntrypoint, array_creation_dispatch
from dask.utils import Dispatch

# The array API namespace, as Array.__array_namespace__ gives it to Dask.
xp: Any = sys.modules["cupola"]
_to_device = Dispatch("to_cupola")


@_to_device.register(object)
def upload(chunk: Any, **options: Any) -> Any:
    """Return a chunk as a device array."""
    return xp.asarray(chunk, **options)


def _download(chunk: Any) -> Any:
    return chunk.get()


def _empty(shape: Any, dtype: Any = float) -> Any:
    return xp.empty(shape, dtype)


def _count(chunk: Any, **options: Any) -> Any:
    """Return a mean's divisors. Dask's own are NumPy arrays, as large as the result, to upload."""
    counts = dispatch.numel_lookup.dispatch(np.ndarray)(chunk, **options)
    if not isinstance(counts, np.ndarray):
        return counts
    count = counts.flat[0] if counts.size else 0
    return xp.full_like(chunk, count, counts.dtype, shape=counts.shape)


def _create(name: str, keyword: str, *args: Any, **options: Any) -> Any:
    """Call the NumPy backend's function, which makes chunks like the array under `keyword`."""
    if options.get(keyword) is None:
        options[keyword] = xp.zeros(())
    return getattr(array_creation_dispatch.dispatch("numpy"), name)(*args, **options)


class Backend(ArrayBackendEntrypoint):
    """Makes Dask's new arrays, random ones too, from chunks on the device."""

    @classmethod
    def to_backend_dispatch(cls) -> Any:
        return _to_device

    @classmethod
    def to_backend(cls, data: Any, **options: Any) -> Any:
        if isinstance(data._meta, xp.Array):
            return data
        return data.map_blocks(upload, **options)

    @property
    def RandomState(self) -> type:
        return xp.random.RandomState

    @property
    def default_bit_generator(self) -> type:
        from .bit_generator import Philox

        return Philox

    @staticmethod
    def arange(*args: Any, **options: Any) -> Any:
        return _create("arange", "like", *args, **options)

    @staticmethod
    def empty(*args: Any, **options: Any) -> Any:
        return _create("empty", "meta", *args, **options)

    @staticmethod
    def full(*args: Any, **options: Any) -> Any:
        return _create("full", "meta", *args, **options)

    @staticmethod
    def ones(*args: Any, **options: Any) -> Any:
        return _create("ones", "meta", *args, **options)

    @staticmethod
    def zeros(*args: Any, **options: Any) -> Any:
        return _create("zeros", "meta", *args, **options)


def register(array_class: type) -> None:
    """Fill the tables whose default does not reach us through NumPy's protocols."""
    da.register_chunk_type(array_class)
    percentile = dispatch.percentile_lookup
    percentile.register(array_class, percentile.dispatch(np.ndarray))
    dispatch.empty_lookup.register(array_class, _empty)
    dispatch.numel_lookup.register(array_class, _count)
    dispatch.to_numpy_dispatch.register(array_class, _download)
    array_creation_dispatch.register_backend("cupola", Backend())
