"""Repeats small operations, whole programs and context cycles, and fails unless memory stays flat.

Device memory is the driver's figure, so nothing else may use the GPU meanwhile.
"""

import argparse
import contextlib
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
WIDE = 2100  # too many elements for a step of a list
OPERATIONS = ["add", "subtract", "multiply", "maximum", "minimum", "fmax", "fmin", "copysign"]
NOTED_KERNELS, GRAPHS, PLANS = 5120, 40, 48
WARM_STAGES, STAGES = 2, 4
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


def is_compiling():
    for path in Path("/proc/self/task").glob("*/comm"):
        with contextlib.suppress(OSError):  # the thread has ended
            if path.read_text().strip() == "cupola-compile":
                return True
    return False


def measure():
    while is_compiling():
        time.sleep(0.01)
    cupola.synchronize()
    gc.collect()
    # Dropped kernels wait to be unloaded in a batch, and the end of a capture unloads them.
    with cupola.capture():
        pass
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


def fuse_and_plan(x, wide):
    rows = x.reshape(4, 8)
    weights = cupola.exp(rows - rows.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    assert round(float(weights.sum())) == 4
    joined = cupola.concat([cupola.roll(wide + 1, 3), wide])[x.astype("int32")]
    assert float(joined[3]) == 1
    terms = [wide]
    for _ in range(200):  # a long formula
        terms = [*terms[-20:], terms[-1] + 1]
    last = terms.pop()
    terms.clear()
    assert float(last[0]) == 200


def call_routines(x, matrix):
    square, digits = x[:4].reshape(2, 2), x.astype("int64") % 4
    assert float(cupola.einsum("ij,jk,kk->", square, square, square)) == 42
    counts = cupola.bincount(digits)
    cupola.add.at(counts, digits, 1)
    assert counts.tolist() == [16] * 4
    assert float(cupola.median(x)) == 15.5
    assert int(cupola.random.default_rng(1).binomial(digits, 1.0).sum()) == 48
    assert round(float(cupola.linalg.solve(square, square).sum())) == 2
    for solve in (cupola.sparse.cg, cupola.sparse.gmres, cupola.sparse.bicgstab):
        assert round(float(solve(matrix, cupola.ones(4)).x.sum())) == 2


def call_libraries():
    """cuBLAS, cuSOLVER and cuFFT, which need a GPU."""
    doubled = 2 * cupola.eye(64, dtype="float32")
    assert round(float(cupola.linalg.solve(doubled, doubled @ doubled).sum())) == 128
    assert round(float(cupola.linalg.eigvalsh(doubled).sum())) == 128
    assert round(float(cupola.fft.rfft(doubled)[0, 0].real)) == 2


def write_kernels(x, managed):
    device, module, calls = cupola.current_device(), cupola.Module(SOURCE), []
    managed[:] = 0
    cupola.advise(managed, "preferred_location")
    cupola.prefetch(managed)
    is_hopper = device.compute_capability >= (9, 0)
    with cupola.checking():
        options = {"cluster": 1} if is_hopper else {}
        module.bump(managed, block=32, priority=-1, programmatic=True, **options)
    if is_hopper:
        cupola.TensorMap(x.reshape(4, 8), box=(4, 4))
    with cupola.capture() as graph:
        cupola.current_stream().add_callback(calls.append, x)
    graph.replay()
    cupola.synchronize()
    assert len(calls) == 1 and managed[0] == 1
    assert "bump" in cupola.Binary([SOURCE, "__device__ int other;"]).ptx


class Programs:
    """A call goes once through the planner, the routines and what a kernel's author uses."""

    def __init__(self):
        self.x, self.wide = cupola.asarray(HOST), cupola.zeros(WIDE, "float32")
        self.matrix = cupola.sparse.SparseMatrix(2 * np.eye(4))
        # Made once: the driver's own store of managed memory rises and falls by up to 128 MiB.
        self.managed = cupola.managed_empty(32, "float32")

    def __call__(self):
        fuse_and_plan(self.x, self.wide)
        call_routines(self.x, self.matrix)
        write_kernels(self.x, self.managed)
        if not cupola.current_device().is_cpu:
            call_libraries()


def run_expressions(count, kernels):
    """Each has a kernel of its own: its number's digits choose the operations."""
    x, threshold = cupola.asarray(HOST), cupola.fusion.threshold()
    cupola.fusion.set_threshold(0)
    cupola.fusion.set_kernels(kernels)
    for number in range(count):
        y, expected = x, HOST
        for digit in f"{number:05o}":
            name = OPERATIONS[int(digit)]
            y, expected = getattr(cupola, name)(y, x), getattr(np, name)(expected, HOST)
        assert (y.get() == expected).all()
    cupola.fusion.set_kernels("auto")
    cupola.fusion.set_threshold(threshold)


def turn_caches_over():
    """Asks for more notes on kernels, graphs of launches and plans of cuFFT than are kept."""
    run_expressions(NOTED_KERNELS, "general")
    wide = cupola.ones(WIDE, "float32")
    # A graph is earned by a run of launches that keeps coming, and outlasts its stream.
    for _ in range(GRAPHS):
        with cupola.Stream():
            for _ in range(10):
                wide[1:] = wide[:-1]
                wide[1:] = wide[:-1]
                cupola.fusion.flush()
    for rows in range(1, 0 if cupola.current_device().is_cpu else PLANS):
        assert float(cupola.fft.fft(cupola.ones((rows, 64), "complex64"))[0, 0].real) == 64


def cycle_context():
    context = driver.Device(0).make_context()
    operations = Operations()
    operations()
    if not cupola.current_device().is_cpu:
        call_libraries()
    # The context goes while this kernel is being compiled, or read from the disk.
    started = (cupola.ones(WIDE, "float32") * 2 + 1).get()
    pending, pinned = operations.x + 1, cupola.pinned_empty(1000, "float32")
    managed = cupola.managed_empty(1000, "float32")
    context.pop()
    context.detach()
    del started, pending, pinned, managed


def soak(title, step, steps):
    """A stage of `steps` calls is repeated. The first ones fill the caches, and are not counted."""
    if not steps:
        return True
    started, stages = time.monotonic(), []
    for _ in range(WARM_STAGES + STAGES):
        for _ in range(steps):
            step()
        stages.append(measure())
    print(f"{title}, in {time.monotonic() - started:.1f} s")
    first = stages[WARM_STAGES - 1]
    growth = {name: stages[-1][name] - first[name] for name in SLACK}
    for name, grown in growth.items():
        print(f"  {name:<9}{first[name]:>15,} at first, {grown:+,} at the end", flush=True)
    return all(growth[name] <= SLACK[name] for name in SLACK)


def main():
    on_cpu = cupola.current_device().is_cpu
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=2_000_000 if on_cpu else 1_000_000)
    parser.add_argument("--programs", type=int, default=300 if on_cpu else 600)
    parser.add_argument("--contexts", type=int, default=200 if on_cpu else 12)
    parser.add_argument("--turns", type=int, default=6, help="of the bounded caches")
    parser.add_argument(
        "--kernels",
        type=int,
        default=0,
        help="distinct ones to load, of which 1,024 are kept; each is compiled in the first run",
    )
    options = parser.parse_args()
    stages = WARM_STAGES + STAGES
    steps = options.operations // Operations.COUNT // stages
    parts = [
        (f"{options.operations:,} operations", Operations(), steps),
        (f"{options.programs:,} programs", Programs(), options.programs // stages),
        (f"{options.turns} turns of the caches", turn_caches_over, options.turns // stages),
        (
            f"{options.kernels:,} kernels, {stages} times",
            lambda: run_expressions(options.kernels, "generated"),
            min(options.kernels, 1),
        ),
        (f"{options.contexts:,} context cycles", cycle_context, options.contexts // stages),
    ]
    growing = [title for title, step, steps in parts if not soak(title, step, steps)]
    print(f"memory GROWS over {'; '.join(growing)}" if growing else "memory is flat")
    return bool(growing)


if __name__ == "__main__":
    sys.exit(main())
