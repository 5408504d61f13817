"""The two ways from device memory to buffers that MPI takes, a piece at a time.

A route's `read` gives pieces that hold an array's bytes, and its `write` gives pieces to fill. A
piece is the caller's until it asks for the next one. Arrays are vectors of bytes here.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

import cupola
from cupola import _core

# Large enough to hide the cost of a step, and small enough to fill the pipeline quickly.
STAGE_BYTES = 4 << 20
# MPI before version 4 counts in 32 bits.
DIRECT_BYTES = 1 << 30


def _split(data: cupola.Array, size: int) -> list[cupola.Array]:
    return [data[start : start + size] for start in range(0, data.size, size)]


class Direct:
    """Hands MPI the device's addresses. MPI knows no streams, so their work must end first."""

    piece_bytes = DIRECT_BYTES

    def read(self, data: cupola.Array) -> Iterator[Any]:
        return self._views(data, read_only=True)

    def write(self, data: cupola.Array) -> Iterator[Any]:
        return self._views(data, read_only=False)

    def _views(self, data: cupola.Array, read_only: bool) -> Iterator[memoryview]:
        pieces = _split(data, self.piece_bytes)
        views = [_core.memory_view(piece, piece.size, 0, read_only) for piece in pieces]
        _core.follow_array(data)
        cupola.current_stream().synchronize()
        return iter(views)


class _Stage:
    """Pinned memory, with the event that follows its last copy."""

    def __init__(self, size: int) -> None:
        self.memory = cupola.pinned_empty(size, np.uint8)
        self.copied = cupola.Event(timing=False)

    def download(self, piece: cupola.Array) -> None:
        _core.memcpy_dtoh_async(self.memory[: piece.size], piece)
        self.copied.record()

    def upload(self, piece: cupola.Array) -> None:
        _core.memcpy_htod_async(piece, self.memory[: piece.size])
        self.copied.record()

    def when_ready(self, piece: cupola.Array) -> np.ndarray:
        self.copied.synchronize()
        return self.memory[: piece.size]


class Staged:
    """Two pinned stages each way: the device copies one while MPI moves the other."""

    def __init__(self) -> None:
        self.piece_bytes = STAGE_BYTES
        self.outgoing = [_Stage(self.piece_bytes) for _ in range(2)]
        self.incoming = [_Stage(self.piece_bytes) for _ in range(2)]

    def read(self, data: cupola.Array) -> Iterator[Any]:
        pieces = _split(data, self.piece_bytes)
        if pieces:
            self.outgoing[0].download(pieces[0])
        for index, piece in enumerate(pieces):
            if index + 1 < len(pieces):
                self.outgoing[(index + 1) % 2].download(pieces[index + 1])
            yield self.outgoing[index % 2].when_ready(piece)

    def write(self, data: cupola.Array) -> Iterator[Any]:
        for index, piece in enumerate(_split(data, self.piece_bytes)):
            stage = self.incoming[index % 2]
            yield stage.when_ready(piece)
            stage.upload(piece)
