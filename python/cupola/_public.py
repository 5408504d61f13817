"""Every public name of the cupola package, which takes them over on first use.

The modules of subjects, such as cupola.streams, stay out of `__all__`: `from cupola import *`
would overwrite a program's own `device` or `errors`.
"""

from cupola import fft, fusion, linalg, random, sparse
from cupola._arrays import namespace as _array_namespace
from cupola._arrays.info import __array_api_version__, __array_namespace_info__
from cupola._arrays.namespace import *  # noqa: F403
from cupola._core import version as __version__
from cupola._routines import namespace as _routine_namespace
from cupola._routines.namespace import *  # noqa: F403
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
from cupola.interop import from_dlpack, from_pointer
from cupola.kernels import Kernel, Module, launch_count, pointer
from cupola.memory import MemoryPool, default_pool, managed_empty, pinned_empty
from cupola.profiling import Profile, profile, profile_range
from cupola.streams import Event, Graph, Stream, capture, current_stream
from cupola.textures import Surface, Texture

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
__all__ += [
    name
    for namespace in (_array_namespace, _routine_namespace)
    for name in vars(namespace)
    if not name.startswith("_")
]
