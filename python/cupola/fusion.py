"""Control how array operations are deferred and fused into kernels.

Fusion never changes a value. It is on unless the variable CUPOLA_FUSE is 0.
"""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
from collections.abc import Iterator
from typing import Literal

from cupola._core import arrays as _core

__all__ = [
    "Explanation",
    "disabled",
    "explain",
    "flush",
    "is_batching",
    "is_enabled",
    "kernel_count",
    "kernels",
    "last_source",
    "set_batching",
    "set_enabled",
    "set_kernels",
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


def set_batching(batching: bool) -> None:
    """Choose whether runs of small operations leave in one launch."""
    _core.set_batching(batching)


def is_batching() -> bool:
    """Return whether runs of small operations leave in one launch."""
    return _core.is_batching()


def set_kernels(kernels: Literal["auto", "generated", "general"]) -> None:
    """Choose what runs work whose generated kernel has not been compiled yet.

    With "auto" the general kernel does, while the other compiles in the background. "generated"
    waits for the compiler, and "general" keeps to the general kernel wherever it can.
    """
    _core.set_fusion_kernels(kernels)


def kernels() -> Literal["auto", "generated", "general"]:
    """Return the choice of `set_kernels`."""
    return _core.fusion_kernels()


def set_threshold(elements: int) -> None:
    """Wait for the kernels of expressions of at least this size, even at first sight."""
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


def _locate() -> bytes:
    """Return the file and line of the innermost caller outside this package."""
    package = os.path.dirname(__file__) + os.sep
    for frame, line in traceback.walk_stack(sys._getframe()):
        if not frame.f_code.co_filename.startswith(package):
            return os.fsencode(f"{os.path.basename(frame.f_code.co_filename)}:{line}")
    return b""


class Explanation:
    """What `explain` found. Print it."""

    def __init__(self) -> None:
        self._text: str | None = None
        self._is_open = False

    def __enter__(self) -> Explanation:
        flush()
        _core.begin_explaining(_locate)
        self._is_open = True
        return self

    def __exit__(self, *_: object) -> None:
        self._is_open, self._text = False, ""
        self._text = _core.end_explaining()

    def __str__(self) -> str:
        if self._is_open:
            return "the work is still being recorded; print this after the `with` block"
        if self._text is None:
            _core.begin_explaining(_locate)
            self.__exit__()
        return self._text or "nothing was launched"

    __repr__ = __str__


def explain() -> Explanation:
    """Tell which lines' operations shared a launch, and why each kernel ended where it did.

    Use it as `with explain() as report:`, and print `report` afterwards. Printed with no block, it
    launches the pending work and explains that, without line numbers.
    """
    return Explanation()
