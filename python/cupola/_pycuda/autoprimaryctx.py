"""Importing this makes the default device's primary context current."""

from cupola import _core

from .tools import _push_primary_context, make_default_context

__all__ = ["context", "device", "make_default_context"]

context = make_default_context(_push_primary_context)
device = context.get_device()

# Threads that have no context of their own then work on the same device.
_core.set_default_device(device._number)
