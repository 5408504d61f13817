import gc

import numpy as np
import pycuda.driver as drv
import pytest

import cupola

KINDS = {
    "pagelocked": drv.PagelockedHostAllocation,
    "aligned": drv.AlignedHostAllocation,
    "managed": drv.ManagedAllocation,
}


@pytest.fixture(scope="module")
def double():
    kernel = cupola.Module("__global__ void twice(int *x) { x[threadIdx.x] *= 2; }").twice

    def run(memory, count):
        kernel(memory, block=count)
        cupola.synchronize()

    return run


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, [("a", "i1"), ("b", "f8")]])
def test_arrays_have_the_asked_shape_dtype_and_order(kind, order, dtype):
    model = np.zeros((3, 4), dtype, order)
    made = {
        "empty": getattr(drv, f"{kind}_empty")((3, 4), dtype, order),
        "zeros": getattr(drv, f"{kind}_zeros")([3, 4], dtype, order=order),
        "empty_like": getattr(drv, f"{kind}_empty_like")(model),
        "zeros_like": getattr(drv, f"{kind}_zeros_like")(model),
    }
    for name, array in made.items():
        assert (array.shape, array.dtype, array.strides) == ((3, 4), model.dtype, model.strides)
        assert isinstance(array.base, KINDS[kind])
        assert "empty" in name or (array == model).all()


@pytest.mark.parametrize("kind", KINDS)
def test_edge_shapes_and_bad_ones(kind):
    zeros = getattr(drv, f"{kind}_zeros")
    assert zeros((0, 3), float).shape == (0, 3)
    assert zeros((), float) == 0
    with pytest.raises(ValueError, match="negative"):
        zeros((-1, -1), float)
    with pytest.raises(TypeError, match="objects"):
        zeros(3, object)
    with pytest.raises(MemoryError):
        zeros((2**40, 2**40), float)


@pytest.mark.parametrize("kind", KINDS)
def test_a_view_outlives_free(kind):
    array = getattr(drv, f"{kind}_zeros")(1 << 16, np.int32)
    view, memory = array[8:], array.base
    memory.free()
    with pytest.raises(drv.LogicError, match="freed"):
        memory.get_device_pointer()
    del array, memory
    gc.collect()
    view += 1
    assert view.sum() == view.size


def test_alignment():
    assert drv.aligned_empty(3, np.int8, alignment=1 << 16).ctypes.data % (1 << 16) == 0
    with pytest.raises(ValueError, match="power of two"):
        drv.aligned_empty(3, np.int8, alignment=48)


def test_kernels_reach_mapped_memory(double):
    flags = drv.host_alloc_flags.DEVICEMAP | drv.host_alloc_flags.PORTABLE
    array = drv.pagelocked_empty(4, np.int32, mem_flags=flags)
    array[:] = 1, 2, 3, 4
    double(np.intp(array.base.get_device_pointer()), 4)
    assert array.tolist() == [2, 4, 6, 8]
    assert array.base.get_flags() == flags


@pytest.mark.parametrize("empty", [drv.managed_empty, cupola.managed_empty, cupola.pinned_empty])
def test_kernels_take_views_of_shared_arrays(double, empty):
    array = empty(4, np.int32)
    array[:] = 1, 2, 3, 4
    double(array[2:], 2)
    assert array.tolist() == [1, 2, 6, 8]
    with pytest.raises(ValueError, match="not contiguous"):
        double(array[::2], 2)


def test_managed_memory_has_one_address(double):
    array = drv.managed_zeros(4, np.int32, mem_flags=drv.mem_attach_flags.HOST)
    array.base.attach(drv.mem_attach_flags.GLOBAL, drv.Stream())
    drv.Context.synchronize()
    array += 1
    double(array.base, 4)
    assert int(array.base) == array.base.get_device_pointer() == array.ctypes.data
    assert np.frombuffer(array.base.as_buffer(8, 8), np.int32).tolist() == [2, 2]


def test_registering_locks_an_array_in_place(double):
    original = drv.aligned_empty(1024, np.int32)
    original[:] = 3
    with pytest.raises(drv.LogicError, match="register_host_memory"):
        original.base.get_device_pointer()
    locked = drv.register_host_memory(original, drv.mem_host_register_flags.DEVICEMAP)
    assert locked.base.base is original
    assert original.base.get_device_pointer() == locked.base.get_device_pointer()
    double(locked, 2)
    locked.base.unregister()
    assert locked[:3].tolist() == original[:3].tolist() == [6, 6, 3]
    assert np.shares_memory(drv.register_host_memory(original), original)
    with pytest.raises(ValueError, match="contiguous"):
        drv.register_host_memory(original[::2])


def test_a_pool_passes_its_flags_on():
    allocator = drv.PageLockedAllocator(drv.host_alloc_flags.PORTABLE)
    array = drv.PageLockedMemoryPool(allocator).allocate((2, 3), np.int16, "F")
    assert isinstance(array.base, drv.PooledHostAllocation)
    assert (len(array.base), array.base._flags, array.strides) == (12, allocator.flags, (2, 4))
