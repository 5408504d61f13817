"""Random programs that try to tell deferred work from work that runs at once.

Run this file to try many: `python fusion_programs.py FIRST_SEED COUNT`.
"""

import functools
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pycuda.driver as drv

import cupola

SHAPE = (20, 20)
STEPS = 12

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
    lambda x: cupola.sqrt(abs(x)),
    lambda x: cupola.exp(-abs(x)),
    lambda x: x.astype(np.float16).astype(np.float32),
    lambda x: x.copy(),
]
BINARY = [
    lambda x, y: x + y,
    lambda x, y: x * y - x,
    lambda x, y: x / (y * y + 1),
    lambda x, y: cupola.where(x > y, x, y),
]


@functools.cache
def nudge_kernel():
    return cupola.Module("""
        __global__ void nudge(float *x, int n) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) x[i] = x[i] / 2 + i % 3;
        }""").nudge


class Program:
    """Changes a few square arrays, step by step, and records what it sees on the way."""

    def __init__(self, seed, worker):
        self.random = random.Random(seed)
        self.values = np.random.default_rng(seed)
        self.worker = worker
        self.streams = [cupola.Stream(non_blocking=True) for _ in range(2)]
        self.stream = self.streams[0]
        self.seen, self.sums = [], []
        with self.stream:
            self.arrays = [cupola.asarray(self.fresh()) for _ in range(4)]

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
        return self.random.choice(BINARY)(x, self.random.choice(VIEWS)(self.array()))

    def dense(self):
        """An array whose bytes a raw pointer can walk, in an order that deferring cannot change."""
        x = self.array()
        if not x.flags.c_contiguous:
            x = cupola.ascontiguousarray(x)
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
        self.sums.append(cupola.sum(cupola.minimum(abs(x), 10)))
        self.keep(x - cupola.max(x, axis=self.random.randrange(2)))

    def launch(self):
        x = self.dense()
        nudge_kernel()(self.random.choice([x, x.gpudata]), x.size, threads=x.size)

    def upload(self):
        self.array().set(self.fresh())

    def download(self):
        self.seen.append(self.array().get())

    def raw_copy(self):
        to, source = self.dense(), self.dense()
        drv.memcpy_dtod_async(to.gpudata, source[10:].gpudata, 80, self.stream)

    def export(self):
        """Reads the array, and then writes it behind the library's back."""
        x = self.dense()
        address = x.ptr
        self.keep(x + 1)
        drv.memset_d32_async(address, 0x3F800000, 7, self.stream)

    def free(self):
        x = self.expression()
        y = x * 2
        x.gpudata.free()
        self.keep(y)

    def switch_streams(self):
        event = cupola.Event()
        event.record(self.stream)
        self.stream = self.streams[self.stream is self.streams[0]]
        self.stream.wait_for(event)

    def step(self):
        rare = [self.alias, self.fill, self.reduce, self.launch, self.upload, self.download]
        rare += [self.raw_copy, self.export, self.free, self.switch_streams]
        with self.stream:
            self.random.choice([self.compute] * 9 + [self.assign, self.update] * 2 + rare)()

    def run(self):
        for _ in range(STEPS):
            if self.random.random() < 0.25:
                self.worker.submit(self.step).result()
            else:
                self.step()
        with self.stream:
            return self.seen + [x.get() for x in self.arrays], [float(x) for x in self.sums]


def bits(values):
    """NaNs differ only in a payload that no operation promises."""
    return np.where(np.isnan(values), np.float32("nan"), values).view(np.uint32)


def compare(seed):
    """Asserts that a program gives the same results however its work is grouped into kernels."""
    usual = cupola.fusion.threshold()
    with ThreadPoolExecutor(1) as worker:
        with cupola.fusion.disabled():
            wanted, wanted_sums = Program(seed, worker).run()
        try:
            # Most programs are compiled at first sight; the others fall back on single operations.
            cupola.fusion.set_threshold(0 if seed % 4 else usual)
            got, sums = Program(seed, worker).run()
        finally:
            cupola.fusion.set_threshold(usual)
    assert len(got) == len(wanted)
    for one, other in zip(got, wanted, strict=True):
        np.testing.assert_array_equal(bits(one), bits(other), f"seed {seed}")
    np.testing.assert_allclose(sums, wanted_sums, rtol=1e-5, err_msg=f"seed {seed}")


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for number in range(first, first + count):
        compare(number)
    print(f"{count} programs agree, with {cupola.fusion.kernel_count()} kernels")
