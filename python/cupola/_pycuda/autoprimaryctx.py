"""Importing this makes the default device's primary context current, as pycuda.autoinit does."""

from ._driver_api.context import Context, Device
from .autoinit import _context
from .tools import make_default_context

context = Context._of(_context)
device = Device(_context.device)

__all__ = ["context", "device", "make_default_context"]
