"""What pycuda.elementwise, reduction and scan share."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from .. import _array_class  # noqa: F401  (results are GPUArrays)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from .c_parameters import ScalarArg, VectorArg

    Arguments = str | Sequence[ScalarArg | VectorArg]


def parameter_text(arguments: Arguments) -> str:
    """Return `arguments` as a C parameter list."""
    if isinstance(arguments, str):
        return arguments
    return ", ".join(argument.declarator() for argument in arguments)


def split_parameters(text: str) -> list[str]:
    """Return each parameter of a C parameter list. A template's commas part nothing."""
    return [part for part in re.split(r",(?![^<>]*>)", text) if part.strip()]


def compiler_flags(options: Sequence[str] | None) -> tuple[str, ...]:
    """Return the flags that a SourceModule with these options is compiled with."""
    from ..compiler import DEFAULT_NVCC_FLAGS

    return tuple(DEFAULT_NVCC_FLAGS if options is None else options)
