"""Random programs that also use raw copies, exported addresses and explicit frees.

Several run at the same time, on threads that share streams and read each other's results. Each
writes only its own arrays, so the seed decides every value however the threads interleave.
"""

import contextlib
import functools
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pycuda.driver as drv

import cupola

from .checking import bits
from .modes import OFF

SHAPE = (20, 20)
THREADS, ROUNDS, STEPS = 3, 3, 4

VIEWS = [
    lambda x: x,
    lambda x: x,
    lambda x: x,
    lambda x: x.T,
    lambda x: x[::-1],
    lambda x: x[3],
    lambda x: x[:, 5:6],
    lambda x: x.reshape(-1)[::-1].reshape(SHAPE),
]
PARTS = [np.s_[1:], np.s_[:-1], np.s_[:0:-1]]
UNARY = [
    lambda x: -x,
    lambda x: x * 1.5,
    lambda x: np.sqrt(abs(x)),
    # In float32, its last bit would depend on the maths library.
    lambda x: np.exp(-abs(x).astype(np.float64)).astype(np.float32),
    lambda x: x.astype(np.float16).astype(np.float32),
    lambda x: x.copy(),
]
BINARY = [
    lambda x, y: x + y,
    lambda x, y: x * y - x,
    lambda x, y: x / (y * y + 1),
    lambda x, y: np.where(x > y, x, y),
]


@functools.cache
def nudge_kernel():
    return cupola.Module("""
        __global__ void nudge(float *x, int n) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) x[i] = x[i] / 2 + i % 3;
        }""").nudge


class Device:
    """A program's current stream, and the steps that NumPy has no function for."""

    asarray = staticmethod(cupola.asarray)
    ascontiguousarray = staticmethod(cupola.ascontiguousarray)

    def __init__(self, streams):
        self.streams, self.stream = streams, streams[0]

    def move_to(self, index):
        if self.streams[index] is not self.stream:
            self.streams[index].wait_for(cupola.Event().record(self.stream))
            self.stream = self.streams[index]

    def nudge(self, x, raw):
        nudge_kernel()(x.gpudata if raw else x, x.size, threads=x.size)

    def set(self, x, values):
        x.set(values)

    def get(self, x):
        return x.get()

    def copy_row(self, to, row):
        drv.memcpy_dtod_async(to.gpudata, row.gpudata, row.nbytes, self.stream)

    def address(self, x):
        return x.ptr

    def store_ones(self, address, count):
        drv.memset_d32_async(address, 0x3F800000, count, self.stream)

    def free(self, x):
        x.gpudata.free()


class Host:
    """The same steps on NumPy's arrays."""

    asarray = get = staticmethod(np.array)
    ascontiguousarray = staticmethod(np.ascontiguousarray)
    set = staticmethod(np.copyto)
    stream = contextlib.nullcontext()

    def move_to(self, index):
        pass

    def nudge(self, x, raw):
        x[...] = x / 2 + (np.arange(x.size) % 3).astype(x.dtype).reshape(x.shape)

    def copy_row(self, to, row):
        to[0] = row

    def address(self, x):
        return x.reshape(-1)

    def store_ones(self, address, count):
        address[:count] = 1

    def free(self, x):
        pass


class Program:
    """Changes a few square arrays, step by step, and records what it sees on the way."""

    def __init__(self, seed, device):
        self.random = random.Random(seed)
        self.values = np.random.default_rng(seed)
        self.device = device
        self.seen, self.sums, self.shared = [], [], []
        with device.stream:
            self.arrays = [device.asarray(self.fresh()) for _ in range(4)]

    def fresh(self):
        return self.values.uniform(-2, 2, SHAPE).astype(np.float32)

    def array(self):
        return self.random.choice(self.arrays)

    def keep(self, array):
        self.arrays[self.random.randrange(len(self.arrays))] = array

    def expression(self):
        x = self.random.choice(VIEWS[:5])(self.array())
        if self.random.random() < 0.4:
            return self.random.choice(UNARY)(x)
        y = self.random.choice(self.arrays + self.shared)
        return self.random.choice(BINARY)(x, self.random.choice(VIEWS)(y))

    def dense(self):
        """An array whose bytes a raw pointer can walk, in an order that deferring cannot change."""
        x = self.array()
        if not x.flags.c_contiguous:
            x = self.device.ascontiguousarray(x)
            self.keep(x)
        return x

    def compute(self):
        self.keep(self.expression())

    def alias(self):
        self.keep(self.random.choice(VIEWS[:5])(self.array()))

    def assign(self):
        source = self.expression() if self.random.random() < 0.7 else self.array()
        self.array()[self.random.choice(PARTS)] = source[self.random.choice(PARTS)]

    def update(self):
        x = self.array()
        x -= self.expression()

    def fill(self):
        self.array()[self.random.choice([*PARTS, ...])] = self.random.random()

    def reduce(self):
        x = self.expression()
        self.sums.append(np.sum(np.minimum(abs(x), 10)))
        self.keep(x - np.max(x, axis=self.random.randrange(2)))

    def launch(self):
        self.device.nudge(self.dense(), raw=self.random.random() < 0.5)

    def upload(self):
        self.device.set(self.array(), self.fresh())

    def download(self):
        self.seen.append(self.device.get(self.array()))

    def raw_copy(self):
        to, source = self.dense(), self.dense()
        self.device.copy_row(to, source[10])

    def export(self):
        """Reads the array, and then writes it behind the library's back."""
        x = self.dense()
        address = self.device.address(x)
        self.keep(x + 1)
        self.device.store_ones(address, 7)

    def free(self):
        x = self.expression()
        y = x * 2
        self.device.free(x)
        self.keep(y)

    def switch_streams(self):
        self.device.move_to(self.random.randrange(2))

    def step(self):
        rare = [self.alias, self.fill, self.reduce, self.launch, self.upload, self.download]
        rare += [self.raw_copy, self.export, self.free, self.switch_streams]
        with self.device.stream:
            self.random.choice([self.compute] * 9 + [self.assign, self.update] * 2 + rare)()

    def results(self):
        with self.device.stream:
            arrays = self.seen + [self.device.get(x) for x in self.arrays]
            return arrays, [float(x) for x in self.sums]


def share(programs, stream_index):
    """Gives all programs one result of each. Its work may still be deferred when they read it, and
    when its maker overwrites the inputs."""
    shared = []
    for program in programs:
        program.device.move_to(stream_index)
    for program in programs:
        with program.device.stream:
            shared.append(program.expression())
    for program in programs:
        program.shared = shared


def take_steps(program, barrier):
    try:
        with np.errstate(all="ignore"):
            for _ in range(STEPS):
                barrier.wait()
                program.step()
    except threading.BrokenBarrierError:
        pass  # The thread that broke it reports why.
    except BaseException:
        barrier.abort()
        raise


def run(seed, devices):
    """Runs a program on each device. They start each step together, and swap threads by rounds."""
    programs = [Program(seed * THREADS + i, device) for i, device in enumerate(devices)]
    barrier = threading.Barrier(THREADS)
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(ThreadPoolExecutor(1)) for _ in programs]
        for turn in range(ROUNDS):
            share(programs, turn % 2)
            running = [
                workers[(i + turn) % THREADS].submit(take_steps, program, barrier)
                for i, program in enumerate(programs)
            ]
            for future in running:
                future.result()
    arrays, sums = zip(*(program.results() for program in programs), strict=True)
    return np.concatenate(arrays), np.concatenate(sums)


def run_on_device(seed):
    streams = [cupola.Stream(non_blocking=True) for _ in range(2)]
    usual = sys.getswitchinterval()
    # Threads then also change places between calls that do not wait.
    sys.setswitchinterval(1e-5)
    try:
        return run(seed, [Device(streams) for _ in range(THREADS)])
    finally:
        sys.setswitchinterval(usual)


def check(seed, modes):
    """Asserts that programs give NumPy's results, however their work is grouped into kernels."""
    with np.errstate(all="ignore"):
        wanted, wanted_sums = run(seed, [Host()] * THREADS)
    with OFF.active():
        eager = run_on_device(seed)
    label = f"seed {seed} of the programs with pointers"
    np.testing.assert_array_equal(eager[0], wanted, label)
    np.testing.assert_allclose(eager[1], wanted_sums, rtol=1e-5, err_msg=label)
    for mode in modes:
        with mode.active():
            for got, same in zip(run_on_device(seed), eager, strict=True):
                np.testing.assert_array_equal(bits(got), bits(same), f"{label}, '{mode.name}'")
