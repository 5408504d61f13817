"""Kernels that run a few statements of CUDA C++ for each element."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.kernels import with_headers
from cupola._core.arrays import Snippet

from . import driver
from ._snippets import compiler_flags, parameter_text
from .tools import ScalarArg, VectorArg, context_dependent_memoize, dtype_to_ctype, parse_c_arg

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import DTypeLike

    from ._snippets import Arguments

__all__ = [
    "ElementwiseKernel", "ScalarArg", "VectorArg", "dtype_to_ctype", "get_copy_kernel",
    "get_elwise_kernel", "get_elwise_kernel_and_types", "get_elwise_module",
    "get_elwise_range_module", "get_linear_combination_kernel",
]  # fmt: skip

_SOURCE = """{preamble}
extern "C" __global__ void {name}({parameters}) {{
    const unsigned tid = threadIdx.x;
    const size_t total_threads = (size_t)gridDim.x * blockDim.x;
    const size_t cta_start = (size_t)blockDim.x * blockIdx.x;
    {loop_prep};
    for ({loop}) {{
        {operation};
    }}
    {after_loop};
}}
"""
_OVER_N = "size_t i = cta_start + tid; i < n; i += total_threads"
_OVER_RANGE = (
    "long i = start + (long)(cta_start + tid) * step; step < 0 ? i > stop : i < stop; "
    "i += (long)total_threads * step"
)


def _module(
    loop: str,
    arguments: Arguments,
    operation: str,
    name: str = "kernel",
    keep: bool = False,
    options: Sequence[str] | None = None,
    preamble: str = "",
    loop_prep: str = "",
    after_loop: str = "",
) -> Any:
    from .compiler import SourceModule

    parts = {"operation": operation, "loop_prep": loop_prep, "after_loop": after_loop}
    parts["parameters"] = parameter_text(arguments)
    preamble = with_headers(preamble, *parts.values())
    source = _SOURCE.format(preamble=preamble, name=name, loop=loop, **parts)
    return SourceModule(source, options=options, keep=keep, no_extern_c=True)


def get_elwise_module(arguments: Arguments, operation: str, *args: Any, **kwargs: Any) -> Any:
    """Compile a kernel that runs `operation` for each i below `n`, one of the arguments.

    The further parameters are name, keep, options, preamble, loop_prep and after_loop.
    """
    return _module(_OVER_N, arguments, operation, *args, **kwargs)


def get_elwise_range_module(arguments: Arguments, operation: str, *args: Any, **kwargs: Any) -> Any:
    """The same, for each i in the range that the arguments `start`, `stop` and `step` give."""
    return _module(_OVER_RANGE, arguments, operation, *args, **kwargs)


def get_elwise_kernel_and_types(
    arguments: Arguments,
    operation: str,
    name: str = "kernel",
    keep: bool = False,
    options: Sequence[str] | None = None,
    use_range: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any, list[ScalarArg | VectorArg]]:
    """Return the module, its prepared function, and the arguments with `n` or the range added."""
    if isinstance(arguments, str):
        arguments = [parse_c_arg(parameter) for parameter in arguments.split(",")]
    bounds = [ScalarArg(np.intp, bound) for bound in ("start", "stop", "step")]
    every = [*arguments, *(bounds if use_range else [ScalarArg(np.uintp, "n")])]
    loop = _OVER_RANGE if use_range else _OVER_N
    module = _module(loop, every, operation, name, keep, options, **kwargs)
    function = module.get_function(name)
    function.prepare("".join(argument.struct_char for argument in every))
    return module, function, every


def get_elwise_kernel(
    arguments: Arguments,
    operation: str,
    name: str = "kernel",
    keep: bool = False,
    options: Sequence[str] | None = None,
    **kwargs: Any,
) -> Any:
    """Return a prepared function that takes the arguments and then the number of elements."""
    return get_elwise_kernel_and_types(arguments, operation, name, keep, options, **kwargs)[1]


class ElementwiseKernel(Snippet):
    """Runs `operation` for each index i of the first array among `arguments`, a C parameter list.

    The keywords are preamble, loop_prep and after_loop. A call takes the arguments, and `range=`,
    `slice=` and `stream=`.
    """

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
        self.gen_kwargs: dict[str, Any] = {
            "arguments": arguments,
            "operation": operation,
            "name": name,
            "keep": keep,
            "options": options,
            "preamble": preamble,
            "loop_prep": loop_prep,
            "after_loop": after_loop,
        }
        parameters = parameter_text(arguments)
        preamble = with_headers(preamble, parameters, operation, loop_prep, after_loop)
        flags = compiler_flags(options)
        self._define(
            parameters, operation, name, preamble, loop_prep, after_loop, flags, keep, True
        )

    def __reduce__(self) -> tuple[Any, ...]:
        import functools

        return functools.partial(ElementwiseKernel, **self.gen_kwargs), ()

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


@context_dependent_memoize
def get_copy_kernel(dtype_dest: DTypeLike, dtype_src: DTypeLike) -> Any:
    """Return a prepared function of (dest, src, n) that converts n elements."""
    arguments = [VectorArg(dtype_dest, "dest"), VectorArg(dtype_src, "src")]
    return get_elwise_kernel(arguments, "dest[i] = src[i]", "copy")


@context_dependent_memoize
def get_linear_combination_kernel(
    summand_descriptors: Sequence[tuple[bool, DTypeLike, DTypeLike]], dtype_z: DTypeLike
) -> tuple[Any, list[Any]]:
    """Return a prepared function for z = a0*x0 + a1*x1 + ..., and its texture references.

    A summand is (whether its factor is on the device, the factor's dtype, the vector's dtype). A
    factor on the device is bound to the next texture reference, and any other precedes its vector
    among the arguments. The last two arguments are z and the number of elements.
    """
    arguments: list[ScalarArg | VectorArg] = []
    textures, declarations, fetches = [], ["#include <pycuda-helpers.hpp>"], []
    for k, (on_device, factor, vector) in enumerate(summand_descriptors):
        if on_device:
            textures.append(f"tex_a{k}")
            declarations.append(f"texture<{dtype_to_ctype(factor, True)}, 1> tex_a{k};")
            fetches.append(f"{dtype_to_ctype(factor)} a{k} = fp_tex1Dfetch(tex_a{k}, 0);")
        else:
            arguments.append(ScalarArg(factor, f"a{k}"))
        arguments.append(VectorArg(vector, f"x{k}"))
    total = " + ".join(f"a{k} * x{k}[i]" for k in range(len(summand_descriptors)))
    module, function, _ = get_elwise_kernel_and_types(
        [*arguments, VectorArg(dtype_z, "z")],
        f"z[i] = {total}",
        "linear_combination",
        preamble="\n".join(declarations),
        loop_prep="\n".join(fetches),
    )
    return function, [module.get_texref(name) for name in textures]
