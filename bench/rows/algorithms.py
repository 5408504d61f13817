"""Searching, indexing, running sums and matrix products, which must keep up with CuPy's."""

import numpy as np

from bench.model import Target, row


def algorithm(name, title, factor=1.0, **details):
    target = Target(factor, "cupy")
    return row(f"algorithms.{name}", title, target, "ms", peers=("cupy",), large=True, **details)


def functions(lib):
    """PyCUDA lacks these functions, so Cupola's come from its own namespace."""
    return getattr(lib, "cupola", lib.namespace)


def random(lib, shape, dtype=np.float32, seed=0):
    return functions(lib).asarray(lib.random(shape, dtype, seed))


def positions(lib, count, length):
    return functions(lib).asarray(np.random.default_rng(0).integers(0, length, count))


def batch(lib, sizes, call, traffic, **details):
    return lib.repeat(call, sizes.large_calls, traffic=traffic, **details)


@algorithm("argmax", "argmax")
def argmax(lib, sizes):
    array = random(lib, sizes.large)
    return batch(lib, sizes, array.argmax, array.nbytes)


def running_sum(lib, sizes, shape, axis):
    array, cumsum = random(lib, shape), functions(lib).cumsum
    return batch(lib, sizes, lambda: cumsum(array, axis=axis), 2 * array.nbytes)


@algorithm("cumsum_axis0", "cumulative sum over axis 0")
def cumsum_columns(lib, sizes):
    return running_sum(lib, sizes, (sizes.side, sizes.side), 0)


@algorithm("cumsum_axis1", "cumulative sum over axis 1")
def cumsum_rows(lib, sizes):
    return running_sum(lib, sizes, (sizes.side, sizes.side), 1)


@algorithm("cumsum_short_rows", "cumulative sum in rows of 100")
def cumsum_short_rows(lib, sizes):
    return running_sum(lib, sizes, (sizes.large // 100, 100), 1)


@algorithm("mask", "a[mask], half of it true")
def mask(lib, sizes):
    array = random(lib, sizes.large)
    chosen = random(lib, sizes.large, seed=1) < 0.5
    return batch(lib, sizes, lambda: array[chosen], array.nbytes + chosen.nbytes)


@algorithm("gather", "a[indices], 2^26 random ones")
def gather(lib, sizes):
    count = sizes.large // 4
    array, indices = random(lib, count), positions(lib, count, count)
    return batch(lib, sizes, lambda: array[indices], indices.nbytes + array.nbytes)


@algorithm("gather_rows", "matrix[indices], rows of 64")
def gather_rows(lib, sizes):
    count = sizes.large // 64
    matrix, indices = random(lib, (count, 64)), positions(lib, count, count)
    return batch(lib, sizes, lambda: matrix[indices], matrix.nbytes)


@algorithm("argsort", "argsort of 2^26")
def argsort(lib, sizes):
    array, sort = random(lib, sizes.large // 4), functions(lib).argsort
    stable = {"kind": "stable"} if lib.name == "numpy" else {}
    return batch(lib, sizes, lambda: sort(array, **stable), 3 * array.nbytes)


@algorithm("sort_rows", "sort of 2^26 in rows of 1,024")
def sort_rows(lib, sizes):
    array, sort = random(lib, (sizes.large // 4096, 1024)), functions(lib).sort
    return batch(lib, sizes, lambda: sort(array), 2 * array.nbytes)


# cuBLAS launches the kernels here, so the library counts none.
@algorithm("matmul", "matmul of 4096²", 1.03, launches=0)
def matmul(lib, sizes):
    a, b = (random(lib, (sizes.side // 4,) * 2, seed=seed) for seed in range(2))
    return batch(lib, sizes, lambda: a @ b, 3 * a.nbytes)
