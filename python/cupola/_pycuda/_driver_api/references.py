"""The `texture<>` and `surface<>` variables of a module, rebuilt on texture objects."""

from __future__ import annotations

from typing import Any

import numpy as np

from cupola import _core
from cupola._allocation import Order
from cupola.errors import InvalidValueError, LogicError

from .constants import TRSF_NORMALIZED_COORDINATES, address_mode, device_attribute, filter_mode
from .cuda_arrays import (
    Array,
    ArrayDescriptor,
    dtype_of_format,
    dtype_to_array_format,
    matrix_to_array,
)


class _Reference:
    """Keeps the settings, and hands all of them to the module's variable after each change."""

    def __init__(self, _variable: _core.TextureVariable | None = None) -> None:
        dtype, channels = _variable.format if _variable else (None, 1)
        self._variable = _variable
        self._settings: dict[str, Any] = {
            "address_modes": (address_mode.CLAMP,) * 3,
            "filter_mode": filter_mode.POINT,
            "flags": 0,
            "dtype": np.dtype(np.float32) if dtype is None else dtype,
            "channels": channels,
            "texels": {},
        }

    def _change(self, **changes: Any) -> None:
        settings = {**self._settings, **changes}
        texels = dict(settings["texels"])
        if "bytes" in texels:
            texel_bytes = settings["dtype"].itemsize * settings["channels"]
            texels["width"] = texels.pop("bytes") // texel_bytes
        if self._variable and texels:
            normalized = settings["flags"] & TRSF_NORMALIZED_COORDINATES
            self._variable.bind(
                (settings["address_modes"], settings["filter_mode"], normalized, False, (0,) * 4),
                dtype=settings["dtype"],
                channels=settings["channels"],
                **texels,
            )
        self._settings = settings

    def _bound(self, kind: str) -> Any:
        if kind not in self._settings["texels"]:
            raise LogicError(f"no {kind} is bound to this reference")
        return self._settings["texels"][kind]

    def set_array(self, array: Array, flags: int = 0) -> None:
        """Bind an Array, and keep it alive."""
        if not isinstance(array, _core.CudaArray):
            raise TypeError(f"expected an Array, such as np_to_array makes, not {type(array)}")
        dtype, channels = array._layout[3:5]
        self._change(texels={"array": array}, dtype=dtype, channels=channels)

    def get_array(self) -> Array:
        """Return the bound Array."""
        array: Array = self._bound("array")
        return array


class SurfaceReference(_Reference):
    """A `surface<>` variable, from `Module.get_surfref`."""


class TextureReference(_Reference):
    """A `texture<>` variable, from `Module.get_texref`. Changes hold for later launches."""

    def set_address(self, devptr: Any, bytes: int, allow_offset: bool = False) -> int:
        """Bind linear memory, and return how many bytes before `devptr` the texture starts."""
        memory: Any = _core.pointer(devptr)
        device = _core.current_context().device
        offset: int = memory % _core.device_attribute(device, device_attribute.TEXTURE_ALIGNMENT)
        if offset and not allow_offset:
            raise InvalidValueError(
                f"the address is {offset} bytes past the alignment that textures need; "
                "pass allow_offset=True and add the returned offset in the kernel"
            )
        start = memory - offset if offset else memory
        self._change(texels={"memory": start, "bytes": offset + int(bytes)}, owner=memory)
        return offset

    def set_address_2d(self, devptr: Any, descr: ArrayDescriptor, pitch: int) -> None:
        """Bind rows of linear memory that lie `pitch` bytes apart."""
        rows = {"width": descr.width, "height": descr.height, "pitch": pitch}
        self._change(
            texels={"memory": _core.pointer(devptr), **rows},
            dtype=dtype_of_format(descr.format),
            channels=descr.num_channels,
        )

    def get_address(self) -> int:
        """Return where the bound linear memory starts."""
        return int(self._bound("memory"))

    def set_format(self, fmt: int, num_components: int) -> None:
        """Say how linear memory is read: an `array_format`, and 1, 2 or 4 channels."""
        if num_components not in (1, 2, 4):
            raise InvalidValueError(f"a texel has 1, 2 or 4 channels, not {num_components}")
        self._change(dtype=dtype_of_format(fmt), channels=int(num_components))

    def get_format(self) -> tuple[int, int]:
        """Return the `array_format` and the number of channels."""
        return dtype_to_array_format(self._settings["dtype"]), self._settings["channels"]

    def set_address_mode(self, dim: int, am: int) -> None:
        """Set the `address_mode` of coordinate 0, 1 or 2."""
        if dim not in range(3) or am not in address_mode.values:
            raise InvalidValueError(f"expected 0, 1 or 2 and an address_mode, not {dim} and {am}")
        modes = list(self._settings["address_modes"])
        modes[dim] = address_mode(am)
        self._change(address_modes=tuple(modes))

    def get_address_mode(self, dim: int) -> address_mode:
        """Return the `address_mode` of coordinate 0, 1 or 2."""
        return address_mode(self._settings["address_modes"][dim])

    def set_filter_mode(self, fm: int) -> None:
        """Set the `filter_mode`."""
        if fm not in filter_mode.values:
            raise InvalidValueError(f"{fm!r} is no filter_mode")
        self._change(filter_mode=fm)

    def get_filter_mode(self) -> filter_mode:
        """Return the `filter_mode`."""
        return filter_mode(self._settings["filter_mode"])

    def set_flags(self, flags: int) -> None:
        """Set the TRSF_ flags. Whether integers are read as such follows the declaration."""
        self._change(flags=flags)

    def get_flags(self) -> int:
        """Return the TRSF_ flags."""
        return int(self._settings["flags"])


def bind_array_to_texref(ary: Array, texref: TextureReference) -> None:
    """Bind an Array, with clamped coordinates and no interpolation."""
    texref._change(
        address_modes=(address_mode.CLAMP,) * 3, filter_mode=filter_mode.POINT, texels={}
    )
    texref.set_array(ary)


def matrix_to_texref(matrix: Any, texref: TextureReference, order: Order) -> None:
    """Copy a matrix as `matrix_to_array` does, and bind the copy."""
    bind_array_to_texref(matrix_to_array(matrix, order), texref)
