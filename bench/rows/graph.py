"""Replaying captured work. PyCUDA has no graphs, and the target is a time, not a ratio."""

import numpy as np

from bench import bare
from bench.model import Batch, Target, row
from bench.rows.small import BLOCK, GRID

KERNELS = 100


@row("graph.replay", "a kernel in a graph of 100", Target(1.3, None), "us", peers=(), launches=0)
def replay(lib, sizes):
    add = lib.compiler.SourceModule(bare.ADD_SOURCE).get_function("add")
    total, ones = lib.upload(np.zeros(1024, np.float32)), lib.upload(np.ones(1024, np.float32))
    with lib.cupola.capture() as graph:
        for _ in range(KERNELS):
            add(total, total, ones, 1024, block=BLOCK, grid=GRID)
    replays = sizes.small_calls // 20
    return Batch(
        lambda: [graph.replay() for _ in range(replays)],
        replays * KERNELS,
        lambda _: bool(np.all(total.get() == replays * KERNELS)),
    )
