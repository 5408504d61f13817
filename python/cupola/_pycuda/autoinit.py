"""Importing this makes a context current: the primary one, which other CUDA libraries share."""

from typing import TYPE_CHECKING

from cupola import _core, _lazy

from ._default_device import push_primary_context

if TYPE_CHECKING:
    from .autoprimaryctx import *  # noqa: F403

_context = push_primary_context()
# Threads that have no context of their own then work on the same device.
_core.set_default_device(_context.device)

_lazy.take_names_on_first_use(globals(), f"{__package__}.autoprimaryctx")
