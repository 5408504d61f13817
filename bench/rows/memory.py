"""Device memory that the driver sees in use, as a multiple of what the arrays need.

Other processes must leave the device alone meanwhile.
"""

import numpy as np

from bench.model import Target, row
from bench.rows.expression import formula
from bench.rows.large import vectors


def memory_row(name, title, factor):
    return row(f"memory.{name}", title, Target(factor, None), "x", peers=(), measures_itself=True)


def in_use(lib):
    """What the pool holds counts too, so memory that was used for a moment shows."""
    lib.synchronize()
    free, total = lib.driver.mem_get_info()
    return total - free


def churn(lib, sizes):
    """Replaces arrays of random sizes at random, and returns those that are left."""
    generator, live = np.random.default_rng(0), {}
    for _ in range(200):
        size = int(sizes.large * 2 ** generator.uniform(-4, 0))
        live[generator.integers(8)] = lib.namespace.zeros(size, np.float32)
        lib.mark()
    return list(live.values())


@memory_row("churn", "after churn, over 1.15 x the live arrays plus the pool's bound", 1)
def after_churn(lib, sizes):
    before, live = in_use(lib), churn(lib, sizes)
    allowed = 1.15 * sum(array.nbytes for array in live) + lib.cupola.default_pool().limit
    return (in_use(lib) - before) / allowed


@memory_row("trimmed", "after churn and a trim, over the live arrays", 1.15)
def after_trim(lib, sizes):
    before, live = in_use(lib), churn(lib, sizes)
    lib.trim()
    return (in_use(lib) - before) / sum(array.nbytes for array in live)


@memory_row("formula", "the first expression, over its inputs and its result", 1)
def during_formula(lib, sizes):
    def evaluate():
        inputs = vectors(lib, 2, sizes.large)
        lib.synchronize()
        lib.trim()
        result = formula(lib)(*inputs)
        return in_use(lib), 3 * result.nbytes

    evaluate()  # loads the kernel, whose code takes memory too
    lib.trim()
    before = in_use(lib)
    peak, needed = evaluate()
    return (peak - before) / needed
