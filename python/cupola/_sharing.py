"""Gives our arrays to other libraries, through DLPack and the CUDA array interface."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from cupola import _core, _pytorch
from cupola.errors import InvalidValueError, UnsupportedError
from cupola.streams import current_stream

# DLPack's device types, and its numbers for the streams that have no handle.
DLPACK_CPU, DLPACK_CUDA, DLPACK_PINNED = 1, 2, 3
_NO_STREAM, LEGACY_STREAM, PER_THREAD_STREAM = -1, 1, 2

_HOST = (DLPACK_CPU, 0)

# What NumPy writes for this dtype, and cannot read.
FLOAT8_E5M2_TYPESTR = "<f1"

# The wrapped streams that each array's interface has named, by the array's id and their handles.
_named_streams: dict[int, dict[int, _core.Stream]] = {}


class InContextOf:
    """Makes an array's context current, since a stream's handle has a meaning only there."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __enter__(self) -> None:
        self.pushed = _core.push_context_of(self.array)

    def __exit__(self, *exception: object) -> None:
        if self.pushed:
            _core.pop_context()


def _consumer_stream(stream: int | None) -> _core.Stream | None:
    handle = LEGACY_STREAM if stream is None else operator.index(stream)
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
    return stream.handle or LEGACY_STREAM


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
        with InContextOf(self):
            read_only = _core.follow_array(self) and not copy
            if read_only and not versioned:
                raise BufferError("DLPack before version 1 cannot mark an array read-only; copy it")
            array = self.copy() if copy else self
            flags = _core.DLPACK_READ_ONLY * read_only | _core.DLPACK_IS_COPIED * bool(copy)
            try:
                if versioned:
                    return _core.to_dlpack(array, _consumer_stream(stream), flags)
                return _core.to_legacy_dlpack(array, _consumer_stream(stream))
            except UnsupportedError as error:
                raise BufferError(str(error)) from None

    @property
    def __cuda_array_interface__(self: Any) -> dict[str, Any]:
        # The interface has no names for bfloat16 and float8, so they go as plain bytes.
        dtype = np.dtype("V1") if self.dtype.str == FLOAT8_E5M2_TYPESTR else self.dtype
        with InContextOf(self):
            return {
                "version": 3,
                "shape": self.shape,
                "typestr": dtype.str,
                "descr": dtype.descr,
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
        return _core.memory_view(self, size, offset, self._read_only)

    @property
    def _as_parameter_(self) -> Any:
        """The address, for ctypes. A plain int would be cut to 32 bits."""
        import ctypes

        return ctypes.c_void_p(_core.share(self)[0])
