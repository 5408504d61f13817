"""OpenGL buffers and images as device memory.

The object's GL context must be current on the calling thread, and run on the same GPU.
"""

from __future__ import annotations

from typing import Any

from cupola import _core
from cupola._constant import Constant

from .. import driver


class graphics_map_flags(Constant):
    """What kernels will do with a GL object."""

    NONE = 0
    READ_ONLY = 1
    WRITE_DISCARD = 2


def make_context(dev: driver.Device, flags: int = 0) -> driver.Context:
    """Create and push a context. Any context can share with GL."""
    return dev.make_context(flags)


def init() -> None:
    """Start the driver. Sharing with GL needs nothing more."""
    driver.init()


class RegisteredMapping:
    """A GL object while it belongs to the device. As a context manager, it unmaps at the end."""

    def __init__(self, resource: _core.GlResource, stream: driver.Stream | None) -> None:
        self._resource: _core.GlResource | None = None
        resource.map(stream)
        self._resource, self._stream = resource, stream

    def _mapped(self) -> _core.GlResource:
        if self._resource is None:
            raise driver.LogicError("this mapping has ended; map the GL object again")
        return self._resource

    def unmap(self, stream: driver.Stream | None = None) -> None:
        """Give the object back to GL, after the work on `stream` or else on the mapping's."""
        self._mapped().unmap(self._stream if stream is None else stream)
        self._resource = None

    def device_ptr_and_size(self) -> tuple[int, int]:
        """Return the address and the bytes of a buffer. They hold until it is unmapped."""
        memory, size = self._mapped().memory()
        return int(memory), size

    def array(self, index: int, level: int) -> driver.Array:
        """Return one layer or face of an image, at a mipmap level, for surfaces and copies."""
        return self._mapped().array(driver.Array, index, level)

    def __enter__(self) -> RegisteredMapping:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._resource is not None:
            self.unmap()

    def __del__(self) -> None:
        # Plain `try`, since modules may be gone at exit.
        try:  # noqa: SIM105
            self.__exit__()
        except Exception:
            pass  # the object was unregistered, or its context is gone


class _Registered:
    def __init__(self, name: Any, target: Any, flags: int) -> None:
        self._name = int(name) if hasattr(name, "__int__") else name
        self._resource = _core.GlResource(self._name, target, flags)

    def gl_handle(self) -> int:
        """Return the object's name in GL."""
        return self._name

    def unregister(self) -> None:
        """End the sharing, and any mapping."""
        self._resource.unregister()

    def map(self, stream: driver.Stream | None = None) -> RegisteredMapping:
        """Hand the object to the device. Work on `stream` comes after the GL commands so far."""
        return RegisteredMapping(self._resource, stream)


class RegisteredBuffer(_Registered):
    """A GL buffer that kernels can use. Registering is slow, and mapping is quick."""

    def __init__(self, bufobj: Any, flags: int = graphics_map_flags.NONE) -> None:
        super().__init__(bufobj, None, flags)


class RegisteredImage(_Registered):
    """A GL texture or renderbuffer that kernels can use. `target` is such as GL_TEXTURE_2D."""

    def __init__(self, bufobj: Any, target: int, flags: int = graphics_map_flags.NONE) -> None:
        super().__init__(bufobj, target, flags)
