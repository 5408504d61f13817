"""Round trips with the GPU library that is named on the command line."""

import gc
import sys

import numpy as np

import cupola
from pycuda import compiler, driver, elementwise, gpuarray

N = 1 << 16
VALUES = np.arange(N, dtype=np.float32)
SOURCE = (
    f"#define N {N}"
    + """
extern "C" __global__ void add_late(float *x, float amount) {
    for (long long start = clock64(); clock64() - start < 100000000;) {}
    for (int i = threadIdx.x; i < N; i += blockDim.x)
        x[i] += amount;
}
"""
)


class Torch:
    def __init__(self):
        import torch

        self.torch = torch
        self.take = torch.from_dlpack
        self.take_interface = lambda array: torch.as_tensor(array, device="cuda")
        self.make = lambda host: torch.from_numpy(host).cuda()
        self.host = lambda tensor: tensor.cpu().numpy()
        self.stream = torch.cuda.Stream()
        self.on_side_stream = lambda: torch.cuda.stream(self.stream)

    def add_late(self, tensor):
        self.torch.cuda._sleep(100_000_000)
        return tensor.add_(1)


class CuPy:
    def __init__(self):
        import cupy

        self.take, self.take_interface = cupy.from_dlpack, cupy.asarray
        self.make, self.host = cupy.asarray, cupy.asnumpy
        self.stream = cupy.cuda.Stream(non_blocking=True)
        self.on_side_stream = lambda: self.stream
        self.kernel = cupy.RawKernel(SOURCE, "add_late")

    def add_late(self, array):
        self.kernel((1,), (256,), (array, np.float32(1)))
        return array


class Jax:
    def __init__(self):
        import contextlib

        import jax

        self.take = self.take_interface = jax.dlpack.from_dlpack
        self.make, self.host = jax.numpy.asarray, np.asarray
        self.on_side_stream = contextlib.nullcontext  # all its work is on streams of its own
        self.jax = jax

    def add_late(self, array):
        step = 1 / 1024
        return self.jax.lax.fori_loop(0, 1024, lambda _, total: total + step, array * 0) + array


class Numba:
    def __init__(self):
        import contextlib

        from numba import cuda

        self.stream = cuda.stream()
        self.take = self.take_interface = cuda.as_cuda_array
        self.make = lambda host: cuda.to_device(host, stream=self.stream)
        self.host = lambda array: array.copy_to_host(stream=0)
        self.on_side_stream = contextlib.nullcontext  # its arrays carry their stream

    def add_late(self, array):
        stream = cupola.Stream.wrap(array.__cuda_array_interface__["stream"])
        add_late(address(array), 1.0, block=(256, 1, 1), stream=stream)
        return array


def address(array):
    return array.__cuda_array_interface__["data"][0]


def equal(got, expected):
    np.testing.assert_array_equal(got, expected)


def keeps_the_address(peer):
    for ours in (cupola.asarray(VALUES), gpuarray.to_gpu(VALUES)):
        for take in (peer.take, peer.take_interface):
            theirs = take(ours)
            assert address(theirs) == address(ours) == address(cupola.asarray(theirs))
            equal(peer.host(theirs), VALUES)


def keeps_types_and_layouts(peer):
    for dtype in ("bool", "uint8", "int32", "float16", "float32", "complex64"):
        host = (VALUES[:24] % 5).astype(dtype).reshape(4, 6)
        back = cupola.asarray(peer.take(cupola.asarray(host).T))
        assert back.dtype == host.dtype
        equal(back.get(), host.T)


def sees_their_late_write(peer):
    for _ in range(2):  # the first time, loading a kernel may wait for the device
        with peer.on_side_stream():
            ours = cupola.asarray(peer.add_late(peer.make(VALUES)))
        equal(ours.get(), VALUES + 1)


def shows_our_late_write(peer):
    for _ in range(2):
        ours, stream = cupola.asarray(VALUES), cupola.Stream(non_blocking=True)
        cupola.synchronize()
        add_late(ours, 1.0, block=(256, 1, 1), stream=stream)
        with peer.on_side_stream():
            equal(peer.host(peer.take(ours)), VALUES + 1)


def survives_the_producer(peer):
    ours, theirs = cupola.asarray(peer.make(VALUES)), peer.take(cupola.asarray(VALUES))
    gc.collect()
    others = [make(-VALUES) for make in (peer.make, cupola.asarray) for _ in range(8)]
    equal(ours.get(), VALUES)
    equal(peer.host(theirs), VALUES)
    assert len({address(array) for array in (ours, theirs, *others)}) == 18


def stays_right_with_fusion(peer):
    for _ in range(4):  # an expression is fused once it repeats
        a = cupola.asarray(VALUES)
        equal(peer.host(peer.take(a * 2 + 1)), VALUES * 2 + 1)
        theirs = peer.make(VALUES)
        doubled = cupola.asarray(theirs) * 2
        cupola.current_stream().synchronize()
        with peer.on_side_stream():
            peer.add_late(theirs)
        driver.Context.synchronize()
        equal(doubled.get(), VALUES * 2)


def passes_to_kernels(peer):
    theirs, out = peer.make(VALUES), gpuarray.empty(N, np.float32)
    add_late(theirs, 1.0, block=(256, 1, 1))
    elementwise.ElementwiseKernel("float *x, float *y", "y[i] = 2 * x[i]")(theirs, out)
    equal(out.get(), 2 * (VALUES + 1))


if __name__ == "__main__":
    add_late = compiler.SourceModule(SOURCE).get_function("add_late")
    library = {"torch": Torch, "cupy": CuPy, "jax": Jax, "numba": Numba}[sys.argv[1]]()
    for check in (
        keeps_the_address,
        keeps_types_and_layouts,
        sees_their_late_write,
        shows_our_late_write,
        survives_the_producer,
        stays_right_with_fusion,
        passes_to_kernels,
    ):
        try:
            check(library)
        except Exception:
            sys.excepthook(*sys.exc_info())
            print(check.__name__, "failed")
    print("done")
