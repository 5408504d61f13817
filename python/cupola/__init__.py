"""Compile CUDA C++ at run time, launch it, and compute on GPU arrays."""

from cupola._core import version as __version__
from cupola._errors import (
    CompileError,
    CupolaWarning,
    DeviceError,
    Error,
    InvalidValueError,
    KernelError,
    LaunchError,
    LogicError,
    MissingLibraryError,
    NotFoundError,
    OutOfMemoryError,
    UnsupportedError,
)

__all__ = [
    "CompileError",
    "CupolaWarning",
    "DeviceError",
    "Error",
    "InvalidValueError",
    "KernelError",
    "LaunchError",
    "LogicError",
    "MissingLibraryError",
    "NotFoundError",
    "OutOfMemoryError",
    "UnsupportedError",
    "__version__",
]
