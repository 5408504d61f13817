"""Copies between contexts, to and from CUDA arrays, and in two and three dimensions."""

from __future__ import annotations

import operator
from typing import Any

from cupola import _core
from cupola._texels import ARRAY, DEVICE, HOST, Side, side
from cupola.errors import InvalidValueError, LogicError

from .constants import memory_type
from .context import Context
from .device_memory import size_of


def _unwrap(context: Context | None) -> _core.Context | None:
    return None if context is None else context._context


def memcpy_peer(
    dest: Any,
    src: Any,
    size: int,
    dest_context: Context | None = None,
    src_context: Context | None = None,
) -> None:
    """Copy bytes between the memory of two contexts."""
    _core.memcpy_peer(dest, src, size, _unwrap(dest_context), _unwrap(src_context))


def memcpy_peer_async(
    dest: Any,
    src: Any,
    size: int,
    dest_context: Context | None = None,
    src_context: Context | None = None,
    stream: _core.Stream | None = None,
) -> None:
    """Like `memcpy_peer`, on a stream."""
    _core.memcpy_peer_async(dest, src, size, _unwrap(dest_context), _unwrap(src_context), stream)


def _copy_row(to: Side, source: Side, size: int) -> None:
    _core.copy_box(to, source, (size, 1, 1), None, False)


def memcpy_dtoa(ary: _core.CudaArray, index: int, src: Any, len: int) -> None:
    """Copy `len` bytes from the device to byte `index` of a one-dimensional Array."""
    _copy_row(side(ARRAY, ary, index), side(DEVICE, src), len)


def memcpy_atod(dest: Any, ary: _core.CudaArray, index: int, len: int) -> None:
    """Copy `len` bytes from byte `index` of a one-dimensional Array to the device."""
    _copy_row(side(DEVICE, dest), side(ARRAY, ary, index), len)


def memcpy_htoa(ary: _core.CudaArray, index: int, src: Any) -> None:
    """Copy a buffer to byte `index` of a one-dimensional Array."""
    _copy_row(side(ARRAY, ary, index), side(HOST, src), size_of(src))


def memcpy_atoh(dest: Any, ary: _core.CudaArray, index: int) -> None:
    """Fill a buffer from byte `index` of a one-dimensional Array."""
    _copy_row(side(HOST, dest), side(ARRAY, ary, index), size_of(dest))


def memcpy_atoa(
    dest: _core.CudaArray, dest_index: int, src: _core.CudaArray, src_index: int, len: int
) -> None:
    """Copy `len` bytes between one-dimensional Arrays."""
    _copy_row(side(ARRAY, dest, dest_index), side(ARRAY, src, src_index), len)


class _Address:
    """`src_device` or `dst_device`: reads as an int, but keeps the allocation that it was given."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.memory = "_" + name.replace("device", "memory")
        self.memory_type = name.replace("device", "memory_type")

    def __get__(self, copy: Memcpy2D | None, owner: type) -> Any:
        if copy is None:
            return self
        memory = getattr(copy, self.memory)
        if memory is None or getattr(copy, self.memory_type) in (HOST, ARRAY):
            return 0
        return operator.index(_core.pointer(memory))

    def __set__(self, copy: Memcpy2D, memory: Any) -> None:
        setattr(copy, self.memory, memory)


class Memcpy2D:
    """A copy of `height` rows of `width_in_bytes`. Describe both sides, then call it."""

    src_x_in_bytes = src_y = src_pitch = src_memory_type = 0
    dst_x_in_bytes = dst_y = dst_pitch = dst_memory_type = 0
    width_in_bytes = height = 0
    src_device = _Address()
    dst_device = _Address()
    _src_memory: Any = None
    _dst_memory: Any = None

    def set_src_host(self, buffer: Any) -> None:
        """Copy from a Python buffer."""
        self.src_memory_type, self._src_memory = memory_type.HOST, buffer

    def set_src_device(self, devptr: Any) -> None:
        """Copy from device memory."""
        self.src_memory_type, self._src_memory = memory_type.DEVICE, _core.pointer(devptr)

    def set_src_array(self, array: _core.CudaArray) -> None:
        """Copy from an Array."""
        self.src_memory_type, self._src_memory = memory_type.ARRAY, array

    def set_src_unified(self, buffer: Any) -> None:
        """Copy from a buffer that may lie on the host or on a device."""
        self.src_memory_type, self._src_memory = memory_type.UNIFIED, buffer

    def set_dst_host(self, buffer: Any) -> None:
        """Copy to a Python buffer."""
        self.dst_memory_type, self._dst_memory = memory_type.HOST, buffer

    def set_dst_device(self, devptr: Any) -> None:
        """Copy to device memory."""
        self.dst_memory_type, self._dst_memory = memory_type.DEVICE, _core.pointer(devptr)

    def set_dst_array(self, array: _core.CudaArray) -> None:
        """Copy to an Array."""
        self.dst_memory_type, self._dst_memory = memory_type.ARRAY, array

    def set_dst_unified(self, buffer: Any) -> None:
        """Copy to a buffer that may lie on the host or on a device."""
        self.dst_memory_type, self._dst_memory = memory_type.UNIFIED, buffer

    def __call__(self, stream: _core.Stream | bool | None = None, *, aligned: bool = True) -> None:
        """Copy and wait or, given a stream, queue the copy. Any alignment works."""
        queue = None if isinstance(stream, int) else stream
        extent = self.width_in_bytes, self.height, getattr(self, "depth", 1)
        _core.copy_box(self._side("dst"), self._side("src"), extent, queue, queue is not None)

    def _side(self, name: str) -> Side:
        def field(suffix: str) -> Any:
            return getattr(self, f"{name}_{suffix}", 0)

        memory = getattr(self, f"_{name}_memory")
        if memory is None or not field("memory_type"):
            raise LogicError(f"call set_{name}_host, set_{name}_device or set_{name}_array first")
        if field("lod"):
            raise InvalidValueError(f"{name}_lod must be 0")
        return (
            field("memory_type"),
            memory,
            field("x_in_bytes"),
            field("y"),
            field("z"),
            field("pitch"),
            field("height"),
            _unwrap(getattr(self, f"_{name}_context", None)),
        )


class Memcpy3D(Memcpy2D):
    """A copy of `depth` planes, which lie `src_height` and `dst_height` rows apart."""

    src_z = src_height = src_lod = 0
    dst_z = dst_height = dst_lod = 0
    depth = 0


class Memcpy3DPeer(Memcpy3D):
    """A Memcpy3D between two contexts."""

    def set_src_context(self, ctx: Context) -> None:
        """Name the context of the source."""
        self._src_context = ctx

    def set_dst_context(self, ctx: Context) -> None:
        """Name the context of the destination."""
        self._dst_context = ctx
