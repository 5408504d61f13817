"""Compile CUDA C++ at run time, launch it, and compute on GPU arrays."""

from typing import TYPE_CHECKING

from cupola import _lazy, _moved
from cupola._core import version as __version__  # noqa: F401

if TYPE_CHECKING:
    from ml_dtypes import bfloat16 as bfloat16
    from ml_dtypes import float8_e4m3fn as float8_e4m3fn
    from ml_dtypes import float8_e5m2 as float8_e5m2

    from cupola import device, errors, interop, kernels, memory, profiling, streams, textures  # noqa: F401
    from cupola._arrays.namespace import *  # noqa: F403
    from cupola._public import *  # noqa: F403
    from cupola._routines.namespace import *  # noqa: F403

_moved.install()
_lazy.take_names_on_first_use(globals(), "cupola._public")
