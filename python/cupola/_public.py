"""Every public name of the cupola package, which takes them over on first use.

The modules of subjects, such as cupola.streams, stay out of `__all__`: `from cupola import *`
would overwrite a program's own `device` or `errors`.

What most programs never use is held back until `__getattr__` is asked for it.
"""

import importlib
from typing import TYPE_CHECKING, Any

from cupola._arrays import namespace as _array_namespace
from cupola._arrays.info import __array_api_version__, __array_namespace_info__
from cupola._arrays.namespace import *  # noqa: F403
from cupola._arrays.public import claim_functions
from cupola._core import version as __version__
from cupola._lazy import offered_by
from cupola._routines import namespace as _routine_namespace
from cupola.device import Device, current_device, devices, set_device, synchronize
from cupola.errors import (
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
from cupola.streams import Event, Graph, Stream, capture, current_stream

if TYPE_CHECKING:
    from cupola import fft, fusion, lib, linalg, random, sparse
    from cupola.interop import from_dlpack, from_pointer
    from cupola.kernels import Kernel, Module, launch_count, pointer
    from cupola.memory import MemoryPool, default_pool, managed_empty, pinned_empty
    from cupola.profiling import Profile, profile, profile_range
    from cupola.textures import Surface, Texture

_SOURCES = {
    **offered_by("fft", "cupola.fft"),
    **offered_by("fusion", "cupola.fusion"),
    **offered_by("interop from_dlpack from_pointer", "cupola.interop"),
    **offered_by("kernels Kernel Module launch_count pointer", "cupola.kernels"),
    **offered_by("lib", "cupola.lib"),
    **offered_by("linalg", "cupola.linalg"),
    **offered_by("memory MemoryPool default_pool managed_empty pinned_empty", "cupola.memory"),
    **offered_by("profiling Profile profile profile_range", "cupola.profiling"),
    **offered_by("random", "cupola.random"),
    **offered_by("sparse", "cupola.sparse"),
    **offered_by("textures Surface Texture", "cupola.textures"),
    **_routine_namespace._SOURCES,
}
# These stay out of `__all__`, so that `from cupola import *` works without ml_dtypes.
_ML_DTYPES = ("bfloat16", "float8_e4m3fn", "float8_e5m2")

__all__ = [
    "CompileError",
    "CupolaWarning",
    "Device",
    "DeviceError",
    "Error",
    "Event",
    "Graph",
    "InvalidValueError",
    "Kernel",
    "KernelError",
    "LaunchError",
    "LogicError",
    "MemoryPool",
    "MissingLibraryError",
    "Module",
    "NotFoundError",
    "OutOfMemoryError",
    "Profile",
    "Stream",
    "Surface",
    "Texture",
    "UnsupportedError",
    "__array_api_version__",
    "__array_namespace_info__",
    "__version__",
    "capture",
    "current_device",
    "current_stream",
    "default_pool",
    "devices",
    "fft",
    "from_dlpack",
    "from_pointer",
    "fusion",
    "launch_count",
    "lib",
    "linalg",
    "managed_empty",
    "pinned_empty",
    "pointer",
    "profile",
    "profile_range",
    "random",
    "set_device",
    "sparse",
    "synchronize",
]
__all__ += [name for name in vars(_array_namespace) if not name.startswith("_")]
__all__ += _routine_namespace._SOURCES


def _ml_dtype(name: str) -> Any:
    try:
        return getattr(importlib.import_module("ml_dtypes"), name)
    except ImportError as error:
        message = f"cupola.{name} is a type of the package ml_dtypes; run `pip install ml_dtypes`"
        raise AttributeError(message, name=name) from error


def __getattr__(name: str) -> Any:
    if name in _ML_DTYPES:
        return _ml_dtype(name)
    if name not in _SOURCES:
        if name.startswith("_"):
            raise AttributeError(f"module 'cupola' has no attribute '{name}'")
        from cupola import _missing

        raise _missing.error_for("cupola", name, [*__all__, *_ML_DTYPES], _missing.PACKAGE_ADVICE)
    module = importlib.import_module(_SOURCES[name])
    if module.__name__ == f"cupola.{name}":
        return module
    value = getattr(module, name)
    if name in _routine_namespace._SOURCES:
        claim_functions("cupola", {name: value})
    return value


def __dir__() -> list[str]:
    from importlib.util import find_spec

    return [*_SOURCES, *(_ML_DTYPES if find_spec("ml_dtypes") else ())]
