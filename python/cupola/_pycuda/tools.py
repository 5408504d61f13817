"""Helpers for choosing a device, caching kernels, testing and naming C types."""

from ._c_parameters import (
    Argument,
    ScalarArg,
    VectorArg,
    dtype_to_ctype,
    get_arg_type,
    parse_c_arg,
)
from .compyte.dtypes import dtype_to_ctype as base_dtype_to_ctype
from .compyte.dtypes import get_or_register_dtype, register_dtype

__all__ = [
    "Argument",
    "ScalarArg",
    "VectorArg",
    "base_dtype_to_ctype",
    "dtype_to_ctype",
    "get_arg_type",
    "get_or_register_dtype",
    "parse_c_arg",
    "register_dtype",
]
