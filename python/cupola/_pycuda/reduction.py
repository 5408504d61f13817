"""Kernels that map each element to a value and combine all values into one."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.array import Derived
from cupola._arrays.kernels import DefinedByKeywords, c_constant, with_headers
from cupola._core.arrays import Snippet

from ._generated import reduction_stages as _stages
from ._generated.reduction_stages import get_reduction_kernel_and_types, get_reduction_module
from ._generated.snippets import compiler_flags, parameter_text
from ._keep import kept_folder
from .tools import VectorArg, context_dependent_memoize, dtype_to_ctype

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import DTypeLike

    from ._generated.snippets import Arguments

__all__ = [
    "ReductionKernel", "get_all_kernel", "get_any_kernel", "get_dot_kernel", "get_minmax_kernel",
    "get_minmax_neutral", "get_reduction_kernel_and_types", "get_reduction_module",
    "get_subset_dot_kernel", "get_subset_minmax_kernel", "get_subset_sum_kernel",
    "get_sum_kernel",
]  # fmt: skip

_stage_in_context = context_dependent_memoize(get_reduction_kernel_and_types)


class ReductionKernel(Snippet, DefinedByKeywords):
    """Combines `map_expr` of every index i with `reduce_expr` of `a` and `b`.

    Without a map, the value is `in[i]`. A call takes the arguments, and `stream=`, `allocator=`,
    `out=`, `range=` and `slice=`. It returns a 0-d GPUArray.

    A call is one launch. PyCUDA's two stages are compiled only for a subclass that launches
    `stage1_func` and `stage2_func` itself, or for a call with `kernel_wrapper=`.
    """

    _transient = ("_keywords", "_stage_source", "_stage_settings", "dtype_out")

    block_size = 512
    stage1_func = Derived(lambda self: self._stage(1).prepared_async_call)
    stage2_func = Derived(lambda self: self._stage(2).prepared_async_call)
    stage1_arg_types = Derived(lambda self: self._stage_types(1))
    stage2_arg_types = Derived(lambda self: self._stage_types(2))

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
        type_name = dtype_to_ctype(np.dtype(dtype_out))
        self._keywords = {
            "dtype": np.dtype(dtype_out),
            "type_name": type_name,
            "parameters": parameter_text(arguments or f"const {type_name} *in"),
            "neutral": c_constant(neutral),
            "reduce": reduce_expr,
            "map": map_expr or "in[i]",
            "name": name,
            "flags": compiler_flags(options),
            "preamble": preamble,
        }
        self._build(keep=keep, **self._keywords)

    def _build(self, type_name: str, parameters: str, map: str, reduce: str, **rest: Any) -> None:
        self.dtype_out: np.dtype[Any] = rest["dtype"]
        name, neutral, flags, keep = (
            rest["name"],
            rest["neutral"],
            rest["flags"],
            rest.get("keep", False),
        )
        preamble = with_headers(rest["preamble"], parameters, map, reduce, type_name)
        common = (parameters, map, name, preamble, "", "", flags, kept_folder(keep), True)
        self._define(*common, self.dtype_out, type_name, neutral, reduce)
        self._stage_source = type_name, parameters, neutral, reduce, map
        self._stage_settings = name, keep, flags, preamble

    def _stage(self, stage: int) -> Any:
        type_name, parameters, neutral, reduce_expr, mapped = self._stage_source
        texts = (neutral, reduce_expr, mapped if stage == 1 else None, parameters)
        return _stage_in_context(stage, type_name, self.block_size, *texts, *self._stage_settings)[
            0
        ]

    def _stage_types(self, stage: int) -> list[str]:
        return _stages.argument_types(_stages.stage_arguments(stage, *self._stage_source[:2]))

    def _run_in_stages(
        self,
        *arguments: Any,
        kernel_wrapper: Any,
        stream: Any = None,
        allocator: Any = None,
        out: Any = None,
        **bounds: Any,
    ) -> Any:
        if any(bound is not None for bound in bounds.values()):
            raise TypeError("kernel_wrapper= takes no range= or slice=; pass slices of the arrays")
        return _stages.run_stages(self, arguments, kernel_wrapper, stream, allocator, out)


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


def _over_truths(dtype_out: Any, dtype_in: Any, neutral: str, reduce_expr: str) -> ReductionKernel:
    is_true = f"x[i] != ({dtype_to_ctype(dtype_in)})0"
    dtype_out = dtype_in if dtype_out is None else dtype_out
    return ReductionKernel(dtype_out, neutral, reduce_expr, is_true, [VectorArg(dtype_in, "x")])


@functools.cache
def get_any_kernel(dtype_out: Any, dtype_in: Any) -> ReductionKernel:
    """Return a kernel that tells whether any element of an array is other than 0."""
    return _over_truths(dtype_out, dtype_in, "0", "a || b")


@functools.cache
def get_all_kernel(dtype_out: Any, dtype_in: Any) -> ReductionKernel:
    """Return a kernel that tells whether every element of an array is other than 0."""
    return _over_truths(dtype_out, dtype_in, "1", "a && b")


def get_minmax_neutral(what: str, dtype: Any) -> str:
    """Return, as C text, the value that changes no "min" or no "max"."""
    if what not in ("min", "max"):
        raise ValueError(f"what must be 'min' or 'max', not {what!r}")
    if np.dtype(dtype).kind == "f":
        return "INFINITY" if what == "min" else "-INFINITY"
    limits = np.iinfo(dtype)
    limit = limits.max if what == "min" else limits.min
    # C++ has no plain literal for these two.
    return {-(2**63): f"({limit + 1} - 1)", 2**64 - 1: f"{limit}u"}.get(limit, str(limit))


def get_minmax_kernel(what: str, dtype: Any) -> ReductionKernel:
    """Return a kernel that finds the "min" or the "max" of an array."""
    return get_subset_minmax_kernel(what, dtype, None)


@functools.cache
def get_subset_minmax_kernel(what: str, dtype: Any, dtype_subset: Any) -> ReductionKernel:
    """Return a kernel of (indices, array) that finds the "min" or "max" at the indices."""
    neutral = get_minmax_neutral(what, dtype)
    wins = "a < b" if what == "min" else "a > b"
    return _over_arrays(dtype, neutral, f"{wins} || a != a ? a : b", dtype_subset, dtype)
