"""Keeps negative strides from PyTorch, which aborts the process on them.

Other consumers share a reversed view as it is. Neither DLPack nor the array interface says who is
asking, so the call stack has to.
"""

from __future__ import annotations

import sys
from typing import Any

from cupola import _core


def _are_at_risk(strides: tuple[int, ...] | None) -> bool:
    return "torch" in sys.modules and min(strides or (0,)) < 0


def would_abort_on_capsule(strides: tuple[int, ...], max_version: object) -> bool:
    """A caller of `__dlpack__` that gives no version may pass the capsule on to anyone."""
    if not _are_at_risk(strides):
        return False
    import traceback

    stack = traceback.walk_stack(sys._getframe())
    callers = (frame.f_globals.get("__name__") for frame, _ in stack)
    return max_version is None or "torch.utils.dlpack" in callers


class _RefusedStride:
    """Raises when it is read. PyTorch would swallow an error from the interface itself."""

    def __index__(self) -> int:
        raise BufferError("PyTorch cannot share a reversed view; pass a copy")


def guard(strides: tuple[int, ...] | None) -> Any:
    """Return the strides to put in an array interface."""
    if strides and _are_at_risk(strides) and _core.is_called_by("libtorch"):
        return (_RefusedStride(),) * len(strides)
    return strides
