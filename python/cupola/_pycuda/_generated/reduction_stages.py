"""Reductions in PyCUDA's two stages, for libraries that launch them themselves.

A stage is a kernel of (out, *arguments, seq_count, n). Each block reduces `seq_count` elements for
each of its threads into out[blockIdx.x]. The second stage takes the results of an earlier launch
before the arguments, and is repeated until one block is left.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cupola._arrays.kernels import with_headers

from .._array_class import GPUArray
from .c_parameters import get_arg_type
from .snippets import split_parameters

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from ..compiler import SourceModule
    from ..driver import Function

_MAX_BLOCKS = 1024
_MIN_SEQ_COUNT = 4

_SOURCE = """#include "cupola/snippet_reduce.cuh"
{preamble}
typedef {out_type} out_type;
extern "C" __global__ void __launch_bounds__({block_size})
{symbol}(out_type *cupola_out, {arguments}, unsigned cupola_seq_count, size_t cupola_size) {{
    {size}
    cupola::reduce_stage(cupola_out, cupola_seq_count, cupola_size,
        [&](long i) -> out_type {{ return ({map_expr}); }},
        [&]() -> out_type {{ return {neutral}; }},
        [&](out_type a, out_type b) -> out_type {{ return ({reduce_expr}); }});
}}
"""


def get_reduction_module(
    out_type: str,
    block_size: int,
    neutral: str,
    reduce_expr: str,
    map_expr: str,
    arguments: str,
    name: str = "reduce_kernel",
    keep: bool = False,
    options: Sequence[str] | None = None,
    preamble: str = "",
) -> SourceModule:
    """Compile one stage of a reduction to the C type `out_type`, for blocks of `block_size`."""
    from .named_kernel import NamedKernelModule

    if block_size not in [2**k for k in range(5, 11)]:
        raise ValueError(f"block_size must be a power of two from 32 to 1024, not {block_size}")
    parameters = split_parameters(arguments)
    has_n = any(parameter.replace("*", " ").split()[-1] == "n" for parameter in parameters)
    parts = {
        "preamble": with_headers(preamble, out_type, arguments, map_expr, reduce_expr),
        "out_type": out_type,
        "block_size": block_size,
        "arguments": ",".join(parameters),
        "size": "" if has_n else "[[maybe_unused]] const long n = cupola_size;",
        "map_expr": map_expr,
        "neutral": neutral,
        "reduce_expr": reduce_expr,
    }
    return NamedKernelModule(
        lambda symbol: _SOURCE.format(symbol=symbol, **parts), name, options, keep
    )


def stage_arguments(stage: int, out_type: str, arguments: str | None) -> str:
    """Return the parameters that a stage has between `out` and `seq_count`."""
    if stage not in (1, 2):
        raise ValueError(f"stage must be 1 or 2, not {stage!r}")
    if stage == 1:
        return arguments or f"const {out_type} *in"
    return f"const {out_type} *pycuda_reduction_inp, {arguments or ''}"


def argument_types(arguments: str) -> list[str]:
    """Return the code that Function.prepare takes for each parameter."""
    return [get_arg_type(parameter) for parameter in split_parameters(arguments)]


def get_reduction_kernel_and_types(
    stage: int,
    out_type: str,
    block_size: int,
    neutral: str,
    reduce_expr: str,
    map_expr: str | None = None,
    arguments: str | None = None,
    name: str = "reduce_kernel",
    keep: bool = False,
    options: Sequence[str] | None = None,
    preamble: str = "",
) -> tuple[Function, list[str]]:
    """Return the prepared kernel of stage 1 or 2, and the type codes of its own arguments."""
    arguments = stage_arguments(stage, out_type, arguments)
    map_expr = map_expr or ("in[i]" if stage == 1 else "pycuda_reduction_inp[i]")
    texts = (neutral, reduce_expr, map_expr, arguments)
    module = get_reduction_module(out_type, block_size, *texts, name, keep, options, preamble)
    types = argument_types(arguments)
    return module.get_function(name).prepare(f"P{''.join(types)}IN"), types


def run_stages(
    kernel: Any,
    arguments: Sequence[Any],
    wrapper: Callable[[Callable[..., Any]], Callable[..., Any]],
    stream: Any,
    allocator: Any,
    out: GPUArray | None,
) -> GPUArray:
    """Run a ReductionKernel as launches of its stages, each through `wrapper`."""
    from cupola._core import arrays as core

    arrays = [a for a in arguments if isinstance(a, core.ArrayBase)]
    if not arrays:
        raise TypeError("a reduction needs an array argument")
    allocator = allocator or arrays[0].allocator
    # The stages index plain pointers, so all arrays must count their elements in one order.
    order = "F" if all(a.flags.f_contiguous for a in arrays) else "C"

    def plain(argument: Any) -> Any:
        if not isinstance(argument, core.ArrayBase):
            return argument
        in_order = order == "F" or argument.flags.c_contiguous
        return (argument if in_order else argument.copy(order="C", stream=stream)).gpudata

    passed = [plain(argument) for argument in arguments]
    size, threads = arrays[0].size, kernel.block_size
    launch = wrapper(kernel.stage1_func)
    previous: list[Any] = []
    while True:
        seq_count = max(_MIN_SEQ_COUNT, -(-size // (threads * _MAX_BLOCKS)))
        blocks = max(1, -(-size // (threads * seq_count)))
        result = GPUArray((blocks,) if blocks > 1 else (), kernel.dtype_out, allocator)
        stage = (result.gpudata, *previous, *passed, seq_count, size)
        launch((blocks, 1), (threads, 1, 1), stream, *stage, shared_size=0)
        if blocks == 1:
            break
        launch, previous, size = wrapper(kernel.stage2_func), [result.gpudata], blocks
    if out is None:
        return result
    out.set(result.reshape(out.shape), True, stream)
    return out
