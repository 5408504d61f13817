"""Runs many small operations and context cycles, and fails unless memory stays flat.

Device memory is the driver's figure, so nothing else may use the GPU meanwhile.
"""

import argparse
import ctypes
import gc
import os
import sys
import time
from pathlib import Path

import numpy as np

import cupola
from cupola import _core
from pycuda import driver, gpuarray

SOURCE = "__global__ void bump(float *x) { x[threadIdx.x] += 1; }"
HOST = np.arange(32, dtype=np.float32)
STAGES = 10
# Allocators and the driver's own caches move a little. A leak of even 8 bytes an operation, or of
# one pool block or module a context, is far more in a full run.
SLACK = {"resident": 4 << 20, "heap": 256 << 10, "objects": 200, "device": 0}


class HeapUsage(ctypes.Structure):
    """glibc's `struct mallinfo`."""

    _fields_ = [("counts", ctypes.c_uint * 10)]
    MAPPED, IN_USE = 4, 7


libc = ctypes.CDLL(None)
mallinfo = libc.mallinfo
mallinfo.restype = HeapUsage


def measure():
    cupola.synchronize()
    gc.collect()
    libc.malloc_trim(0)  # or freed pages would count as resident
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    heap = mallinfo().counts
    # Not mem_get_info, which counts what the pool holds as free.
    available, total = _core.context_memory()
    return {
        "resident": pages * os.sysconf("SC_PAGESIZE"),
        "heap": heap[HeapUsage.MAPPED] + heap[HeapUsage.IN_USE],
        "objects": sys.getallocatedblocks(),
        "device": total - available,
    }


class Operations:
    """A call does `COUNT` array operations, one for each operator, index and call on an array."""

    COUNT = 25

    def __init__(self):
        self.x, self.legacy = cupola.asarray(HOST), gpuarray.to_gpu(HOST)
        self.bump = cupola.Module(SOURCE).bump
        self.scale = cupola.ElementwiseKernel("float a, float *y", "y[i] *= a")
        self.stream = cupola.Stream()

    def __call__(self):
        x = self.x
        y = x * 2 + x - 1  # 3
        y[1:] = y[:-1]  # 5
        y += 1  # 6
        self.bump(y, block=32)  # 7
        self.scale(0.5, y)  # 8
        with self.stream:
            largest = cupola.where(y > x, y, x).max()  # 11
        assert float(largest) == 45.5  # 12
        shared = cupola.from_dlpack(x.reshape(4, 8).T.copy())  # 16
        assert shared.get()[1, 0] == 1  # 17
        rising = cupola.cumsum(cupola.asarray(HOST))  # 19
        assert rising[x.astype("int32")].get()[3] == 6  # 22
        assert gpuarray.sum(self.legacy + 1).get() == 528  # 25


def cycle_context():
    context = driver.Device(0).make_context()
    operations = Operations()
    operations()
    pending, pinned = operations.x + 1, cupola.pinned_empty(1000, "float32")
    context.pop()
    context.detach()
    del pending, pinned


def soak(title, step, steps):
    """The first of the stages fills the caches, and is not counted."""
    started, stages = time.monotonic(), []
    measure()
    for _ in range(STAGES + 1):
        for _ in range(steps // STAGES):
            step()
        stages.append(measure())
    print(f"{title}, in {time.monotonic() - started:.1f} s")
    growth = {name: stages[-1][name] - stages[0][name] for name in SLACK}
    for name, grown in growth.items():
        print(f"  {name:<9}{stages[0][name]:>15,} at first, {grown:+,} at the end")
    return all(growth[name] <= SLACK[name] for name in SLACK)


def main():
    on_cpu = cupola.current_device().is_cpu
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=10_000_000 if on_cpu else 1_000_000)
    parser.add_argument("--contexts", type=int, default=1000 if on_cpu else 50)
    options = parser.parse_args()
    steps = options.operations // Operations.COUNT
    flat = soak(f"{options.operations:,} operations", Operations(), steps)
    flat &= soak(f"{options.contexts:,} context cycles", cycle_context, options.contexts)
    print("memory is flat" if flat else "memory GROWS")
    return 0 if flat else 1


if __name__ == "__main__":
    sys.exit(main())
