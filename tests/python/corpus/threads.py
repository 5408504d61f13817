"""Oracles for threads.cu."""

import numpy as np

from corpus.model import Result, case, generator, launch

X = generator().integers(0, 100, 512, np.int32)
SELF = np.arange(512)
BLOCKS, WARPS = X.reshape(4, 128), X.reshape(16, 32)
LANE_BITS = 1 << np.arange(32)


def check(kernel, expected, dtype=np.int32, start=0, x=X, **shape):
    """Runs a kernel on four blocks of 128 threads. Its output has the shape of `expected`."""
    file = "" if "." in kernel else "threads."
    out = np.full(np.shape(expected), start, dtype)
    got = launch(file + kernel, out, x, **{"grid": 4, "block": 128, **shape})
    return Result(got, np.asarray(expected).astype(dtype))


@case
def shuffles():
    up, down = SELF - 3 * (SELF % 16 >= 3), SELF + 2 * (SELF % 8 < 6)
    return check("shuffles", X[np.stack([up, down, SELF ^ 5, SELF // 4 * 4 + X % 4], 1)])


@case
def shuffle_across_branches():
    expected = np.where(SELF & 1, 6 * X[SELF ^ 1], X[SELF ^ 1] - 4)
    return check("shuffle_across_branches", expected, float, x=X.astype(float))


@case
def votes():
    ballots, eights = (WARPS & 1) @ LANE_BITS, X.reshape(-1, 8)
    columns = ballots.repeat(32), (eights > 90).any(1).repeat(8), (eights > 10).all(1).repeat(8)
    return check("votes", np.stack(columns, 1), np.uint32)


@case
def matches():
    peers = (WARPS[:, :, None] % 5 == WARPS[:, None, :] % 5) @ LANE_BITS
    return check("matches", np.stack([peers.ravel(), 7 * (SELF // 32 % 4 != 1)], 1), np.uint32)


@case
def warp_reductions():
    columns = [ufunc.reduce(WARPS - 50, 1) for ufunc in (np.add, np.minimum, np.bitwise_xor)]
    return check("warp_reductions", np.stack(columns, 1).repeat(32, 0))


@case
def counting_barriers():
    counts = (BLOCKS & 1).sum(1) + 1000 * (BLOCKS > 98).any(1) + 2000 * BLOCKS.all(1)
    return check("counting_barriers", counts.repeat(128))


@case
def tree_sum():
    return check("tree_sum", BLOCKS.sum(1), shared=512)


@case
def half_warp_exchange():
    return check("half_warp_exchange", X[SELF ^ 15])


@case
def early_exit():
    return check("early_exit", np.pad(BLOCKS[:, 39::-1], ((0, 0), (0, 88))))


@case
def producer_consumer():
    return check("producer_consumer", 2 * X, grid=1, block=64)


@case
def spin_lock():
    return check("spin_lock", BLOCKS.sum(1).repeat(128))


@case
def relay():
    return check("relay", 1 + X[:120][::-1].cumsum()[::-1], grid=3, block=40)


@case
def last_block_sums():
    return check("last_block_sums", [0, X.sum(), *BLOCKS.sum(1)])


@case
def integer_atomics():
    v = X - 50
    bits = np.bitwise_and.reduce(v | 0x55) & 7, np.bitwise_or.reduce(v & 0x33) | 7
    swapped = 7 + 7 + 3 * 511, 3
    expected = 7 - v.sum(), v.min(), v.max(), *bits, np.bitwise_xor.reduce(v) ^ 7, -505 % 100
    return check("integer_atomics", [*expected, *swapped], start=7)


@case
def wide_atomics():
    v = (X.astype(np.int64) - 50) << 33
    return check("wide_atomics", [v.sum(), v.min(), v[v < 0].max()], np.int64)


@case
def short_atomics():
    return check("short_atomics", X.reshape(-1, 2).sum(0), np.uint16)


@case
def histogram():
    return check("histogram", np.bincount(X // 10) / 2, float)


@case
def bitonic_sort():
    return check("bitonic_sort", np.sort(BLOCKS))


@case
def indices():
    got = launch("threads.indices", np.zeros((24, 105), np.int32), grid=(2, 3, 4), block=(7, 5, 3))
    return Result(got, np.tile(np.arange(105) % 32 * 101, (24, 1)))
