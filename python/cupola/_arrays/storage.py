"""Saving, pickling and copying arrays."""

from __future__ import annotations

import copy
import io
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from cupola._core.arrays import ArrayBase, apply, asarray

from .creation import asnumpy
from .dtypes import is_ml_float, to_dtype

if TYPE_CHECKING:
    from .annotations import Operand
    from .array import Array

__all__ = ["load", "save", "savez", "savez_compressed", "unpickle_array"]

_Array = TypeVar("_Array", bound=ArrayBase)

_PICKLE_VERSION = 1


def _storable(x: Operand) -> np.ndarray[Any, Any]:
    # The format has no names for bfloat16 and float8, so they go as plain bytes.
    host = asnumpy(x)
    return host.view(f"V{host.itemsize}") if is_ml_float(host.dtype) else host


def save(file: Any, arr: Operand, allow_pickle: bool = True) -> None:
    """Write an array to a path or open file in NumPy's .npy format. Nothing is ever pickled."""
    np.save(file, _storable(arr), allow_pickle=False)


def _save_several(write: Any, file: Any, args: tuple[Operand, ...], kwds: dict[str, Any]) -> None:
    unnamed, named = list(map(_storable, args)), {name: _storable(x) for name, x in kwds.items()}
    if any(host.dtype.hasobject for host in (*unnamed, *named.values())):
        raise ValueError("arrays of Python objects cannot be saved; use numpy.savez for those")
    write(file, *unnamed, **named)


def savez(file: Any, *args: Operand, allow_pickle: bool = True, **kwds: Operand) -> None:
    """Write arrays to a .npz archive, under their keywords or as arr_0, arr_1 and so on."""
    _save_several(np.savez, file, args, kwds)


def savez_compressed(file: Any, *args: Operand, allow_pickle: bool = True, **kwds: Operand) -> None:
    """Do what `savez` does, and compress the archive."""
    _save_several(np.savez_compressed, file, args, kwds)


class Archive(Mapping[str, "Array"]):
    """The arrays of an open .npz file by name. Each look-up reads one onto the current device."""

    def __init__(self, archive: Any) -> None:
        self._archive = archive
        self.files: list[str] = archive.files

    def __getitem__(self, name: str) -> Array:
        return asarray(self._archive[name])

    def __contains__(self, name: object) -> bool:
        return name in self.files

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __repr__(self) -> str:
        return f"<archive of the arrays {self.files}>"

    def __enter__(self) -> Archive:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the file. Arrays that were read from it remain."""
        self._archive.close()


def load(
    file: Any,
    mmap_mode: Any = None,
    allow_pickle: bool = False,
    fix_imports: bool = True,
    encoding: Any = "ASCII",
    *,
    max_header_size: int = 10000,
) -> Any:
    """Read the array in a .npy file onto the device, or open a .npz file as a mapping of arrays.

    Nothing is ever unpickled. `mmap_mode` may be "r" or "c", which spare the copy in host memory.
    """
    if mmap_mode not in (None, "r", "c"):
        raise ValueError(f"a device array cannot write to its file, as {mmap_mode=} asks; use save")
    host = np.load(file, mmap_mode, False, fix_imports, encoding, max_header_size=max_header_size)
    return asarray(host) if isinstance(host, np.ndarray) else Archive(host)


def tobytes(array: ArrayBase, /, order: Any = "C") -> bytes:
    """Wait, and return the bytes of the elements in C or Fortran order."""
    if order in ("A", "a"):
        order = "F" if array.flags.f_contiguous else "C"
    return array.get().tobytes(order)


def tofile(array: ArrayBase, fid: Any, /, sep: str = "", format: str = "%s") -> None:
    """Wait, and write the elements in C order to a path or open file: as text if `sep` is given."""
    array.get().tofile(fid, sep, format)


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
    if npy.startswith(b"{'descr': '<f1'", 10):  # the first release's float8_e5m2
        npy, dtype = npy.replace(b"<f1", b"|V1", 1), "float8_e5m2"
    array = load(io.BytesIO(npy))
    return _as_instance(cls, array if dtype is None else array.view(to_dtype(dtype)))


# A pickle must have the same bytes, whichever of the package's names have been loaded.
unpickle_array.__module__ = "cupola"
