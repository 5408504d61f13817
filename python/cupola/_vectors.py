"""CUDA's vector types, such as float4, as NumPy dtypes with the fields x, y, z and w."""

from __future__ import annotations

from typing import Any

import numpy as np

_ELEMENTS = {
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
    "longlong": np.int64,
    "ulonglong": np.uint64,
    "float": np.float32,
    "double": np.float64,
}

dtypes: dict[str, np.dtype[Any]] = {
    f"{name}{count}": np.dtype([(field, element) for field in "xyzw"[:count]])
    for name, element in _ELEMENTS.items()
    for count in range(1, 5)
}
