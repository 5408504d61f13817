"""pycuda.gpuarray.vec."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._vectors import dtypes

if TYPE_CHECKING:
    from collections.abc import Callable


class vec:
    """CUDA's vector types as dtypes, such as `vec.float3`, and makers such as `vec.make_float3`."""

    __module__ = "pycuda.gpuarray"


def _maker(name: str, dtype: np.dtype[Any]) -> Callable[..., np.ndarray[Any, Any]]:
    fields = dtype.names or ()

    def make(*values: Any, **named: Any) -> np.ndarray[Any, Any]:
        if len(values) > len(fields) or named.keys() != set(fields[len(values) :]):
            raise TypeError(f"make_{name}() takes the values {', '.join(fields)}")
        return np.array((*values, *(named[field] for field in fields[len(values) :])), dtype)

    make.__name__ = make.__qualname__ = f"make_{name}"
    make.__doc__ = f"Return a {name}, as a 0-d NumPy array."
    return make


for _name, _dtype in dtypes.items():
    setattr(vec, _name, _dtype)
    setattr(vec, f"make_{_name}", staticmethod(_maker(_name, _dtype)))
