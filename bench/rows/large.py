"""Single operations on 2^28 elements, where device memory sets the pace."""

import numpy as np

from bench.checking import Excerpt
from bench.model import Target, row


def large(name, title, factor=1.02, against="best", **details):
    return row(name, title, Target(factor, against), "ms", large=True, **details)


def apply(lib, sizes, operation, *operands, writes=True, **details):
    """A batch of `operation`, which reads all its operands and may write one like the first."""
    traffic = sum(operand.nbytes for operand in operands) + writes * operands[0].nbytes
    return lib.repeat(lambda: operation(*operands), sizes.large_calls, traffic=traffic, **details)


def vectors(lib, count, size, dtype=np.float32):
    return [lib.random(size, dtype, seed) for seed in range(count)]


def square(lib, sizes, dtype=np.float32):
    return lib.random((sizes.side, sizes.side), dtype)


def add(a, b):
    return a + b


@large("large.copy", "copy", launches=0)
def copy(lib, sizes):
    return apply(lib, sizes, lib.copy, lib.random(sizes.large))


@large("large.add", "a + b")
def add_float32(lib, sizes):
    return apply(lib, sizes, add, *vectors(lib, 2, sizes.large))


@large("large.add_uint8", "a + b, uint8")
def add_uint8(lib, sizes):
    return apply(lib, sizes, add, *vectors(lib, 2, sizes.large, np.uint8))


@large("large.add_float16", "a + b, float16")
def add_float16(lib, sizes):
    return apply(lib, sizes, add, *vectors(lib, 2, sizes.large, np.float16))


@large("large.sum", "sum")
def total(lib, sizes):
    return apply(lib, sizes, lib.sum, lib.random(sizes.large), writes=False)


@large("large.max", "max")
def maximum(lib, sizes):
    array = lib.random(sizes.large)
    array[-2:-1] = lib.upload(np.float32([2]))  # a maximum that no other period holds
    return apply(lib, sizes, lib.max, array, writes=False)


@large("large.dot", "dot")
def dot(lib, sizes):
    return apply(lib, sizes, lib.dot, *vectors(lib, 2, sizes.large), writes=False)


@large("large.snippet_add", "a + b as an ElementwiseKernel; peers use their own")
def snippet_add(lib, sizes):
    if lib.name not in ("cupola", "pycuda"):
        return add_float32(lib, sizes)
    from pycuda.elementwise import ElementwiseKernel

    kernel = ElementwiseKernel("float *c, float *a, float *b", "c[i] = a[i] + b[i]")

    def add_into_new(a, b):
        result = lib.namespace.empty_like(a)
        kernel(result, a, b)
        return result

    return apply(lib, sizes, add_into_new, *vectors(lib, 2, sizes.large))


@large("large.snippet_dot", "dot as a ReductionKernel; peers use their own")
def snippet_dot(lib, sizes):
    if lib.name not in ("cupola", "pycuda"):
        return dot(lib, sizes)
    from pycuda.reduction import ReductionKernel

    kernel = ReductionKernel(np.float32, "0", "a + b", "x[i] * y[i]", "float *x, float *y")
    return apply(lib, sizes, kernel, *vectors(lib, 2, sizes.large), writes=False)


@large("large.sum_axis0", "sum over axis 0", 1.03)
def sum_columns(lib, sizes):
    return apply(lib, sizes, lambda a: lib.sum(a, axis=0), square(lib, sizes), writes=False)


@large("large.sum_axis1", "sum over axis 1", 1.03)
def sum_rows(lib, sizes):
    return apply(lib, sizes, lambda a: lib.sum(a, axis=1), square(lib, sizes), writes=False)


@large("large.add_row", "matrix + row", 0.9)
def add_row(lib, sizes):
    return apply(lib, sizes, add, square(lib, sizes), lib.random(sizes.side, seed=1))


def plain_copy(lib, sizes):
    matrix = square(lib, sizes)
    expected = Excerpt.of(lib, matrix)
    return apply(
        lib,
        sizes,
        lib.copy,
        matrix,
        check=lambda got: not Excerpt.of(lib, got).difference(expected),
    )


@large("large.transpose", "transposing copy; the limit is a copy", 1.2, "limit", limit=plain_copy)
def transpose(lib, sizes):
    return apply(lib, sizes, lib.transposing_copy, square(lib, sizes))


@large("large.scan", "inclusive scan, int32", 0.92)
def scan(lib, sizes):
    return apply(lib, sizes, lib.scan, lib.random(sizes.large, np.int32))


@large("large.uniform", "uniform random", 1.0, peers=("cupy", "torch"))
def uniform(lib, sizes):
    def is_uniform(result):
        values = np.sort(Excerpt.of(lib, result).values)
        return np.abs(values - np.linspace(0, 1, values.size)).max() < 0.03

    return lib.repeat(
        lambda: lib.uniform(sizes.large),
        sizes.large_calls,
        check=is_uniform,
        traffic=4 * sizes.large,
    )


@large("large.sort", "sort of 2^26", 1.2, peers=("cupy", "torch"))
def sort(lib, sizes):
    return apply(lib, sizes, lib.sort, lib.random(sizes.large // 4))
