"""Calls on 1,024 float32, where the host's work is the whole cost. Each has inputs of its own."""

import numpy as np

from bench import bare
from bench.libraries import Library
from bench.model import LISTED, Batch, Target, row

BLOCK, GRID = (256, 1, 1), (4, 1, 1)


def near_bare(name, title, factor, limit=bare.launch, **details):
    return row(f"small.{name}", title, Target(factor, "limit"), "us", limit=limit, **details)


def kernel_operands(lib, calls):
    return list(zip(*(lib.many(calls, seed=seed) for seed in range(3)), strict=True))


def kernel_batch(lib, run, operands):
    def check(_):
        out, a, b = map(lib.download, operands[-1])
        return np.array_equal(out, a + b)

    return Batch(run, len(operands), check)


@near_bare("kernel", "user kernel, 3 arrays and an int", 1.15, peers=("cupy", "pycuda"))
def kernel(lib, sizes):
    operands, n = kernel_operands(lib, sizes.small_calls), np.int32(1024)
    if lib.name == "cupy":
        add = lib.namespace.RawKernel(bare.ADD_SOURCE, "add")
        return kernel_batch(
            lib, lambda: [add(GRID, BLOCK, (out, a, b, n)) for out, a, b in operands], operands
        )
    add = lib.compiler.SourceModule(bare.ADD_SOURCE).get_function("add")
    return kernel_batch(
        lib, lambda: [add(out, a, b, n, block=BLOCK, grid=GRID) for out, a, b in operands], operands
    )


@near_bare("prepared", "prepared_call", 1.1, peers=("pycuda",))
def prepared(lib, sizes):
    operands = kernel_operands(lib, sizes.small_calls)
    pointers = [[array.gpudata for array in arrays] for arrays in operands]
    add = lib.compiler.SourceModule(bare.ADD_SOURCE).get_function("add")
    add.prepare("PPPi")
    return kernel_batch(
        lib,
        lambda: [add.prepared_call(GRID, BLOCK, out, a, b, 1024) for out, a, b in pointers],
        operands,
    )


@near_bare("add", "a + b", 1.25, launches=LISTED)
def add(lib, sizes):
    pairs = lib.pairs(sizes.small_calls)
    return Batch(lambda: [a + b for a, b in pairs], len(pairs))


@near_bare("add_alone", "a + b, launched at once by flush()", 1.25, peers=())
def add_alone(lib, sizes):
    if lib.name != "cupola":
        return add(lib, sizes)
    pairs, flush = lib.pairs(sizes.small_calls), lib.cupola.fusion.flush
    return Batch(lambda: [(a + b, flush())[0] for a, b in pairs], len(pairs))


@near_bare("sum", "sum(a)", 1.25, launches=LISTED)
def total(lib, sizes):
    arrays, total = lib.many(sizes.small_calls), lib.sum
    return Batch(lambda: [total(a) for a in arrays], len(arrays))


@row("small.sum_get", "sum(a).get()", Target(0.5), "us", limit=bare.launch_and_wait)
def total_on_host(lib, sizes):
    arrays, total, get = lib.many(sizes.small_calls // 2), lib.sum, lib.scalar
    return Batch(lambda: [get(total(a)) for a in arrays], len(arrays))


@row("small.empty", "empty of 4 MB, freed", Target(0.15), "us", launches=0)
def empty(lib, sizes):
    empty, shape, dtype = lib.empty, (2**20,), lib.dtype(np.float32)

    def run():
        for _ in range(sizes.small_calls - 1):
            empty(shape, dtype=dtype)
        return [empty(shape, dtype=dtype)]

    return Batch(run, sizes.small_calls, lambda array: array.nbytes == 4 * 2**20)


@row("small.slice", "a[1:-1]", Target(0.15), "us", launches=0)
def view(lib, sizes):
    arrays = lib.many(sizes.small_calls)
    return Batch(lambda: [a[1:-1] for a in arrays], len(arrays))


@near_bare("upload", "upload 4 KB", 1.2, bare.upload, launches=0)
def upload(lib, sizes):
    arrays, upload = Library().many(sizes.small_calls), lib.upload
    return Batch(lambda: [upload(a) for a in arrays], len(arrays))


@near_bare("download", "download 4 KB", 1.2, bare.download, launches=0)
def download(lib, sizes):
    arrays, download = lib.many(sizes.small_calls), lib.download
    return Batch(lambda: [download(a) for a in arrays], len(arrays))
