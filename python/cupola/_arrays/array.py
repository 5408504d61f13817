"""cupola.Array. Its operators, subscripts and frequent methods are those of its base, in C."""

from __future__ import annotations

import math
import operator
import sys
from types import GenericAlias
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from cupola import _dask
from cupola._core import arrays as _core
from cupola._lazy import LazyFunctions
from cupola._sharing import Sharing

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import ModuleType

    from cupola._dask import tokens
    from cupola._routines import partitions, selection
    from cupola.device import Device

    from . import devices, elementwise, manipulation, products, searching, statistics, storage
    from .flat import Flat
else:
    devices = LazyFunctions("cupola._arrays.devices")
    elementwise = LazyFunctions("cupola._arrays.elementwise")
    manipulation = LazyFunctions("cupola._arrays.manipulation")
    products = LazyFunctions("cupola._arrays.products")
    partitions = LazyFunctions("cupola._routines.partitions")
    searching = LazyFunctions("cupola._arrays.searching")
    selection = LazyFunctions("cupola._routines.selection")
    statistics = LazyFunctions("cupola._arrays.statistics")
    storage = LazyFunctions("cupola._arrays.storage")
    tokens = LazyFunctions("cupola._dask.tokens")

__all__ = ["Array"]


class Derived:
    """A property that an instance can override by assignment, as subclasses of GPUArray do."""

    def __init__(self, getter: Callable[[Any], Any]) -> None:
        self._getter = getter
        self.__doc__ = getter.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else self._getter(instance)


class Fixed(Derived):
    """A `Derived` that only subclasses may assign, since on cupola.Array it would do nothing."""

    def __init__(self, getter: Callable[[Any], Any], advice: str) -> None:
        super().__init__(getter)
        self._advice = advice

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None or type(instance) is Array or self._name not in vars(instance):
            return super().__get__(instance, owner)
        return vars(instance)[self._name]

    def __set__(self, instance: object, value: object) -> None:
        if type(instance) is Array:
            raise AttributeError(f"{self._name} cannot be assigned; {self._advice}")
        vars(instance)[self._name] = value

    def __delete__(self, instance: object) -> None:
        if self._name not in vars(instance):
            raise AttributeError(f"{self._name} was not assigned, so it cannot be deleted")
        del vars(instance)[self._name]


class Array(_core.ArrayBase, Sharing):
    """An n-dimensional array in device memory, with NumPy 2's semantics.

    Make one with `asarray`, `zeros`, `arange` and their kin, and read it with `get`. Operations do
    not wait for the device, and elementwise ones are fused into as few kernels as possible.
    """

    __module__ = "cupola"
    __slots__ = ()

    device = Fixed(devices.device_of, "to_device() gives a copy on another device")
    mT = Fixed(products.matrix_transpose, "assign to x.mT[...] to set the elements")

    argpartition = partitions.argpartition
    argsort = searching.argsort
    choose = selection.choose
    cumprod = statistics.cumprod
    cumsum = statistics.cumsum
    diagonal = products.diagonal
    nonzero = searching.nonzero
    put = searching.put
    repeat = manipulation.repeat
    round = elementwise.round
    searchsorted = searching.searchsorted
    std = statistics.std
    swapaxes = manipulation.swapaxes
    take = searching.take
    tobytes = storage.tobytes
    tofile = storage.tofile
    trace = products.trace
    var = statistics.var

    __class_getitem__: Any = classmethod(GenericAlias)
    __dask_tokenize__ = tokens.token_of
    # Dask ranks chunks by it. This is above NumPy's array, and below the classes that wrap arrays.
    __array_priority__ = 1.0

    @property
    def flat(self) -> Flat:
        """The elements as one sequence in C order, to iterate over, index or assign."""
        from .flat import Flat

        return Flat(self)

    @flat.setter
    def flat(self, value: Any) -> None:
        self.flat[:] = value

    def sort(
        self,
        axis: int = -1,
        kind: str | None = None,
        order: None = None,
        *,
        descending: bool = False,
        stable: bool | None = True,
    ) -> None:
        """Sort the elements along `axis`, in place."""
        self[...] = searching.sort(self, operator.index(axis), kind, order, descending=descending)

    def partition(
        self, kth: Any, axis: int = -1, kind: str | None = "introselect", order: None = None,
        descending: bool | None = None,
    ) -> None:  # fmt: skip
        """Partition the elements along `axis`, in place."""
        self[...] = partitions.partition(self, kth, operator.index(axis), kind, order, descending)

    def compress(self, condition: Any, axis: int | None = None, out: Array | None = None) -> Array:
        """Return the positions along `axis`, or the elements, where a vector is true."""
        return selection.compress(condition, self, axis, out)

    def byteswap(self, inplace: bool = False) -> Array:
        """Reverse the bytes of each number, in a copy or in place."""
        if self.dtype.kind in "SUV" and self.dtype.isbuiltin != 2:
            raise TypeError(f"only numbers have bytes to swap, not elements of {self.dtype}")
        result = self if inplace else self.copy("A")
        width = self.itemsize // (2 if self.dtype.kind == "c" else 1)
        octets = (
            result[..., None].view(np.uint8).reshape(*self.shape, self.itemsize // width, width)
        )
        octets[...] = octets[..., ::-1]
        return result

    def setfield(self, val: Any, dtype: Any, offset: int = 0) -> None:
        """Assign to what `getfield` shows."""
        self.getfield(dtype, offset)[...] = val

    def setflags(self, write: bool | None = None, align: Any = None, uic: Any = None) -> None:
        """Forbid or allow writing through this array. NumPy's other two flags mean nothing here."""
        owner = self.base
        if write and self._read_only and owner is not None and getattr(owner, "_read_only", True):
            raise ValueError("the owner of this memory forbids writing; write to a .copy()")
        if write is not None:
            self._read_only = not write

    def dumps(self) -> bytes:
        """Return a pickle of the array."""
        import pickle

        return pickle.dumps(self)

    def dump(self, file: Any) -> None:
        """Write a pickle of the array to a path or an open file."""
        if hasattr(file, "write"):
            file.write(self.dumps())
            return
        with open(file, "wb") as opened:
            opened.write(self.dumps())

    def tolist(self) -> Any:
        """Wait for the elements, and return them as nested lists of Python numbers."""
        return self.get().tolist()

    def to_numpy(self) -> np.ndarray[Any, Any]:
        """Return `get()`. By this name, xarray and Matplotlib ask for a copy on the host."""
        return self.get()

    def to_device(self, device: Device | int, /, *, stream: Any = None) -> Array:
        """Return the array if it is on `device`, and otherwise a copy that is."""
        return _core.asarray(self, device=device, stream=stream)

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __reversed__(self) -> Iterator[Array]:
        return iter(self[::-1])

    def __contains__(self, value: Any) -> bool:
        return bool(_core.any(_core.equal(self, value)))

    def __round__(self, ndigits: int | None = None) -> Any:
        if ndigits is None or self.dtype.char not in "efd" or self.size != 1:
            return round(self.item(), ndigits)
        # NumPy's digits, as the shortest Python float that stands for them.
        return float(str(round(self.get().flat[0], ndigits)))

    def __repr__(self) -> str:
        return repr(self._printed_elements())

    def __str__(self) -> str:
        return str(self._printed_elements())

    def __format__(self, specification: str) -> str:
        return format(self._printed_elements(), specification)

    def _printed_elements(self) -> np.ndarray[Any, Any]:
        """Download only the corners that NumPy shows. The pages between them are never touched."""
        options = np.get_printoptions()
        edge = options["edgeitems"]
        if self.size <= max(options["threshold"], 1 << 16) or edge < 1:
            return self.get()
        shown = np.ix_(
            *(np.r_[:edge, n - edge : n] if n > 2 * edge else np.arange(n) for n in self.shape)
        )
        host = np.zeros(self.shape, self.dtype)
        host[shown] = self[shown].get()
        return host

    def __sizeof__(self) -> int:
        """Count the elements on the device too, since Dask's workers spill by this size."""
        axes = zip(self.shape, self.strides, strict=True)
        stored = math.prod(length if stride else min(length, 1) for length, stride in axes)
        return super().__sizeof__() + stored * self.itemsize

    def __copy__(self) -> Array:
        return storage.duplicate(self, None)

    def __deepcopy__(self, memo: dict[int, Any]) -> Array:
        return storage.duplicate(self, memo)

    def __reduce__(self) -> tuple[Any, ...]:
        return storage.pickled(self)

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        # `masked + x` gives x no turn, and arrives here.
        caller = sys._getframe().f_back
        if caller and caller.f_globals.get("__name__") == "numpy.ma.core":
            raise TypeError(
                "a masked array cannot work with a device array; replace its masked elements with "
                ".filled(value), or copy the device array to the host with .get()"
            )
        raise TypeError(
            "a device array never becomes a NumPy array unasked; copy it to the host with .get()"
        )

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        """Return the module that offers the array API standard's functions."""
        from . import info

        if api_version is not None and api_version not in info.API_VERSIONS:
            raise ValueError(f"api_version must be one of {info.API_VERSIONS}, not {api_version!r}")
        return sys.modules["cupola"]


_core.set_array_class(Array)
_dask.register_when_imported(Array)
