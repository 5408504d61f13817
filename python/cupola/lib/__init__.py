"""The parts of numpy.lib that work on device arrays."""

from cupola._lazy import explain_missing_names as _explain_missing_names

from . import stride_tricks

__all__ = ["stride_tricks"]

_explain_missing_names(globals())
