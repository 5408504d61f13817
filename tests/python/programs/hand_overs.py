"""The hand-over that is named on the command line, with a real PyTorch, CuPy or Numba."""

import gc
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cupola
from pycuda import gpuarray

VALUES = np.arange(1 << 16, dtype=np.float32)
SOURCE = """
__global__ void add_late(float *x, int n, float amount) {
    for (long long start = clock64(); clock64() - start < 100000000;) {}
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        x[i] += amount;
}

// Gives up after some seconds, so that a needless wait fails the test and does not hang it.
__global__ void hold(volatile int *released) {
    for (long long start = clock64(); !*released && clock64() - start < 8000000000;) {}
}
"""


def dropped_stream():
    import cupy

    def add(x):
        with cupola.Stream.wrap(cupy.cuda.Stream()):
            return x + 1

    x = cupola.asarray(VALUES)
    for _ in range(200):
        assert_array_equal(add(x).get(), VALUES + 1)


def busy_gpuarray():
    import cupy

    module = cupola.Module(SOURCE)
    for _ in range(3):  # the first time, loading a kernel may wait for the device
        array = gpuarray.to_gpu(np.zeros(256, np.float32))
        module.add_late(array, array.size, 5.0, block=256)
        with cupy.cuda.Stream(non_blocking=True):
            assert_array_equal(cupy.asarray(array).get(), 5)


def reversed_view_is_shared():
    import cupy
    import torch  # noqa: F401

    array = cupola.asarray(VALUES)
    cupy.from_dlpack(array[::-1])[0] = -1
    cupy.asarray(array[::-1])[1] = -2
    assert array[-2:].tolist() == [-2, -1]


def named_stream():
    from numba import cuda

    array = cupola.asarray(VALUES)
    with cupola.Stream():
        theirs = cuda.as_cuda_array(array)
    gc.collect()
    theirs.stream.synchronize()
    assert_array_equal(theirs.copy_to_host(), VALUES)


def reversed_view():
    import torch

    for array in (cupola.asarray(VALUES), gpuarray.to_gpu(VALUES)):
        for given in (array[::-1], array[::-1].__dlpack__()):
            assert_array_equal(torch.from_dlpack(given).cpu(), VALUES[::-1])
        for take in (torch.as_tensor, torch.tensor, torch.asarray):
            with pytest.raises(BufferError, match="reversed view"):
                take(array[::-1], device="cuda")
        assert array[::-1].__cuda_array_interface__["strides"] == (-4,)


def pinned_tensor():
    import torch

    tensor = torch.ones(4).pin_memory()
    uploaded, shared = cupola.asarray(tensor), cupola.from_dlpack(tensor)
    tensor += 1
    assert (uploaded.sum().item(), shared.sum().item()) == (4, 8)


def per_thread_import():
    import torch

    with cupola.Stream.wrap(2):
        assert cupola.asarray(torch.ones(4, device="cuda")).sum().item() == 4


def hand_overs_wait_for_events():
    import torch

    module, unrelated = cupola.Module(SOURCE), cupola.Stream(non_blocking=True)
    producer, consumer = torch.cuda.Stream(), torch.cuda.Stream()
    array, released = cupola.asarray(VALUES), cupola.pinned_empty(1, np.int32)
    for turn in (1, 2):  # the first loads the kernels and fills the pools
        released[0] = turn == 1
        module.hold(released, block=1, stream=unrelated)
        with cupola.Stream.wrap(producer):
            module.add_late(array, array.size, 1.0, block=256)
        with torch.cuda.stream(consumer):
            for _ in range(3):
                assert_array_equal(torch.from_dlpack(array).cpu(), VALUES + turn)
        assert turn == 1 or not unrelated.is_done()
        released[0] = 1
        cupola.synchronize()


def captured_work(x, offsets):
    total = cupola.zeros(x.shape, x.dtype)
    for _ in range(5):
        total = total + x * 2 + offsets
    return total, total.max(), cupola.cumsum(x > 0)


def check_replays(x, results, replay):
    for value in (1, 3):
        x[...] = value
        bystanders = [cupola.asarray(VALUES) for _ in range(8)]
        cupola.synchronize()
        replay()
        cupola.synchronize()
        assert_array_equal(results[0].get(), 5 * (2 * value + VALUES))
        assert results[1].item() == 5 * (2 * value + VALUES[-1])
        assert_array_equal(results[2].get(), VALUES + 1)
        for bystander in bystanders:
            assert_array_equal(bystander.get(), VALUES)


def torch_capture():
    import torch

    tensor = torch.zeros(VALUES.size, device="cuda")
    x, offsets = cupola.asarray(tensor), cupola.asarray(VALUES - 1) + 1
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        with cupola.Stream.wrap(torch.cuda.current_stream()):
            results = captured_work(cupola.asarray(tensor * 1), offsets)
            negated = -torch.from_dlpack(results[0])
            product = cupola.ones((256, 256), np.float32) @ x.reshape(256, 256)
    del offsets
    check_replays(x, results, graph.replay)
    assert_array_equal(negated.cpu(), -results[0].get())
    assert_array_equal(product.get(), 3 * 256)


def first_product_in_our_capture():
    x = cupola.ones((256, 256), np.float32)
    with cupola.capture() as graph:
        product = x @ x
    graph.replay()
    assert_array_equal(product.get(), 256)


def cupy_capture():
    import cupy

    x, offsets = cupola.zeros(VALUES.size, np.float32), cupola.asarray(VALUES)
    cupola.synchronize()
    stream = cupy.cuda.Stream()  # a blocking one, beside which the legacy stream is out of bounds
    with cupola.Stream.wrap(stream):
        stream.begin_capture()
        results = captured_work(x, offsets)
        graph = stream.end_capture()
    check_replays(x, results, lambda: graph.launch(stream))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print("done")
