"""Kernels that run a few statements of CUDA C++ for each element."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cupola._arrays.kernels import DefinedByKeywords, with_headers
from cupola._core.arrays import Snippet

from . import driver
from ._generated.elementwise_catalog import (
    get_arange_kernel,
    get_axpbyz_kernel,
    get_axpbz_kernel,
    get_binary_func_kernel,
    get_binary_func_scalar_kernel,
    get_binary_minmax_kernel,
    get_binary_op_kernel,
    get_conj_kernel,
    get_copy_kernel,
    get_fill_kernel,
    get_fmod_kernel,
    get_frexp_kernel,
    get_if_positive_kernel,
    get_imag_kernel,
    get_ldexp_kernel,
    get_linear_combination_kernel,
    get_logical_not_kernel,
    get_modf_kernel,
    get_pow_array_kernel,
    get_pow_kernel,
    get_put_kernel,
    get_rdivide_elwise_kernel,
    get_real_kernel,
    get_reverse_kernel,
    get_scalar_op_kernel,
    get_take_kernel,
    get_take_put_kernel,
    get_unary_func_kernel,
    get_where_kernel,
)
from ._generated.elementwise_source import (
    get_elwise_kernel,
    get_elwise_kernel_and_types,
    get_elwise_module,
    get_elwise_range_module,
)
from ._generated.snippets import compiler_flags, parameter_text
from ._keep import kept_folder
from .tools import ScalarArg, VectorArg, context_dependent_memoize, dtype_to_ctype
from .tools import parse_c_arg as parse_c_arg

if TYPE_CHECKING:
    from collections.abc import Sequence

    from ._generated.snippets import Arguments

__all__ = [
    "ElementwiseKernel", "ScalarArg", "VectorArg", "dtype_to_ctype", "get_arange_kernel",
    "get_axpbyz_kernel", "get_axpbz_kernel", "get_binary_func_kernel",
    "get_binary_func_scalar_kernel", "get_binary_minmax_kernel", "get_binary_op_kernel",
    "get_conj_kernel", "get_copy_kernel", "get_elwise_kernel", "get_elwise_kernel_and_types",
    "get_elwise_module", "get_elwise_range_module", "get_fill_kernel", "get_fmod_kernel",
    "get_frexp_kernel", "get_if_positive_kernel", "get_imag_kernel", "get_ldexp_kernel",
    "get_linear_combination_kernel", "get_logical_not_kernel", "get_modf_kernel",
    "get_pow_array_kernel", "get_pow_kernel", "get_put_kernel", "get_rdivide_elwise_kernel",
    "get_real_kernel", "get_reverse_kernel", "get_scalar_op_kernel", "get_take_kernel",
    "get_take_put_kernel", "get_unary_func_kernel", "get_where_kernel",
]  # fmt: skip


class ElementwiseKernel(Snippet, DefinedByKeywords):
    """Runs `operation` for each index i of the first array among `arguments`, a C parameter list.

    The keywords are preamble, loop_prep and after_loop. A call takes the arguments, and `range=`,
    `slice=` and `stream=`.
    """

    _transient = ("_keywords", "gen_kwargs")

    def __init__(
        self,
        arguments: Arguments,
        operation: str,
        name: str = "kernel",
        keep: bool = False,
        options: Sequence[str] | None = None,
        *,
        preamble: str = "",
        loop_prep: str = "",
        after_loop: str = "",
    ) -> None:
        # As text, since another process may not know the dtypes by name, or have the same defaults.
        self._keywords = {
            "arguments": parameter_text(arguments),
            "operation": operation,
            "name": name,
            "options": compiler_flags(options),
            "preamble": preamble,
            "loop_prep": loop_prep,
            "after_loop": after_loop,
        }
        self._build(keep=keep, **self._keywords)
        self.gen_kwargs.update(arguments=arguments, options=options)

    def _build(self, keep: bool = False, **given: Any) -> None:
        self.gen_kwargs: dict[str, Any] = {**given, "keep": keep}
        texts = given["arguments"], given["operation"]
        loop = given["loop_prep"], given["after_loop"]
        preamble = with_headers(given["preamble"], *texts, *loop)
        self._define(
            *texts, given["name"], preamble, *loop, given["options"], kept_folder(keep), True
        )

    @context_dependent_memoize
    def _loaded_module(self) -> Any:
        module = driver.Module()
        self._load_into(module)
        return module

    def get_texref(self, name: str, use_range: bool = False) -> Any:
        """Return a texture reference that the preamble declares."""
        return self._loaded_module().get_texref(name)

    @context_dependent_memoize
    def generate_stride_kernel_and_types(self, use_range: bool) -> tuple[Any, Any, list[Any]]:
        """Return `get_elwise_kernel_and_types` of this kernel's source."""
        return get_elwise_kernel_and_types(use_range=use_range, **self.gen_kwargs)
