"""Moves whole arrays into and out of CUDA arrays, for the textures of both faces."""

from __future__ import annotations

from typing import Any

from cupola import _core

# The values of CUmemorytype.
HOST, DEVICE, ARRAY, UNIFIED = 1, 2, 3, 4

# The memory type, the memory, x in bytes, y, z, the pitch, the height and the context.
Side = tuple[int, Any, int, int, int, int, int, "_core.Context | None"]


def side(memory_type: int, memory: Any, x_bytes: int = 0) -> Side:
    """One side of a copy that has no gaps between its rows."""
    return memory_type, memory, x_bytes, 0, 0, 0, 0, None


def _extent(array: _core.CudaArray) -> tuple[int, int, int]:
    width, height, depth, dtype, channels, _ = array._layout
    return width * channels * dtype.itemsize, height or 1, depth or 1


def fill(array: _core.CudaArray, memory_type: int, source: Any) -> None:
    """Copy every texel from contiguous memory."""
    on_device = memory_type == DEVICE
    _core.copy_box(side(ARRAY, array), side(memory_type, source), _extent(array), None, on_device)


def read(array: _core.CudaArray, destination: Any) -> None:
    """Copy every texel to contiguous host memory."""
    _core.copy_box(side(HOST, destination), side(ARRAY, array), _extent(array), None, False)
