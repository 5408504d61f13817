"""Textures and surfaces, which kernels take as cudaTextureObject_t and cudaSurfaceObject_t."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from cupola import _core, _texels
from cupola._arrays.namespace import Array, asarray
from cupola.errors import InvalidValueError

if TYPE_CHECKING:
    from numpy.typing import NDArray

__all__ = ["Surface", "Texture"]

AddressMode = Literal["wrap", "clamp", "mirror", "border"]
FilterMode = Literal["point", "linear"]

_ADDRESS_MODES = {
    "wrap": _core.ADDRESS_WRAP,
    "clamp": _core.ADDRESS_CLAMP,
    "mirror": _core.ADDRESS_MIRROR,
    "border": _core.ADDRESS_BORDER,
}
_FILTER_MODES = {"point": _core.FILTER_POINT, "linear": _core.FILTER_LINEAR}


def _as_array(data: Any) -> Any:
    on_device = isinstance(data, Array) or hasattr(data, "__cuda_array_interface__")
    return asarray(data) if on_device else np.asarray(data)


def _extents(shape: tuple[int, ...], channels: int) -> tuple[int, ...]:
    """The width, then the height and the depth if there are any."""
    if channels != 1 and shape[-1:] != (channels,):
        raise InvalidValueError(f"the last axis must hold {channels} channels, but has {shape}")
    extents = (shape if channels == 1 else shape[:-1])[::-1]
    if not 1 <= len(extents) <= 3:
        raise InvalidValueError(f"texels have one to three dimensions, not {len(extents)}")
    if 0 in extents:
        raise InvalidValueError(f"a texture or surface cannot be empty, as the shape {shape} is")
    return extents


def _number_of(mode: str, modes: dict[str, int]) -> int:
    names = tuple(modes)
    if mode not in names:
        raise InvalidValueError(f"the mode must be one of {names}, not {mode!r}")
    return modes[mode]


class _Texels(_core.Texture):
    """What textures and surfaces share: a shape, a dtype and storage."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    _storage: Any

    def _store(self, data: Any, channels: int, layered: bool, flags: int) -> None:
        self.shape, self.dtype = data.shape, data.dtype
        extents = _extents(self.shape, channels)
        if layered and len(extents) == 1:
            raise InvalidValueError("layered texels need an axis of layers in front")
        if layered and len(extents) == 2:
            extents = extents[0], 0, extents[1]
        width, height, depth = (*extents, 0, 0)[:3]
        flags |= _core.CUDA_ARRAY_LAYERED if layered else 0
        self._storage = _core.CudaArray(width, height, depth, self.dtype, channels, flags)
        self.set(data)

    def set(self, data: Any) -> None:
        """Replace the texels with a host or device array of the same shape and dtype."""
        data = _as_array(data)
        if (data.shape, data.dtype) != (self.shape, self.dtype):
            raise InvalidValueError(
                f"the texels are {self.dtype} in the shape {self.shape}, "
                f"but got {data.dtype} in the shape {data.shape}"
            )
        if not isinstance(self._storage, _core.CudaArray):
            self._storage[...] = data
            return
        memory_type = _texels.HOST if isinstance(data, np.ndarray) else _texels.DEVICE
        contiguous = data if data.flags.c_contiguous else data.copy(order="C")
        _texels.fill(self._storage, memory_type, contiguous)

    def get(self) -> NDArray[Any]:
        """Return a copy of the texels on the host."""
        if not isinstance(self._storage, _core.CudaArray):
            return np.asarray(self._storage.get())
        result = np.empty(self.shape, self.dtype)
        _texels.read(self._storage, result)
        return result

    def __repr__(self) -> str:
        return f"<cupola.{type(self).__name__} of {self.dtype} in the shape {self.shape}>"


class Surface(_Texels):
    """Texels that kernels read and write. `data`, `channels` and `layered` are as for Texture."""

    def __init__(self, data: Any, *, channels: int = 1, layered: bool = False) -> None:
        self._store(_as_array(data), channels, layered, _core.CUDA_ARRAY_SURFACE)
        self._make_surface(self._storage)


class Texture(_Texels):
    """Texels that kernels sample: `tex2D<float>(texture, x, y)` reads `data[y, x]`.

    `data` is a host or device array, which is copied, or a Surface, whose texels are shared. With
    2 or 4 `channels` the last axis holds them, and if `layered` the first counts layers. With
    `copy=False` a device array is read where it lies: by `tex1Dfetch` if it has one dimension.

    `address` says what lies outside, for all coordinates or for each from x on; "border" gives
    `border`. `normalized_values` reads 8- and 16-bit integers as floats of magnitude up to 1.
    """

    def __init__(
        self,
        data: Any,
        *,
        filter: FilterMode = "point",
        address: AddressMode | Sequence[AddressMode] = "clamp",
        border: float | Sequence[float] = 0.0,
        normalized_coordinates: bool = False,
        normalized_values: bool = False,
        channels: int = 1,
        layered: bool = False,
        copy: bool = True,
    ) -> None:
        modes = [address] * 3 if isinstance(address, str) else [*address, "clamp", "clamp"][:3]
        if not normalized_coordinates and {"wrap", "mirror"} & set(modes):
            raise InvalidValueError("CUDA wraps and mirrors only with normalized_coordinates=True")
        sampling = (
            [_number_of(mode, _ADDRESS_MODES) for mode in modes],
            _number_of(filter, _FILTER_MODES),
            normalized_coordinates,
            normalized_values,
            np.resize(border, 4).tolist(),
        )
        if isinstance(data, Surface):
            self.shape, self.dtype, self._storage = data.shape, data.dtype, data._storage
        elif copy:
            self._store(_as_array(data), channels, layered, 0)
        else:
            self._make_texture(sampling, **self._share(_as_array(data), channels, layered))
            return
        self._make_texture(sampling, array=self._storage)

    def _share(self, data: Any, channels: int, layered: bool) -> dict[str, Any]:
        """The options of a texture over the memory of `data`."""
        self.shape, self.dtype, self._storage = data.shape, data.dtype, data
        width, *rest = _extents(self.shape, channels)
        if isinstance(data, np.ndarray) or layered or len(rest) > 1:
            raise InvalidValueError("copy=False needs a device array of one or two dimensions")
        if not (data[0] if rest else data).flags.c_contiguous:
            raise InvalidValueError("copy=False needs rows with no gaps between their elements")
        rows = {"height": rest[0], "pitch": data.strides[0]} if rest else {}
        return {"memory": data, "dtype": self.dtype, "channels": channels, "width": width, **rows}
