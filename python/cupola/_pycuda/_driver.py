"""Every name of pycuda.driver, which takes them over on first use. Libraries import it too."""

# ruff: noqa: F401, F403
# mypy: implicit-reexport

import typing as _typing

import cupola.errors as _errors
from cupola import _core, _lazy
from cupola._core import (
    ArgumentHandler,
    DeviceAllocation,
    In,
    InOut,
    Out,
    PooledDeviceAllocation,
    mem_alloc,
    mem_alloc_pitch,
    memcpy_dtod,
    memcpy_dtod_async,
    memcpy_dtoh,
    memcpy_dtoh_async,
    memcpy_htod,
    memcpy_htod_async,
    memset_d2d8,
    memset_d2d8_async,
    memset_d2d16,
    memset_d2d16_async,
    memset_d2d32,
    memset_d2d32_async,
    memset_d8,
    memset_d8_async,
    memset_d16,
    memset_d16_async,
    memset_d32,
    memset_d32_async,
)
from cupola.errors import CompileError, Error, LaunchError, LogicError

from ._driver_api.constants import *
from ._driver_api.context import (
    Context,
    Device,
    Event,
    Stream,
    get_curand_version,
    get_version,
    init,
)
from ._driver_api.copies import (
    Memcpy2D,
    Memcpy3D,
    Memcpy3DPeer,
    memcpy_atoa,
    memcpy_atod,
    memcpy_atoh,
    memcpy_dtoa,
    memcpy_htoa,
    memcpy_peer,
    memcpy_peer_async,
)
from ._driver_api.cuda_arrays import (
    Array,
    ArrayDescriptor,
    ArrayDescriptor3D,
    dtype_to_array_format,
    gpuarray_to_array,
    make_multichannel_2d_array,
    matrix_to_array,
    np_to_array,
)
from ._driver_api.device_memory import (
    DeviceMemoryPool,
    IPCMemoryHandle,
    PointerHolderBase,
    bitlog2,
    from_device,
    from_device_like,
    mem_alloc_like,
    mem_get_address_range,
    mem_get_info,
    mem_get_ipc_handle,
    to_device,
)
from ._driver_api.function import Function
from ._driver_api.host_memory import (
    AlignedHostAllocation,
    HostAllocation,
    HostPointer,
    ManagedAllocation,
    PageLockedAllocator,
    PagelockedHostAllocation,
    PageLockedMemoryPool,
    PooledHostAllocation,
    RegisteredHostMemory,
    aligned_empty,
    aligned_empty_like,
    aligned_zeros,
    aligned_zeros_like,
    managed_empty,
    managed_empty_like,
    managed_zeros,
    managed_zeros_like,
    pagelocked_empty,
    pagelocked_empty_like,
    pagelocked_zeros,
    pagelocked_zeros_like,
    register_host_memory,
)
from ._driver_api.module import Linker, Module, module_from_buffer, module_from_file
from ._driver_api.references import (
    SurfaceReference,
    TextureReference,
    bind_array_to_texref,
    matrix_to_texref,
)

MemoryError = _errors.OutOfMemoryError
RuntimeError = _errors.DeviceError

get_driver_version = _core.driver_version

CUDA_DEBUGGING = _core.debugging()


def set_debugging(flag: bool = True) -> None:
    """Compile later source with debug information, and keep it on disk for cuda-gdb."""
    _lazy.assign(__name__, "CUDA_DEBUGGING", flag)
    _core.set_debugging(flag)


def have_gl_ext() -> bool:
    """Return True: pycuda.gl needs no special build."""
    return True


def initialize_profiler(config_file: str, output_file: str, output_mode: int) -> None:
    """Raise, since CUDA has removed the profiler that this configured."""
    raise _errors.UnsupportedError(
        "CUDA has removed its command-line profiler; use `python -m cupola run --profile`, "
        "or Nsight Systems with start_profiler() and stop_profiler()"
    )


def start_profiler() -> None:
    """Tell an outside profiler, such as Nsight, to start collecting."""
    _core.profile_set_external(True)


def stop_profiler() -> None:
    """Tell an outside profiler to stop collecting."""
    _core.profile_set_external(False)


if not _typing.TYPE_CHECKING:
    __all__ = [name for name in globals() if not name.startswith("_")]
