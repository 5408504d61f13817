"""GPUArray: a cupola.Array that keeps PyCUDA's ways where working programs can tell."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.array import Array, Derived
from cupola._core import arrays as _core
from cupola._core import gpuarray as _functions
from cupola.streams import current_stream

from . import driver

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import DTypeLike

_THREADS = 256
_BLOCKS_A_MULTIPROCESSOR = 32


def splay(n: int, dev: Any = None) -> tuple[tuple[int, int], tuple[int, int, int]]:
    """Return a grid and a block for a kernel that strides over n elements."""
    warps = max(-(-int(n) // 32), 1)
    threads = min(32 * warps, _THREADS)
    blocks = -(-32 * warps // threads)
    if blocks > _BLOCKS_A_MULTIPROCESSOR:
        device = driver.Context.get_device() if dev is None else dev
        blocks = min(blocks, _BLOCKS_A_MULTIPROCESSOR * device.multiprocessor_count)
    return (blocks, 1), (threads, 1, 1)


class GPUArray(Array, _functions.GPUArrayBase):
    """GPUArray(shape, dtype, allocator=mem_alloc, base=None, gpudata=None, strides=None, order="C")

    An array in device memory. With `gpudata` it describes that memory, and keeps `base` alive.
    """

    __module__ = "pycuda.gpuarray"
    __slots__ = ()
    __array_priority__ = 100
    if not TYPE_CHECKING:
        __iter__ = None  # no collections.abc.Iterable; GPUArrayBase keeps loops working

    _grid = Derived(lambda self: splay(self.mem_size)[0])
    _block = Derived(lambda self: splay(self.mem_size)[1])

    def _interface_strides(self) -> tuple[int, ...]:
        """Programs written for PyCUDA expect strides in every array interface."""
        return self.strides

    def _interface_stream(self) -> int | None:
        """They also expect None for the default stream, which tells that nothing is left to do."""
        stream = current_stream()
        return None if not stream.handle and stream.is_done() else super()._interface_stream()

    def _new_like_me(self, dtype: DTypeLike | None = None, order: str | None = None) -> GPUArray:
        """Return an unset array for a result. A subclass overrides this to keep its own state."""
        if order is None:
            order = "F" if self.flags.f_contiguous and not self.flags.c_contiguous else "C"
        dtype = self.dtype if dtype is None else dtype
        try:
            return type(self)(self.shape, dtype, allocator=self.allocator, order=order)
        except TypeError:  # a subclass whose constructor takes other arguments
            return GPUArray(self.shape, dtype, allocator=self.allocator, order=order)

    def any(self, stream: Any = None, allocator: Any = None, **options: Any) -> GPUArray:  # type: ignore[override]
        """Return whether any element is true, as an array on the device."""
        return _functions.any(self, stream, allocator, **options)

    def all(self, stream: Any = None, allocator: Any = None, **options: Any) -> GPUArray:  # type: ignore[override]
        """Return whether every element is true, as an array on the device."""
        return _functions.all(self, stream, allocator, **options)

    def mul_add(
        self,
        selffac: complex,
        other: GPUArray,
        otherfac: complex,
        add_timer: Callable[[int, Callable[[], float]], None] | None = None,
        stream: Any = None,
        out: GPUArray | None = None,
    ) -> GPUArray:
        """Return selffac * self + otherfac * other.

        `add_timer` is called with the number of operations and a function that gives the seconds.
        """
        if add_timer is not None:
            start = driver.Event().record(stream)
            result = self.mul_add(selffac, other, otherfac, None, stream, out)
            end = driver.Event().record(stream)
            add_timer(3 * self.size, lambda: end.synchronize().time_since(start) / 1000)
            return result
        # The factors adopt the arrays' precision, as the arguments of a kernel would.
        first, second = (f.item() if isinstance(f, np.generic) else f for f in (selffac, otherfac))
        left = _core.multiply(self, first, stream=stream)
        right = _core.multiply(other, second, stream=stream)
        return _core.apply("add", left, right, out=out, stream=stream, like=self)

    def reverse(self, stream: Any = None) -> GPUArray:
        """Return a copy with the elements in reverse order."""
        return self[(..., *[slice(None, None, -1)] * self.ndim)].copy(stream=stream)

    def bind_to_texref(self, texref: Any, allow_offset: bool = False) -> int:
        """Bind the memory to a texture reference, and return the offset of fetches in elements."""
        if not self.flags.forc:
            raise ValueError("a texture needs an array with no gaps; bind a .copy() of this one")
        return texref.set_address(self.gpudata, self.nbytes, allow_offset) // self.dtype.itemsize

    def bind_to_texref_ext(
        self,
        texref: Any,
        channels: int = 1,
        allow_double_hack: bool = False,
        allow_complex_hack: bool = False,
        allow_offset: bool = False,
    ) -> int:
        """Like `bind_to_texref`, and set the reference's format from the dtype.

        The hacks pass doubles and complex numbers as the words that fp_tex1Dfetch puts together.
        """
        hacks = {"d": allow_double_hack, "F": allow_complex_hack, "D": allow_complex_hack}
        element: np.dtype[Any] = self.dtype
        if hacks.get(element.char):
            if channels != 1:
                raise ValueError(f"a texture of {element} has one channel, not {channels}")
            element, channels = np.dtype(np.int32), element.itemsize // 4
        texref.set_format(driver.dtype_to_array_format(element), channels)
        if element.kind in "iu":
            texref.set_flags(texref.get_flags() | driver.TRSF_READ_AS_INTEGER)
        return self.bind_to_texref(texref, allow_offset)


_core.set_gpuarray_class(GPUArray)
