"""Compiling a kernel that no cache has seen, and starting a process."""

import functools
import os
import subprocess
import sys
import tempfile
import uuid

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
# Inputs with their answers. A long sum needs a longer kernel, which compiles more slowly.
SHORT = 'numpy.arange(100, dtype="float32")', sum(a * a + a for a in range(100))
LONG = 'numpy.ones(2**20, dtype="float32")', 2 * 2**20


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

    return Batch(
        run, 1, lambda line: float(line) == answer, tidy=lambda: running.pop().communicate()
    )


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
