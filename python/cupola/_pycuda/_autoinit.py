"""Every name of pycuda.autoinit, which takes them over on first use."""

from ._default_device import initial_context
from ._driver_api.context import Context, Device
from .tools import make_default_context

context = Context._of(initial_context)
device = Device(initial_context.device)

__all__ = ["context", "device", "make_default_context"]
