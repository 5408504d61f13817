"""A mask that is used again is not searched again, unless anything may have changed it."""

import ctypes

import numpy as np
import pytest

import cupola
from pycuda import driver

HOST = np.arange(5000) % 3 == 0
FLIP = "__global__ void flip(bool *m) { m[threadIdx.x] = !m[threadIdx.x]; }"
STASH = """
__device__ bool *kept;
__global__ void keep(bool *m) { kept = m; }
__global__ void flip() { kept[threadIdx.x] = !kept[threadIdx.x]; }
"""


def launches_of(work):
    cupola.synchronize()
    before = cupola.launch_count()
    result = work()
    cupola.synchronize()
    return cupola.launch_count() - before, result


def test_a_second_use_only_gathers():
    x, y, mask = cupola.arange(5000), cupola.zeros(5000), cupola.asarray(HOST)
    assert launches_of(lambda: x[mask])[0] > 2
    y[mask] = x[mask] + 1
    launches, picked = launches_of(lambda: y[mask])
    assert launches == 1
    assert picked.tolist() == list(range(1, 5001, 3))


def with_a_kept_pointer(mask):
    module = cupola.Module(STASH)
    module.keep(mask, block=1)
    return lambda: module.flip(block=8)


def with_a_graph(mask):
    flip = cupola.Module(FLIP).flip
    with cupola.Graph() as graph:
        flip(mask, block=8)
    return graph.replay


def on_another_stream(mask):
    def change():
        with cupola.Stream() as stream:
            mask[:8] = True
            stream.synchronize()

    return change


def through_its_address(mask):
    address = mask.__cuda_array_interface__["data"][0]
    return lambda: driver.memcpy_htod(address, (ctypes.c_uint8 * 8)(*[1] * 8))


WRITERS = {
    "operator": lambda m: lambda: cupola.logical_not(m, out=m),
    "view": lambda m: lambda: m[::-1][-8:].fill(True),
    "scatter": lambda m: lambda: m.__setitem__(cupola.arange(8), cupola.ones(8, bool)),
    "itself": lambda m: lambda: m.__setitem__(m, cupola.arange(1667) % 2 == 0),
    "upload": lambda m: lambda: m.set(~HOST),
    "sort": lambda m: m.sort,
    "kernel": lambda m: lambda: cupola.Module(FLIP).flip(m, block=8),
    "snippet": lambda m: lambda: cupola.ElementwiseKernel("bool *m", "m[i] = i % 2")(m),
    "kept pointer": with_a_kept_pointer,
    "graph": with_a_graph,
    "stream": on_another_stream,
    "address": through_its_address,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_kind_of_write_is_noticed(writer):
    x, mask = cupola.arange(5000), cupola.asarray(HOST)
    change = WRITERS[writer](mask)
    assert len(x[mask]) == 1667
    change()
    picked, now = x[mask].get(), mask.get()
    assert not np.array_equal(now, HOST)
    np.testing.assert_array_equal(picked, np.flatnonzero(now))


def test_two_views_of_one_mask_do_not_vouch_for_each_other():
    x, mask = cupola.arange(5000), cupola.asarray(HOST)
    other = mask[::-1]
    assert len(x[mask]) == 1667
    mask[:] = False
    assert len(x[other]) == len(x[mask]) == 0


def test_one_mask_serves_arrays_of_different_layouts():
    host, chosen = np.arange(5000).reshape(50, 100), HOST.reshape(50, 100)
    mask, dense, transposed = map(cupola.asarray, (chosen, host, host.T.copy()))
    for array in (dense, transposed.T, dense, dense):
        np.testing.assert_array_equal(array[mask].get(), host[chosen])


def test_the_places_go_with_the_mask():
    pool, x = cupola.default_pool(), cupola.arange(5000)
    x[x > 5].get()
    before, mask = pool.active_bytes, cupola.asarray(HOST)
    x[mask].get()
    del mask
    assert pool.active_bytes == before
