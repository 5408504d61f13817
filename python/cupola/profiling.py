"""Timing the kernels, copies and compiles of a block of code."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from cupola import _core

__all__ = ["Profile", "profile", "profile_range"]


class Profile:
    """What `with cupola.profile()` has timed. A process keeps only its latest profile."""

    def __enter__(self) -> Profile:
        _core.profile_start()
        return self

    def __exit__(self, *exception: object) -> None:
        _core.profile_stop()

    def table(self) -> str:
        """Return the calls and time of each kernel and copy, with remarks on overlap."""
        return _core.profile_table()

    def write_trace(self, path: str | os.PathLike[str]) -> None:
        """Write a file for ui.perfetto.dev, with one lane a stream."""
        _core.profile_write_trace(path)


def profile() -> Profile:
    """Time all device work of a `with` block."""
    return Profile()


@contextlib.contextmanager
def profile_range(name: str) -> Iterator[None]:
    """Name a `with` block, or a decorated function, in the trace and in Nsight."""
    _core.profile_push(name)
    try:
        yield
    finally:
        _core.profile_pop()
