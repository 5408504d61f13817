"""CUDA arrays, the storage of textures and surfaces, and their making from NumPy and GPU arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola import _core, _texels
from cupola._allocation import Order
from cupola.errors import InvalidValueError

from .constants import array_format

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_DTYPE_OF_FORMAT: dict[int, np.dtype[Any]] = {
    array_format.UNSIGNED_INT8: np.dtype(np.uint8),
    array_format.UNSIGNED_INT16: np.dtype(np.uint16),
    array_format.UNSIGNED_INT32: np.dtype(np.uint32),
    array_format.SIGNED_INT8: np.dtype(np.int8),
    array_format.SIGNED_INT16: np.dtype(np.int16),
    array_format.SIGNED_INT32: np.dtype(np.int32),
    array_format.HALF: np.dtype(np.float16),
    array_format.FLOAT: np.dtype(np.float32),
}


def dtype_to_array_format(dtype: DTypeLike) -> int:
    """Return the `array_format` whose channels hold `dtype`."""
    for channel_format, channel_dtype in _DTYPE_OF_FORMAT.items():
        if channel_dtype == np.dtype(dtype):
            return channel_format
    raise TypeError(
        f"a texture's channels are float16, float32 or integers of up to 32 bits, "
        f"not {np.dtype(dtype)}"
    )


def dtype_of_format(channel_format: int) -> np.dtype[Any]:
    """The inverse of `dtype_to_array_format`."""
    if channel_format not in _DTYPE_OF_FORMAT:
        raise InvalidValueError(f"{channel_format!r} is no array_format")
    return _DTYPE_OF_FORMAT[channel_format]


class ArrayDescriptor:
    """The size and format of an Array. A `height` of 0 gives one dimension."""

    width = height = format = num_channels = 0


class ArrayDescriptor3D(ArrayDescriptor):
    """An ArrayDescriptor with a `depth` and `array3d_flags`."""

    depth = flags = 0


class Array(_core.CudaArray):
    """Texels in the device's own layout."""

    def __init__(self, descriptor: ArrayDescriptor) -> None:
        super().__init__(
            descriptor.width,
            descriptor.height,
            getattr(descriptor, "depth", 0),
            dtype_of_format(descriptor.format),
            descriptor.num_channels,
            getattr(descriptor, "flags", 0),
        )

    def get_descriptor(self) -> ArrayDescriptor:
        """Return the width, the height and the format."""
        whole, descriptor = self.get_descriptor_3d(), ArrayDescriptor()
        descriptor.width, descriptor.height = whole.width, whole.height
        descriptor.format, descriptor.num_channels = whole.format, whole.num_channels
        return descriptor

    def get_descriptor_3d(self) -> ArrayDescriptor3D:
        """Return the whole description."""
        result = ArrayDescriptor3D()
        result.width, result.height, result.depth, dtype, result.num_channels, result.flags = (
            self._layout
        )
        result.format = dtype_to_array_format(dtype)
        return result


def _fastest_first(shape: tuple[int, ...], order: Order, ranks: tuple[int, ...]) -> tuple[int, ...]:
    if order not in ("C", "F"):
        raise InvalidValueError(f"the order must be 'C' or 'F', not {order!r}")
    if len(shape) not in ranks:
        wanted = " or ".join(map(str, ranks))
        raise InvalidValueError(f"the array must have {wanted} dimensions, not {len(shape)}")
    return shape[::-1] if order == "C" else shape


def _channels_of(dtype: np.dtype[Any]) -> tuple[DTypeLike, int]:
    """Wider numbers lie in several int32 channels, which pycuda-helpers.hpp joins again."""
    return (np.int32, dtype.itemsize // 4) if dtype.char in "dFD" else (dtype, 1)


def _filled(
    extents: tuple[int, ...], dtype: DTypeLike, channels: int, flags: int, source: Any
) -> Array:
    descriptor = ArrayDescriptor3D()
    descriptor.width, descriptor.height, descriptor.depth = (*extents, 0)[:3]
    descriptor.format = dtype_to_array_format(dtype)
    descriptor.num_channels, descriptor.flags = channels, flags
    array = Array(descriptor)
    _texels.fill(array, _texels.HOST if isinstance(source, np.ndarray) else _texels.DEVICE, source)
    return array


def _to_array(source: Any, order: Order, for_surface: bool) -> Array:
    extents = _fastest_first(source.shape, order, (2, 3))
    flags = _core.CUDA_ARRAY_SURFACE if for_surface else 0
    if for_surface and len(extents) == 2:
        # Source written for PyCUDA declares these as cudaSurfaceType2DLayered.
        extents, flags = (*extents, 1), flags | _core.CUDA_ARRAY_LAYERED
    if not (source.flags.c_contiguous if order == "C" else source.flags.f_contiguous):
        source = source.copy(order=order)
    return _filled(extents, *_channels_of(source.dtype), flags, source)


def np_to_array(nparray: Any, order: Order, allowSurfaceBind: bool = False) -> Array:
    """Copy a 2-D or 3-D NumPy array. x runs along the last axis in order "C", else the first."""
    return _to_array(np.asarray(nparray), order, allowSurfaceBind)


def gpuarray_to_array(gpuarray: Any, order: Order, allowSurfaceBind: bool = False) -> Array:
    """Like `np_to_array`, from a GPUArray."""
    return _to_array(gpuarray, order, allowSurfaceBind)


def matrix_to_array(matrix: Any, order: Order, allow_double_hack: bool = False) -> Array:
    """Copy a matrix, so that `tex2D(x, y)` is `matrix[y, x]` in order "C", else `matrix[x, y]`."""
    matrix = np.asarray(matrix)
    _fastest_first(matrix.shape, order, (2,))
    if not allow_double_hack:
        dtype_to_array_format(matrix.dtype)
    return _to_array(matrix, order, False)


def make_multichannel_2d_array(ndarray: Any, order: Order) -> Array:
    """Copy an array of shape (height, width, channels) in order "C", or the reverse in "F"."""
    channels, *extents = _fastest_first(np.shape(ndarray), order, (3,))
    source = np.asarray(ndarray, order=order)
    return _filled(tuple(extents), source.dtype, channels, 0, source)
