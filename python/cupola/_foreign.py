"""Reads what other libraries say about their device arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np


def _is_dense(shape: Sequence[int], strides: Sequence[int], itemsize: int) -> bool:
    for extent, stride in zip(shape, strides, strict=True):
        if extent != 1 and stride != itemsize:
            return False
        itemsize *= extent
    return True


def summarize_interface(interface: Mapping[str, Any]) -> tuple[int, np.dtype[Any], bool, int]:
    """The address, dtype, gaps and stream (or 0) of a `__cuda_array_interface__`."""
    dtype = np.dtype(interface["typestr"])
    shape, strides = interface["shape"], interface.get("strides")
    contiguous = (
        strides is None
        or 0 in shape
        or _is_dense(shape, strides, dtype.itemsize)
        or _is_dense(shape[::-1], strides[::-1], dtype.itemsize)
    )
    return int(interface["data"][0] or 0), dtype, not contiguous, int(interface.get("stream") or 0)
