"""Prefix scans with any associative operator."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.kernels import ScanKernel
from cupola._code.state import Picklable

from ._generated.snippets import compiler_flags
from .tools import dtype_to_ctype

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import DTypeLike

    from .gpuarray import GPUArray

__all__ = ["ExclusiveScanKernel", "InclusiveScanKernel"]


class _ScanKernel(Picklable):
    _exclusive: bool
    _transient = ("_kernel",)

    # PyCUDA's template for a last pass over the results, which a single-pass scan does not have.
    final_update_tp = None

    def __init__(
        self,
        dtype: DTypeLike,
        scan_expr: str,
        neutral: str | float | None = None,
        name_prefix: str = "scan",
        options: Sequence[str] | None = None,
        preamble: str = "",
        devices: Any = None,
    ) -> None:
        if self._exclusive and neutral is None:
            raise ValueError("an exclusive scan needs a neutral element, which is its first result")
        self.dtype = np.dtype(dtype)
        self.neutral = neutral
        self._kernel = ScanKernel(
            self.dtype,
            scan_expr,
            exclusive=self._exclusive,
            neutral=neutral,
            type_name=dtype_to_ctype(self.dtype),
            preamble=preamble,
            flags=compiler_flags(options),
        )

    def _definition(self) -> dict[str, Any]:
        return {"kernel": self._kernel}

    def _restore(self, **definition: Any) -> None:
        self._kernel = definition["kernel"]

    def __call__(
        self, input_ary: GPUArray, output_ary: Any = None, allocator: Any = None, stream: Any = None
    ) -> Any:
        """Scan `input_ary` in place, into `output_ary` or, if that is "new", into a new array."""
        if output_ary is None:
            output_ary = input_ary
        elif isinstance(output_ary, str) and output_ary == "new":
            output_ary = None
        return self._kernel(
            input_ary, output_ary, stream=stream, allocator=allocator, like=input_ary
        )


class InclusiveScanKernel(_ScanKernel):
    """Result i combines the elements up to and including i, with `scan_expr` of `a` and `b`."""

    _exclusive = False


class ExclusiveScanKernel(_ScanKernel):
    """Result i combines the elements before i, and the first result is `neutral`."""

    _exclusive = True
