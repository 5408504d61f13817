"""Comparing results that lie in different processes, without moving gigabytes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.libraries import Library

WINDOWS, WINDOW_SIZE = 16, 1024
TOLERANCES = {"float16": 2e-3, "float32": 1e-4, "float64": 1e-10}


@dataclass
class Excerpt:
    """A small result, or evenly spread stretches of a large one that include both its ends."""

    shape: tuple[int, ...]
    values: np.ndarray

    @classmethod
    def of(cls, library: Library, result: Any) -> Excerpt:
        download = library.download
        if isinstance(result, (np.ndarray, np.generic, float, int)):
            result, download = np.asarray(result), np.array
        shape = tuple(result.shape)
        size = math.prod(shape)
        if size <= WINDOWS * WINDOW_SIZE:
            return cls(shape, download(result).reshape(-1))
        flat = result.reshape((size,))
        starts = [(size - WINDOW_SIZE) * i // (WINDOWS - 1) for i in range(WINDOWS)]
        return cls(shape, np.concatenate([download(flat[i : i + WINDOW_SIZE]) for i in starts]))

    def difference(self, oracle: Excerpt) -> str | None:
        """Says how this differs from the oracle's by more than rounding, if it does."""
        if self.shape != oracle.shape:
            return f"the shape is {self.shape}, not {oracle.shape}"
        if self.shape and self.values.dtype != oracle.values.dtype:
            return f"the dtype is {self.values.dtype}, not {oracle.values.dtype}"
        expected = oracle.values.astype(np.complex128)
        error = np.abs(self.values - expected).max() / np.abs(expected).max()
        if error <= TOLERANCES.get(oracle.values.real.dtype.name, 0):
            return None
        return f"the relative error is {error:.2g}"
