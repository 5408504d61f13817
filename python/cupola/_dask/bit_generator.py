"""What dask.array.random.Generator draws from, under our backend."""

from __future__ import annotations

from typing import Any

import numpy as np

from cupola.random._draw import Source


class Philox(Source):
    """A stream with the seed sequence from which Dask spawns one for each chunk.

    Dask gives it to `random.default_rng` of the package that defines its class.
    """

    def __init__(self, seed: Any = None) -> None:
        is_sequence = isinstance(seed, np.random.SeedSequence)
        self._seed_seq = seed if is_sequence else np.random.SeedSequence(seed)
        super().__init__(self._seed_seq)
