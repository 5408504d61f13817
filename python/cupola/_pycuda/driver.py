"""Devices, contexts, memory, copies, modules and kernels, as PyCUDA names them."""

from typing import TYPE_CHECKING

from cupola import _lazy

if TYPE_CHECKING:
    from ._driver import *  # noqa: F403

_lazy.take_names_on_first_use(globals(), "pycuda._driver")
