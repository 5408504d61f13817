"""Names an array by its contents, for Dask's keys. Dask's default pickles it several times over."""

from __future__ import annotations

import hashlib
import math
from typing import Any

import numpy as np

from cupola._core.arrays import asarray

# Up to here, a download is quicker than a kernel.
_HOST_BYTES = 1 << 16
# Bounds the temporaries where fusion is off.
_BLOCK_WORDS = 1 << 24
# Each gives 64 bits of the digest. They are digits of pi.
_KEYS = (0x243F6A8885A308D3, 0x13198A2E03707344)


def _mix(z: Any) -> Any:
    """SplitMix64's finaliser: a permutation in which each bit depends on all the others."""
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return z ^ (z >> 31)


def _block_sum(words: Any, start: int, key: int) -> Any:
    xp = words.__array_namespace__()
    places = xp.arange(start, start + words.size, dtype=np.uint64, device=words.device)
    return _mix(_mix(places ^ key) ^ words).sum()


def _digest(array: Any) -> str:
    """Hash the elements' bytes in C order. This is no defence against chosen collisions."""
    if array.nbytes <= _HOST_BYTES:
        return hashlib.blake2b(array.get().tobytes(), digest_size=16).hexdigest()
    words = asarray(array, order="C").reshape(-1).view(f"u{math.gcd(array.itemsize, 8)}")
    starts = range(0, words.size, _BLOCK_WORDS)
    sums = [
        sum(_block_sum(words[start : start + _BLOCK_WORDS], start, key) for start in starts)
        for key in _KEYS
    ]
    return "".join(f"{int(part):016x}" for part in sums)


def token_of(array: Any) -> tuple[Any, ...]:
    """Implement __dask_tokenize__: equal for equal arrays on one device, in any process."""
    from dask.base import normalize_token

    kind = type(array)
    facts = (kind.__module__, kind.__qualname__, str(array.dtype), array.shape)
    return (
        *facts,
        array._device_number,
        _digest(asarray(array)),
        normalize_token(vars(array)),
    )
