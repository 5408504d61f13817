"""Loops of small steps that each need the one before, through `import cupola`."""

import numpy as np

from bench import bare
from bench.model import Batch, Target, row

EAGER_PEERS = ("cupy", "torch")


def chain(name, title):
    target = Target(0.35, "limit")
    return row(
        f"steps.{name}", title, target, "us", limit=bare.launch, peers=EAGER_PEERS, launches=0
    )


def running_sum(lib, steps, shape):
    a = lib.as_xp(lib.random((steps + 1, *shape), np.float64))

    def run():
        for i in range(1, steps + 1):
            a[i] += a[i - 1]
        return [a]

    return Batch(run, steps)


@chain("element", "a[i] += a[i - 1] on single elements")
def elements(lib, sizes):
    return running_sum(lib, sizes.small_calls, ())


@chain("row", "the same on rows of 1,024")
def rows(lib, sizes):
    return running_sum(lib, sizes.small_calls, (1024,))


@chain("whole", "x += y and y -= x in turn, on 1,024")
def whole_arrays(lib, sizes):
    arrays = [lib.as_xp(lib.random(1024, np.float64, seed)) for seed in range(2)]

    def run():
        x, y = arrays
        for _ in range(sizes.small_calls // 2):
            x += y
            y -= x
        return [y]

    return Batch(run, sizes.small_calls)


@row(
    "steps.branch",
    "bool(a[0] > b[1]); the limit is a launch and a wait",
    Target(1.15, "limit"),
    "us",
    limit=bare.launch_and_wait,
    peers=EAGER_PEERS,
    launches=0,
)
def branch(lib, sizes):
    pairs = [tuple(map(lib.as_xp, pair)) for pair in lib.pairs(sizes.small_calls // 4)]
    return Batch(lambda: [np.array([bool(a[0] > b[1]) for a, b in pairs])], len(pairs))
