"""Importing this makes a context current. It is the one of pycuda.autoinit."""

from ..autoinit import context, device

__all__ = ["context", "device"]
