"""Importing this makes a context current: the primary one, which other CUDA libraries share."""

from .autoprimaryctx import context, device, make_default_context

__all__ = ["context", "device", "make_default_context"]
