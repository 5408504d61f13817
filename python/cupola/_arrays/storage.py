"""Saving, pickling and copying arrays."""

from __future__ import annotations

import copy
import io
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from cupola._core.arrays import ArrayBase, apply, asarray

from .creation import asnumpy
from .dtypes import is_ml_float, to_dtype

if TYPE_CHECKING:
    from .annotations import Operand
    from .array import Array

__all__ = ["load", "save", "unpickle_array"]

_Array = TypeVar("_Array", bound=ArrayBase)

_PICKLE_VERSION = 1


def save(file: Any, x: Operand, /) -> None:
    """Write x to a path or open file in NumPy's .npy format, as numpy.save does."""
    host = asnumpy(x)
    # The format has no names for bfloat16 and float8, so they go as plain bytes.
    plain = host.view(f"V{host.itemsize}") if is_ml_float(host.dtype) else host
    np.save(file, plain, allow_pickle=False)


def load(file: Any, /) -> Array:
    """Read the array in a .npy file onto the device."""
    host = np.load(file, allow_pickle=False)
    if not isinstance(host, np.ndarray):
        host.close()
        raise ValueError("the file holds several arrays; open it with numpy.load, and use asarray")
    return asarray(host)


def _as_instance(cls: type[_Array], fresh: ArrayBase) -> _Array:
    """Like pickle and copy themselves, this does not run the __init__ of a subclass."""
    array = cls.__new__(cls)
    memory = {"gpudata": fresh.gpudata, "strides": fresh.strides}
    ArrayBase.__init__(array, fresh.shape, fresh.dtype, fresh.allocator, **memory)
    return array


def duplicate(array: _Array, memo: dict[int, Any] | None) -> _Array:
    """Copy the elements on the device, and the attributes: deeply if there is a `memo`."""
    result = _as_instance(type(array), apply("copy", array, allocator=array.allocator))
    if memo is not None:
        memo[id(array)] = result
    vars(result).update(vars(array) if memo is None else copy.deepcopy(vars(array), memo))
    return result


def pickled(array: ArrayBase) -> tuple[Any, ...]:
    """Return what __reduce__ does. The .npy format outlives the module paths in NumPy's pickles."""
    npy = io.BytesIO()
    save(npy, array)
    named = (array.dtype.name,) if is_ml_float(array.dtype) else ()
    arguments = (_PICKLE_VERSION, type(array), npy.getvalue(), *named)
    return unpickle_array, arguments, vars(array) or None


def unpickle_array(version: int, cls: type[_Array], npy: bytes, dtype: str | None = None) -> _Array:
    """Rebuild a pickled array on the current device. Pickles name this function."""
    if version != _PICKLE_VERSION:
        raise ValueError(f"this array was pickled in format {version}, which needs a newer Cupola")
    if npy.startswith(b"{'descr': '<f1'", 10):  # as older pickles have it, and NumPy cannot read
        npy, dtype = npy.replace(b"<f1", b"|V1", 1), "float8_e5m2"
    array = load(io.BytesIO(npy))
    return _as_instance(cls, array if dtype is None else array.view(to_dtype(dtype)))
