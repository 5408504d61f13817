"""Importing this makes the default device's primary context current, as pycuda.autoinit does."""

from . import autoinit  # noqa: F401  (it makes the context current)

# isort: split
from ._autoinit import context, device, make_default_context

__all__ = ["context", "device", "make_default_context"]
