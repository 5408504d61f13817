"""Parameters of generated kernels, as pycuda.tools describes them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..compyte import dtypes

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_TEXTURE_TYPES = {
    "f": "fp_tex_float",
    "d": "fp_tex_double",
    "F": "fp_tex_cfloat",
    "D": "fp_tex_cdouble",
}


def dtype_to_ctype(dtype: DTypeLike, with_fp_tex_hack: bool = False) -> str:
    """Return the C name of `dtype` or, if asked, the type of a texture that holds it."""
    name = dtypes.dtype_to_ctype(dtype)
    return _TEXTURE_TYPES.get(np.dtype(dtype).char, name) if with_fp_tex_hack else name


class Argument:
    """A named parameter of a kernel."""

    def __init__(self, dtype: DTypeLike, name: str) -> None:
        self.dtype = np.dtype(dtype)
        self.name = name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, {self.dtype})"


class VectorArg(Argument):
    """A pointer to elements of `dtype`."""

    struct_char = "P"

    def declarator(self) -> str:
        """Return the parameter as C writes it."""
        return f"{dtype_to_ctype(self.dtype)} *{self.name}"


class ScalarArg(Argument):
    """One value of `dtype`."""

    @property
    def struct_char(self) -> str:
        """The parameter's code for Function.prepare."""
        return f"{self.dtype.itemsize}s" if self.dtype.char == "V" else self.dtype.char

    def declarator(self) -> str:
        """Return the parameter as C writes it."""
        return f"{dtype_to_ctype(self.dtype)} {self.name}"


def parse_c_arg(c_arg: str) -> ScalarArg | VectorArg:
    """Describe one C parameter, such as "const float *x"."""
    parsed: Any = dtypes.parse_c_arg_backend(c_arg, ScalarArg, VectorArg)
    return parsed


def get_arg_type(c_arg: str) -> str:
    """Return the code that Function.prepare takes for one C parameter."""
    return "P" if "*" in c_arg or "[" in c_arg else parse_c_arg(c_arg).struct_char
