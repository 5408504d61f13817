"""Control how elementwise operations are deferred and fused into kernels.

Fusion never changes a value. It is on unless the variable CUPOLA_FUSE is 0.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from cupola._core import arrays as _core

__all__ = [
    "disabled",
    "flush",
    "is_enabled",
    "kernel_count",
    "last_source",
    "set_enabled",
    "set_threshold",
    "threshold",
]


def set_enabled(enabled: bool) -> None:
    """Turn fusion on or off for the whole process."""
    _core.set_fusion_enabled(enabled)


def is_enabled() -> bool:
    """Return whether fusion is on."""
    return _core.is_fusion_enabled()


@contextlib.contextmanager
def disabled() -> Iterator[None]:
    """Turn fusion off, for the whole process, within a `with` block."""
    was_enabled = is_enabled()
    set_enabled(False)
    try:
        yield
    finally:
        set_enabled(was_enabled)


def set_threshold(elements: int) -> None:
    """Compile expressions of at least this size at first sight; smaller ones must repeat first."""
    _core.set_fusion_threshold(elements)


def threshold() -> int:
    """Return the size from which an expression is compiled at first sight."""
    return _core.fusion_threshold()


def flush() -> None:
    """Launch all deferred work whose results are still referenced, without waiting for it."""
    _core.flush()


def last_source() -> str:
    """Return the CUDA C++ of the generated kernel that the current context launched last."""
    return _core.last_source()


def kernel_count() -> int:
    """Return how many generated kernels this process has compiled or taken from the disk cache."""
    return _core.kernel_count()
