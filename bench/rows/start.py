"""Compiling a kernel that no cache has seen, and starting a process."""

import functools
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bench import bare
from bench.model import Batch, Target, row
from bench.rows.small import BLOCK, GRID, kernel_batch, kernel_operands

COMPILING_PEERS = ("cupy", "pycuda")
CACHES = ("CUPOLA_CACHE_DIR", "CUPY_CACHE_DIR", "PYCUDA_CACHE_DIR", "CUDA_CACHE_PATH")

PYCUDA_PROGRAM = """
import numpy, pycuda.autoinit, pycuda.gpuarray as gpuarray
a = gpuarray.to_gpu({values})
print(gpuarray.sum(a * a + a).get(), flush=True)
"""
CUPY_PROGRAM = """
import numpy, cupy
a = cupy.asarray({values})
print(cupy.sum(a * a + a).get(), flush=True)
"""
NUMPY_AND_A_CONTEXT = """
import ctypes, numpy
cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == 0
a = {values}
print(numpy.sum(a * a + a), flush=True)
"""
SOFTMAX_PROGRAM = """
import numpy, cupola
x = cupola.asarray({values})
e = cupola.exp(x - x.max(axis=1, keepdims=True))
print((e / e.sum(axis=1, keepdims=True)).get()[-1, -1], flush=True)
"""
# Inputs with their answers. A long sum needs a longer kernel, which compiles more slowly.
SHORT = 'numpy.arange(100, dtype="float32")', sum(a * a + a for a in range(100))
LONG = 'numpy.ones(2**20, dtype="float32")', 2 * 2**20
SQUARE = 'numpy.ones((1024, 1024), dtype="float32")', 1 / 1024


@row(
    "start.compile", "compile and run a new kernel", Target(1, "cupy"), "ms", peers=COMPILING_PEERS
)
def new_kernel(lib, sizes):
    operands = kernel_operands(lib, 2)

    def compile_and_run(*arrays):
        name = f"add_{uuid.uuid4().hex}"
        source, arguments = bare.ADD_SOURCE.replace("add(", f"{name}("), (*arrays, np.int32(1024))
        if lib.name == "cupy":
            kernel = lib.namespace.RawKernel(source, name)
            kernel(GRID, BLOCK, arguments)
        else:
            kernel = lib.compiler.SourceModule(source).get_function(name)
            kernel(*arguments, block=BLOCK, grid=GRID)
        lib.synchronize()
        return kernel

    return kernel_batch(lib, lambda: [compile_and_run(*arrays) for arrays in operands], operands)


def new_process(lib, sizes, cold=False, program=None, case=SHORT):
    """Times a process up to its answer, leaving out its exit."""
    program = program or (CUPY_PROGRAM if lib.name == "cupy" else PYCUDA_PROGRAM)
    values, answer = case
    root, running = tempfile.TemporaryDirectory(), []

    def run():
        folder = tempfile.mkdtemp(dir=root.name) if cold else root.name
        variables = {**os.environ, **{name: f"{folder}/{name}" for name in CACHES}}
        if lib.name == "pycuda":  # it does not make the folder
            os.makedirs(variables["PYCUDA_CACHE_DIR"], exist_ok=True)
        variables.pop("PYTHONDONTWRITEBYTECODE", None)  # installed packages have their bytecode
        command = [sys.executable, "-c", program.format(values=values)]
        running.append(subprocess.Popen(command, env=variables, stdout=subprocess.PIPE))
        return [running[-1].stdout.readline()]

    def check(line):
        return np.float32(float(line)) == answer

    return Batch(run, 1, check, tidy=lambda: running.pop().communicate())


start_up = functools.partial(row, unit="s", peers=COMPILING_PEERS, launches=0)


@start_up("start.cold", "new process to sum(a*a + a) of 100, empty cache", Target(0.5, "cupy"))
def cold_process(lib, sizes):
    return new_process(lib, sizes, cold=True)


@start_up("start.cold_long", "the same of 2^20", Target(0.5, "cupy"))
def cold_process_with_a_long_sum(lib, sizes):
    return new_process(lib, sizes, cold=True, case=LONG)


@start_up(
    "start.warm",
    "the same of 100, warm cache; the limit is NumPy and a context",
    Target(1.1, "limit"),
    limit=functools.partial(new_process, program=NUMPY_AND_A_CONTEXT),
)
def warm_process(lib, sizes):
    return new_process(lib, sizes)


softmax_process = functools.partial(new_process, program=SOFTMAX_PROGRAM, case=SQUARE)


@row(
    "start.softmax",
    "new process to a softmax of 2^20, empty cache; the limit is a warm one",
    Target(1, "limit", plus=100),
    "ms",
    peers=(),
    limit=softmax_process,
    launches=0,
)
def cold_softmax(lib, sizes):
    return softmax_process(lib, sizes, cold=True)


def new_expression(xp):
    """A random chain of operations, which no cache is likely to have seen."""
    steps = (xp.add, xp.subtract, xp.multiply, xp.maximum, xp.minimum, xp.hypot)
    chosen = random.choices(steps, k=12)
    return lambda x, y: functools.reduce(lambda value, step: step(value, y), chosen, x)


@row(
    "start.other_thread",
    "the slowest (a + a).get() of one thread while another meets new expressions",
    Target(5, None),
    "ms",
    peers=(),
    measures_itself=True,
)
def other_thread(lib, sizes):
    a, x, y = (lib.as_xp(lib.random(size)) for size in (1024, *[sizes.large // 64] * 2))
    doubled, ready, done = 2 * a.get(), threading.Event(), threading.Event()

    def add():
        start = time.perf_counter()
        result = (a + a).get()
        seconds = time.perf_counter() - start
        if not np.array_equal(result, doubled):
            raise RuntimeError("a + a gave a wrong result")
        return seconds

    def slowest_add():
        try:
            for _ in range(100):
                add()
        finally:
            ready.set()
        slowest = add()
        while not done.wait(1e-4):
            slowest = max(slowest, add())
        return slowest

    with ThreadPoolExecutor() as pool:
        slowest = pool.submit(slowest_add)
        try:
            ready.wait()
            for expression in [new_expression(lib.xp) for _ in range(4)]:
                for _ in range(3):
                    float(expression(x, y)[0])
        finally:
            done.set()
    return 1e3 * slowest.result()
