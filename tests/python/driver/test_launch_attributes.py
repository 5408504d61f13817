"""Launch attributes that every device takes, and occupancy. Clusters are in ../hopper."""

import functools
import warnings

import numpy as np
import pycuda.driver as drv
import pytest
from pycuda.compiler import SourceModule

import cupola
from pycuda import compiler

COUNT = "__global__ void count(int *x) { atomicAdd(x, 1); }"
GRID_SOURCE = """
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void reverse(int *x) {
    cg::grid_group grid = cg::this_grid();
    int value = x[grid.thread_rank()];
    grid.sync();
    x[grid.size() - 1 - grid.thread_rank()] = value;
}
__global__ void maybe(int *x, bool waits) {
    if (waits)
        cg::this_grid().sync();
    x[cg::this_grid().thread_rank()] = 1;
}
__global__ void steps(int *x, int count) {
    for (int step = 0; step < count; step++)
        cg::this_grid().sync();
    x[cg::this_grid().thread_rank()] = 1;
}
__global__ void number(int *x) { x[cg::this_grid().thread_rank()] = cg::this_grid().thread_rank(); }
"""


@functools.cache
def grid_module():
    return cupola.Module(GRID_SOURCE)


@pytest.mark.parametrize(
    "launch",
    [
        {"priority": -1},
        {"priority": 0},
        {"priority": -(10**12)},
        {"priority": np.int8(5)},
        {"programmatic": True},
        {"programmatic": 1, "cluster": 1, "priority": None},
        {"cooperative": True, "shared": 64},
    ],
)
def test_a_hint_changes_no_result(launch):
    x = cupola.zeros((), np.int32)
    cupola.Module(COUNT).count(x, grid=3, block=5, **launch)
    SourceModule(COUNT).get_function("count")(x, grid=(3, 1), block=(5, 1, 1), **launch)
    assert int(x) == 30


@pytest.mark.parametrize("launch", [{"priority": "high"}, {"cluster": 1.5}, {"priority": 0.5}])
def test_an_attribute_of_another_type_is_refused(launch):
    with pytest.raises(TypeError, match=next(iter(launch))):
        cupola.Module(COUNT).count(cupola.zeros((), np.int32), grid=2, block=1, **launch)


def test_an_older_device_says_that_it_has_no_clusters():
    if cupola.current_device().compute_capability >= (9, 0):
        pytest.skip("the device has them")
    x, count = cupola.zeros(4, np.int32), cupola.Module(COUNT).count
    for call in (
        lambda: count(x, grid=2, block=1, cluster=2),
        lambda: count.cluster_occupancy(32, 2),
        lambda: cupola.TensorMap(x, 4),
    ):
        with pytest.raises(cupola.UnsupportedError, match="need compute capability 9.0"):
            call()


def test_a_grid_barrier_needs_a_cooperative_launch():
    x = cupola.arange(128, dtype=np.int32)
    with pytest.raises(cupola.KernelError, match="'reverse'.*cooperative=True"):
        grid_module().reverse(x, grid=4, block=32)
    grid_module().reverse(x, grid=4, block=32, cooperative=True)
    assert x.get().tolist() == list(range(127, -1, -1))


@pytest.mark.parametrize("name", ["maybe", "steps"])
def test_a_barrier_that_the_launch_may_skip_only_warns(name):
    x, kernel = cupola.zeros(64, np.int32), grid_module().kernel(name)
    with warnings.catch_warnings(), pytest.raises(cupola.CupolaWarning):
        warnings.simplefilter("error")
        kernel(x, 0, grid=2, block=32)
    assert not x.any()
    with pytest.warns(cupola.CupolaWarning, match="cooperative=True") as seen:
        for _ in range(2):
            kernel(x, 0, grid=2, block=32)
    assert len(seen) == 1 and x.all()


@pytest.mark.filterwarnings("error")
def test_a_grid_group_with_no_barrier_needs_no_flag():
    x = cupola.zeros(64, np.int32)
    grid_module().number(x, grid=2, block=32)
    assert x.get().tolist() == list(range(64))


def test_too_large_a_cooperative_grid_is_refused():
    with pytest.raises(cupola.KernelError, match="cooperative"):
        grid_module().reverse(None, grid=100_000, block=256, cooperative=True)


def test_occupancy_needs_no_launch_first():
    device, count = cupola.current_device(), cupola.Module(COUNT).count
    each = 64 * 1024 + device.attribute("reserved_shared_memory_per_block")
    assert (
        count.occupancy(128, 64 * 1024)
        == device.attribute("max_shared_memory_per_multiprocessor") // each
    )
    assert count.occupancy(128, 1 << 20) == 0


def test_a_pycuda_stream_has_a_priority():
    x, stream = cupola.zeros((), np.int32), drv.Stream(priority=-1)
    SourceModule(COUNT).get_function("count")(x, block=(7, 1, 1), stream=stream)
    assert int(x) == 7


@pytest.mark.gpu
def test_the_driver_is_told_the_priority():
    import ctypes

    stream, priority = drv.Stream(priority=-2), ctypes.c_int()
    ctypes.CDLL("libcuda.so.1").cuStreamGetPriority(
        ctypes.c_void_p(stream.handle), ctypes.byref(priority)
    )
    assert priority.value == -2


@pytest.mark.parametrize("alignment", [32, 64, 128])
def test_a_widely_aligned_argument_arrives_from_ptx_too(alignment):
    source = f"""
        struct alignas({alignment}) Wide {{ int words[{alignment // 4}]; }};
        __global__ void first(Wide wide, int *out, int i) {{ *out = wide.words[i]; }}
        __global__ void later(int *out, Wide wide, int i) {{ *out = wide.words[i]; }}"""
    ptx = compiler.compile(source, target="ptx", no_extern_c=True)
    wide, out = np.arange(alignment // 4, dtype=np.int32) + 10, cupola.zeros((), np.int32)
    for module in (cupola.Module(source), cupola.Module.from_image(ptx)):
        module.first(wide, out, 5, block=1)
        assert out == 15
        module.later(out, wide, 6, block=1)
        assert out == 16


@pytest.mark.filterwarnings("ignore:The source compiled")
@pytest.mark.parametrize("include", ["", "#include <cuda_device_runtime_api.h>\n"])
def test_dependent_launch_needs_no_nvcc(include):
    source = """__global__ void k() {
        cudaTriggerProgrammaticLaunchCompletion();
        cudaGridDependencySynchronize();
    }"""
    ptx = compiler.compile(include + source, nvcc="/no/nvcc", arch="sm_90", target="ptx")
    assert b"griddepcontrol.launch_dependents" in ptx and b"griddepcontrol.wait" in ptx
