"""Elementwise kernels as plain functions, which the caller launches on a grid of its own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.kernels import with_headers

from .c_parameters import ScalarArg, VectorArg, parse_c_arg
from .snippets import parameter_text, split_parameters

if TYPE_CHECKING:
    from collections.abc import Sequence

    from .snippets import Arguments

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
    from .named_kernel import NamedKernelModule

    parts = {"operation": operation, "loop_prep": loop_prep, "after_loop": after_loop}
    parts["parameters"] = parameter_text(arguments)
    preamble = with_headers(preamble, *parts.values())
    return NamedKernelModule(
        lambda symbol: _SOURCE.format(preamble=preamble, name=symbol, loop=loop, **parts),
        name,
        options,
        keep,
    )


def get_elwise_module(
    arguments: Arguments,
    operation: str,
    name: str = "kernel",
    keep: bool = False,
    options: Sequence[str] | None = None,
    preamble: str = "",
    loop_prep: str = "",
    after_loop: str = "",
) -> Any:
    """Compile a kernel that runs `operation` for each i below `n`, one of the arguments."""
    return _module(
        _OVER_N, arguments, operation, name, keep, options, preamble, loop_prep, after_loop
    )


def get_elwise_range_module(
    arguments: Arguments,
    operation: str,
    name: str = "kernel",
    keep: bool = False,
    options: Sequence[str] | None = None,
    preamble: str = "",
    loop_prep: str = "",
    after_loop: str = "",
) -> Any:
    """The same, for each i in the range that the arguments `start`, `stop` and `step` give."""
    return _module(
        _OVER_RANGE, arguments, operation, name, keep, options, preamble, loop_prep, after_loop
    )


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
        arguments = [parse_c_arg(parameter) for parameter in split_parameters(arguments)]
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
