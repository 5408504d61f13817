"""Sharing arrays with other libraries: DLPack, the CUDA array interface and raw pointers."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola import _core, _pytorch
from cupola.device import Device
from cupola.errors import InvalidValueError, UnsupportedError
from cupola.streams import current_stream

if TYPE_CHECKING:
    from cupola._arrays.array import Array
    from cupola.memory import Shape

_CPU, _CUDA, _PINNED = 1, 2, 3  # DLPack's device types
_HOST = (_CPU, 0)
_READ_ONLY, _IS_COPIED = 1, 2
_NO_STREAM, _LEGACY_STREAM, _PER_THREAD_STREAM = -1, 1, 2

# The wrapped streams that each array's interface has named, by the array's id and their handles.
_named_streams: dict[int, dict[int, _core.Stream]] = {}


class _InContextOf:
    """Makes an array's context current, since a stream's handle has a meaning only there."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __enter__(self) -> None:
        self.pushed = _core.push_context_of(self.array)

    def __exit__(self, *exception: object) -> None:
        if self.pushed:
            _core.pop_context()


def _consumer_stream(stream: int | None) -> _core.Stream | None:
    handle = _LEGACY_STREAM if stream is None else operator.index(stream)
    if handle < _NO_STREAM:
        raise InvalidValueError(f"{stream} is no stream handle")
    return None if handle == _NO_STREAM else _core.Stream._from_handle(handle)


def _name_current_stream(array: Any) -> int:
    """Return a handle that stays valid while `array` lives, as the array interface demands."""
    stream = current_stream()
    if stream._is_wrapped:  # the handles of our own streams outlive them
        if id(array) not in _named_streams:
            import weakref

            weakref.finalize(array, _named_streams.pop, id(array), None)
        _named_streams.setdefault(id(array), {}).setdefault(stream.handle, stream)
    return stream.handle or _LEGACY_STREAM


class Sharing:
    """The methods by which other libraries take an array, with no copy."""

    __slots__ = ()

    def __dlpack_device__(self: Any) -> tuple[int, int]:
        return _core.dlpack_device(self)

    def __dlpack__(
        self: Any,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Return a DLPack capsule whose tensor is ready for work on `stream`."""
        versioned = max_version is not None and max_version[0] >= 1
        if dl_device is not None and tuple(dl_device) != _core.dlpack_device(self):
            if tuple(dl_device) != _HOST or copy is False:
                raise BufferError(
                    f"an array on DLPack device {_core.dlpack_device(self)} can go to "
                    f"{tuple(dl_device)} only as a copy, and only if that is the host"
                )
            modern = versioned and np.lib.NumpyVersion(np.__version__) >= "2.1.0"
            _core.follow_array(self)
            return self.get().__dlpack__(**({"max_version": max_version} if modern else {}))
        if not copy and _pytorch.would_abort_on_capsule(self.strides, max_version):
            if copy is False:
                raise BufferError("PyTorch cannot share a reversed view; allow a copy")
            copy = True
        with _InContextOf(self):
            read_only = _core.follow_array(self) and not copy
            if read_only and not versioned:
                raise BufferError("DLPack before version 1 cannot mark an array read-only; copy it")
            array = self.copy() if copy else self
            flags = _READ_ONLY * read_only | _IS_COPIED * bool(copy)
            try:
                if versioned:
                    return _core.to_dlpack(array, _consumer_stream(stream), flags)
                return _core.to_legacy_dlpack(array, _consumer_stream(stream))
            except UnsupportedError as error:
                raise BufferError(str(error)) from None

    @property
    def __cuda_array_interface__(self: Any) -> dict[str, Any]:
        with _InContextOf(self):
            return {
                "version": 3,
                "shape": self.shape,
                "typestr": self.dtype.str,
                "descr": self.dtype.descr,
                "data": _core.share(self),
                "strides": _pytorch.guard(self._interface_strides()),
                "stream": self._interface_stream(),
            }

    def _interface_strides(self: Any) -> tuple[int, ...] | None:
        return None if self.flags.c_contiguous else self.strides

    def _interface_stream(self) -> int | None:
        return _name_current_stream(self)

    def as_buffer(self: Any, size: int, offset: int = 0) -> memoryview:
        """Return a writable buffer of `size` bytes at the device address, as for a CUDA-aware MPI.

        The host must not read it, and the work queued on the array must end before its use.
        """
        if not (self.flags.c_contiguous or self.flags.f_contiguous):
            raise InvalidValueError("the array has gaps, which a buffer cannot have; copy it")
        if operator.index(offset) + operator.index(size) > self.nbytes:
            raise InvalidValueError(
                f"{size} bytes at offset {offset} run past the array's end, at {self.nbytes}"
            )
        view = _core.memory_view(self, size, offset)
        return view.toreadonly() if self._read_only else view

    @property
    def _as_parameter_(self) -> Any:
        """The address, for ctypes. A plain int would be cut to 32 bits."""
        import ctypes

        return ctypes.c_void_p(_core.share(self)[0])


def from_pointer(
    address: Any,
    shape: Shape,
    dtype: Any,
    *,
    strides: Sequence[int] | None = None,
    owner: object = None,
    read_only: bool = False,
) -> Array:
    """Return an array over device memory that other code allocated.

    `address` is an integer or a ctypes pointer, and `strides` are in bytes. The driver must know
    the address, and every element must lie in its allocation. `owner` is kept alive until the
    array, its views and the work queued on them are gone.
    """
    from cupola.memory import read_shape

    shape = read_shape(shape)
    if strides is not None and len(strides) != len(shape):
        raise InvalidValueError(f"the strides {tuple(strides)} do not match the shape {shape}")
    steps = () if strides is None else tuple(strides)
    return _core.from_pointer(_address(address), shape, np.dtype(dtype), steps, owner, read_only)


def _address(address: Any) -> int:
    if not hasattr(address, "__index__") or isinstance(address, bool):
        import ctypes

        if isinstance(address, (ctypes.c_void_p, ctypes._Pointer)):
            return ctypes.cast(address, ctypes.c_void_p).value or 0
        raise TypeError(
            f"a {type(address).__name__} is no address; pass an integer or a ctypes pointer"
        )
    number = operator.index(address)
    if not 0 <= number < 2**64:
        raise InvalidValueError(f"{number} is no address")
    return number


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Array:
    """Return an array that shares the memory of a DLPack producer, or of its capsule.

    The current stream waits for the producer's work. Data in host memory is uploaded, unless
    `copy` is False.
    """
    from cupola import asarray

    if isinstance(x, Sharing) or not hasattr(x, "__dlpack__"):
        array: Any = x if isinstance(x, Sharing) else _take_capsule(x)
    elif x.__dlpack_device__()[0] != _CPU:
        array = _from_producer(x)
    elif copy is False:
        raise BufferError("the data is in host memory, so it has to be copied to the device")
    else:
        return asarray(np.from_dlpack(x), device=device)
    return asarray(array, device=device, copy=copy)


def _take_capsule(capsule: Any) -> Array:
    try:
        return _core.from_capsule(capsule)
    except UnsupportedError as error:
        raise BufferError(str(error)) from None


def _from_producer(producer: Any) -> Array:
    kind, index = producer.__dlpack_device__()
    if kind == _CUDA and index != _core.current_context().device:
        with Device(index):
            return _from_producer(producer)
    stream = _core.Stream._current().handle or _LEGACY_STREAM
    # Host memory has no streams. PyTorch refuses the per-thread one, which follows the legacy one.
    named = None if kind == _PINNED else _LEGACY_STREAM if stream == _PER_THREAD_STREAM else stream
    try:
        capsule = producer.__dlpack__(stream=named, max_version=(1, 0))
    except TypeError:
        capsule = producer.__dlpack__(stream=named)
    return _take_capsule(capsule)


def _from_interface(producer: Any, interface: dict[str, Any]) -> Array:
    if interface.get("mask") is not None:
        raise UnsupportedError("masked arrays cannot be shared; pass their data and mask apart")
    dtype = np.dtype(interface["typestr"])
    if dtype.kind == "V" and "descr" in interface:
        dtype = np.lib.format.descr_to_dtype(interface["descr"])
    address, read_only = interface["data"]
    array = from_pointer(
        address or 0,
        interface["shape"],
        dtype,
        strides=interface.get("strides"),
        owner=producer,
        read_only=read_only,
    )
    if interface.get("stream") is not None:
        with _InContextOf(array):
            _core.Stream._current().wait_for(_core.Stream._from_handle(interface["stream"]))
    return array


def view_of_foreign(x: Any) -> Array | None:
    """Return an array over another library's device array, or None for any other object."""
    kind = x.__dlpack_device__()[0] if hasattr(x, "__dlpack_device__") else _CPU
    if kind == _PINNED and hasattr(x, "__array__"):
        return None  # pinned or not, a host array is uploaded
    # DLPack comes first: PyTorch and JAX name no stream in their array interfaces.
    if kind != _CPU:
        return _from_producer(x)
    interface = getattr(x, "__cuda_array_interface__", None)
    return None if interface is None else _from_interface(x, interface)
