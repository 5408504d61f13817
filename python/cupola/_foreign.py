"""Takes other libraries' device arrays: by DLPack, the CUDA array interface or an address."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola import _core
from cupola._allocation import Shape, read_shape
from cupola._arrays.dtypes import is_ml_float, to_dtype
from cupola._sharing import (
    DLPACK_CPU,
    DLPACK_CUDA,
    DLPACK_PINNED,
    FLOAT8_E5M2_TYPESTR,
    LEGACY_STREAM,
    PER_THREAD_STREAM,
    InContextOf,
)
from cupola.device import Device
from cupola.errors import InvalidValueError, UnsupportedError

if TYPE_CHECKING:
    from cupola._arrays.array import Array


def _is_dense(shape: Sequence[int], strides: Sequence[int], itemsize: int) -> bool:
    for extent, stride in zip(shape, strides, strict=True):
        if extent != 1 and stride != itemsize:
            return False
        itemsize *= extent
    return True


def _dtype_of_typestr(typestr: str) -> np.dtype[Any]:
    return to_dtype("float8_e5m2" if typestr == FLOAT8_E5M2_TYPESTR else typestr)


def summarize_interface(interface: Mapping[str, Any]) -> tuple[int, np.dtype[Any], bool, int]:
    """The address, dtype, gaps and stream (or 0) of a `__cuda_array_interface__`."""
    dtype = _dtype_of_typestr(interface["typestr"])
    shape, strides = interface["shape"], interface.get("strides")
    contiguous = (
        strides is None
        or 0 in shape
        or _is_dense(shape, strides, dtype.itemsize)
        or _is_dense(shape[::-1], strides[::-1], dtype.itemsize)
    )
    return int(interface["data"][0] or 0), dtype, not contiguous, int(interface.get("stream") or 0)


def view_of_address(
    address: Any,
    shape: Shape,
    dtype: Any,
    strides: Sequence[int] | None,
    owner: object,
    read_only: bool,
) -> Array:
    """See cupola.from_pointer."""
    shape = read_shape(shape)
    if strides is not None and len(strides) != len(shape):
        raise InvalidValueError(f"the strides {tuple(strides)} do not match the shape {shape}")
    steps = () if strides is None else tuple(strides)
    return _core.from_pointer(_address(address), shape, to_dtype(dtype), steps, owner, read_only)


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


def take_capsule(capsule: Any) -> Array:
    try:
        return _core.from_capsule(capsule)
    except UnsupportedError as error:
        raise BufferError(str(error)) from None


def from_producer(producer: Any) -> Array:
    kind, index = producer.__dlpack_device__()
    if kind == DLPACK_CUDA and index != _core.current_context().device:
        with Device(index):
            return from_producer(producer)
    stream = _core.Stream._current().handle or LEGACY_STREAM
    # Host memory has no streams. PyTorch refuses the per-thread one, which follows the legacy one.
    named = (
        None if kind == DLPACK_PINNED else LEGACY_STREAM if stream == PER_THREAD_STREAM else stream
    )
    try:
        capsule = producer.__dlpack__(stream=named, max_version=(1, 0))
    except TypeError:
        capsule = producer.__dlpack__(stream=named)
    return take_capsule(capsule)


def _from_interface(producer: Any, interface: dict[str, Any]) -> Array:
    if interface.get("mask") is not None:
        raise UnsupportedError("masked arrays cannot be shared; pass their data and mask apart")
    dtype = _dtype_of_typestr(interface["typestr"])
    if dtype.kind == "V" and "descr" in interface:
        dtype = np.lib.format.descr_to_dtype(interface["descr"])
    own = getattr(producer, "dtype", None)  # which may tell what the plain bytes are
    if isinstance(own, np.dtype) and is_ml_float(own) and dtype.str == f"|V{own.itemsize}":
        dtype = own
    address, read_only = interface["data"]
    array = view_of_address(
        address or 0,
        interface["shape"],
        dtype,
        strides=interface.get("strides"),
        owner=producer,
        read_only=read_only,
    )
    if interface.get("stream") is not None:
        with InContextOf(array):
            _core.Stream._current().wait_for(_core.Stream._from_handle(interface["stream"]))
    return array


def view_of_foreign(x: Any) -> Array | None:
    """Return an array over another library's device array, or None for any other object."""
    kind = x.__dlpack_device__()[0] if hasattr(x, "__dlpack_device__") else DLPACK_CPU
    if kind == DLPACK_PINNED and hasattr(x, "__array__"):
        return None  # pinned or not, a host array is uploaded
    # DLPack comes first: PyTorch and JAX name no stream in their array interfaces.
    if kind != DLPACK_CPU:
        return from_producer(x)
    interface = getattr(x, "__cuda_array_interface__", None)
    return None if interface is None else _from_interface(x, interface)
