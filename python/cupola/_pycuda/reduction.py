"""Kernels that map each element to a value and combine all values into one."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.kernels import c_constant, with_headers
from cupola._core.arrays import Snippet

from ._snippets import compiler_flags, parameter_text
from .tools import VectorArg, dtype_to_ctype

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import DTypeLike

    from ._snippets import Arguments

__all__ = [
    "ReductionKernel", "get_dot_kernel", "get_minmax_kernel", "get_subset_dot_kernel",
    "get_subset_minmax_kernel", "get_subset_sum_kernel", "get_sum_kernel",
]  # fmt: skip


class ReductionKernel(Snippet):
    """Combines `map_expr` of every index i with `reduce_expr` of `a` and `b`.

    Without a map, the value is `in[i]`. A call takes the arguments, and `stream=`, `allocator=`,
    `out=`, `range=` and `slice=`. It returns a 0-d GPUArray.
    """

    def __init__(
        self,
        dtype_out: DTypeLike,
        neutral: str | float,
        reduce_expr: str,
        map_expr: str | None = None,
        arguments: Arguments | None = None,
        name: str = "reduce_kernel",
        keep: bool = False,
        options: Sequence[str] | None = None,
        preamble: str = "",
    ) -> None:
        self.dtype_out = np.dtype(dtype_out)
        type_name = dtype_to_ctype(self.dtype_out)
        parameters = parameter_text(arguments or f"const {type_name} *in")
        mapped = map_expr or "in[i]"
        preamble = with_headers(preamble, parameters, mapped, reduce_expr, type_name)
        common = (parameters, mapped, name, preamble, "", "", compiler_flags(options), keep, True)
        self._define(*common, self.dtype_out, type_name, c_constant(neutral), reduce_expr)


def _over_arrays(
    dtype_out: Any, neutral: str, reduce_expr: str, dtype_subset: Any, *factors: Any
) -> ReductionKernel:
    """Reduce the product of one or two arrays, at the indices of a first one if there is that."""
    dtype_out = np.result_type(*factors) if dtype_out is None else dtype_out
    vectors = [VectorArg(dtype, f"x{k}") for k, dtype in enumerate(factors)]
    index = "i" if dtype_subset is None else "subset[i]"
    product = " * ".join(f"({dtype_to_ctype(dtype_out)}){v.name}[{index}]" for v in vectors)
    if dtype_subset is not None:
        vectors.insert(0, VectorArg(dtype_subset, "subset"))
    return ReductionKernel(dtype_out, neutral, reduce_expr, product, vectors)


@functools.cache
def get_sum_kernel(dtype_out: Any, dtype_in: Any) -> ReductionKernel:
    """Return a kernel that sums an array."""
    return _over_arrays(dtype_out, "0", "a + b", None, dtype_in)


@functools.cache
def get_subset_sum_kernel(dtype_out: Any, dtype_subset: Any, dtype_in: Any) -> ReductionKernel:
    """Return a kernel of (indices, array) that sums the elements at the indices."""
    return _over_arrays(dtype_out, "0", "a + b", dtype_subset, dtype_in)


def get_dot_kernel(dtype_out: Any, dtype_a: Any = None, dtype_b: Any = None) -> ReductionKernel:
    """Return a kernel of two arrays that sums their products."""
    return get_subset_dot_kernel(dtype_out, None, dtype_a, dtype_b)


@functools.cache
def get_subset_dot_kernel(
    dtype_out: Any, dtype_subset: Any, dtype_a: Any = None, dtype_b: Any = None
) -> ReductionKernel:
    """Return a kernel of (indices, a, b) that sums the products at the indices."""
    dtype_a = dtype_out if dtype_a is None else dtype_a
    dtype_b = dtype_a if dtype_b is None else dtype_b
    return _over_arrays(dtype_out, "0", "a + b", dtype_subset, dtype_a, dtype_b)


def get_minmax_kernel(what: str, dtype: Any) -> ReductionKernel:
    """Return a kernel that finds the "min" or the "max" of an array."""
    return get_subset_minmax_kernel(what, dtype, None)


@functools.cache
def get_subset_minmax_kernel(what: str, dtype: Any, dtype_subset: Any) -> ReductionKernel:
    """Return a kernel of (indices, array) that finds the "min" or "max" at the indices."""
    if what not in ("min", "max"):
        raise ValueError(f"what must be 'min' or 'max', not {what!r}")
    if np.dtype(dtype).kind == "f":
        neutral = "INFINITY" if what == "min" else "-INFINITY"
    else:
        limits = np.iinfo(dtype)
        neutral = f"{(limits.max if what == 'min' else limits.min) % 2**64}ull"
    wins = "a < b" if what == "min" else "a > b"
    return _over_arrays(dtype, neutral, f"{wins} || a != a ? a : b", dtype_subset, dtype)
