"""Oracles for libraries.cu and random.cu."""

import functools

import numpy as np

from corpus.model import CASES, Result, case, launch
from corpus.threads import BLOCKS, WARPS, X, check


@case
def group_tiles():
    tiles = X.reshape(-1, 8)
    return check("libraries.group_tiles", tiles.max(1, keepdims=True) + tiles.cumsum(1))


@case
def group_of_warps():
    return check("libraries.group_of_warps", X.reshape(-1, 64).sum(1).repeat(64))


@case
def group_by_label():
    peers = WARPS[:, :, None] % 3 == WARPS[:, None, :] % 3
    firsts = np.take_along_axis(WARPS, peers.argmax(2), 1)
    return check("libraries.group_by_label", firsts + 100 * np.tril(peers, -1).sum(2))


@case
def group_grid():
    return check("libraries.group_grid", X[::-1], grid=8, block=64, cooperative=True)


@case
def cub_reduce():
    return check("libraries.cub_reduce", BLOCKS[:, :100].sum(1))


@case
def cub_scan():
    return check("libraries.cub_scan", BLOCKS.cumsum(1) - BLOCKS, float)


@case
def cub_sort():
    return check("libraries.cub_sort", np.sort(X - 50), x=X - 50, grid=1)


@case
def cub_warps():
    return check("libraries.cub_warps", WARPS.cumsum(1).sum(1), np.float32)


@case
def atomic_reference():
    return check("libraries.atomic_reference", [X.sum(), X.max()])


@case
def narrow_float_atomics():
    return check("libraries.narrow_float_atomics", [(X & 1).sum(), (X & 2).sum(), 512], np.float16)


def philox(subsequence, seed=12345):
    """Philox4x32-10, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3"."""
    a, b, c, d, key, other_key = 0, 0, subsequence, 0, seed, 0
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = (
            second >> 32 ^ b ^ key,
            second % 2**32,
            first >> 32 ^ d ^ other_key,
            first % 2**32,
        )
        key, other_key = (key + 0x9E3779B9) % 2**32, (other_key + 0xBB67AE85) % 2**32
    return a, b, c, d


@case
def curand_philox():
    got = launch("random.philox", np.zeros((40, 4), np.uint32), block=40)
    return Result(got, [philox(thread) for thread in range(40)])


@case
def curand_normal():
    u, v = (np.array([philox(thread)[:2] for thread in range(40)]).T + 0.5) / 2**32
    got = launch("random.normal", np.zeros(40, np.float32), block=40)
    return Result(got, np.sqrt(-2 * np.log(u)) * np.sin(2 * np.pi * v), absolute=1e-5)


def skip_ahead(kernel):
    stepped, skipped = launch(kernel, np.zeros((2, 40), np.uint32), block=40)
    assert len(set(stepped)) == 40
    return Result(skipped, stepped)


for name in ("xorwow", "mrg"):
    CASES[f"curand_{name}"] = functools.partial(skip_ahead, f"random.{name}")
