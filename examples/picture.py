"""Saves a matrix as a PNG picture, with only NumPy and the standard library."""

import struct
import zlib
from pathlib import Path

import numpy as np

COLOURS = np.array([(0, 0, 10), (80, 20, 110), (190, 55, 85), (250, 140, 10), (255, 255, 190)])


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def save_png(path: str, values: np.ndarray) -> None:
    """Colours `values` from black at 0 to pale yellow at 1."""
    stops = np.linspace(0, 1, len(COLOURS))
    pixels = np.stack([np.interp(values, stops, channel) for channel in COLOURS.T], axis=-1)
    height, width = values.shape
    lines = b"".join(b"\0" + line.tobytes() for line in pixels.astype(np.uint8))
    Path(path).write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(lines))
        + chunk(b"IEND", b"")
    )
