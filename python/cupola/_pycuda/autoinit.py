"""Importing this makes a context current: the primary one, which other CUDA libraries share."""

from typing import TYPE_CHECKING

from cupola import _lazy

from . import _default_device

if TYPE_CHECKING:
    from ._autoinit import *  # noqa: F403

_default_device.initialize()
_lazy.take_names_on_first_use(globals(), "pycuda._autoinit")
