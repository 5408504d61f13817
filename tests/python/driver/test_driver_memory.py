import ctypes
import gc
import io
import weakref

import numpy as np
import pycuda.driver as drv
import pytest

import cupola
from pycuda import gpuarray, tools

DATA = np.arange(12, dtype=np.int32)


class Holder(drv.PointerHolderBase):
    def __init__(self, memory):
        super().__init__()
        self.memory = memory

    def get_pointer(self):
        return int(self.memory)


class OnlyInt:
    def __init__(self, memory):
        self.__int = memory.__int__

    def __int__(self):
        return self.__int()


class WithGpudata:
    def __init__(self, memory):
        self.gpudata = memory


@pytest.mark.parametrize("integer", [int, np.int64, np.uint8, np.array])
def test_any_index_is_an_integer(integer):
    memory = drv.mem_alloc(integer(64))
    drv.memset_d8(memory, integer(7), integer(64))
    drv.memcpy_dtod(memory, drv.to_device(bytes(2)), integer(2))
    assert drv.from_device(memory, integer(3), np.uint8).tolist() == [0, 0, 7]
    assert len(drv.DeviceMemoryPool().allocate(integer(10))) == 10
    assert drv.mem_alloc_pitch(integer(10), integer(2), integer(4))[1] >= 10


def test_a_shape_of_narrow_integers_does_not_overflow():
    assert drv.pagelocked_zeros(np.array([300, 300], np.int16), np.uint8).size == 90_000


@pytest.mark.parametrize(
    ("size", "error"),
    [(-1, ValueError), (8.5, TypeError), ("8", TypeError), (2**70, OverflowError)],
)
def test_a_bad_size_is_refused(size, error):
    with pytest.raises(error, match="size"):
        drv.mem_alloc(size)


def test_the_program_goes_on_after_running_out_of_memory():
    with pytest.raises(drv.MemoryError) as caught:
        drv.mem_alloc(2 * drv.mem_get_info()[1])
    assert isinstance(caught.value, MemoryError)
    np.testing.assert_array_equal(drv.from_device_like(drv.to_device(DATA), DATA), DATA)


@pytest.mark.parametrize("form", [int, np.intp, np.uint64, Holder, OnlyInt, WithGpudata])
def test_every_form_of_pointer_is_taken(form):
    memory = drv.mem_alloc_like(DATA)
    drv.memcpy_htod(form(memory), DATA)
    np.testing.assert_array_equal(drv.from_device_like(form(memory), DATA), DATA)


@pytest.mark.parametrize("pointer", ["0x7f00", b"1", 4096.0, np.float32(1), None, True, DATA])
def test_what_is_no_address_is_refused(pointer):
    with pytest.raises(TypeError, match="no address"):
        drv.memset_d8(pointer, 0, 1)


def test_an_allocation_acts_as_its_address():
    memory = drv.to_device(DATA)
    address = int(memory)
    assert (memory + 8, 8 + memory, memory - 8, memory % 256) == (
        address + 8,
        address + 8,
        address - 8,
        0,
    )
    assert memory == address
    assert {memory, cupola.pointer(memory)} == {memory}
    assert memory != drv.to_device(DATA)
    assert ctypes.cast(memory, ctypes.c_void_p).value == address
    base, size = drv.mem_get_address_range(address + 4)
    assert base <= address and address + DATA.nbytes <= base + size


def test_freed_memory_cannot_be_used():
    memory = drv.mem_alloc(8)
    memory.free()
    for use in (memory.free, lambda: int(memory), lambda: drv.memset_d8(memory, 0, 8)):
        with pytest.raises(drv.LogicError, match="freed"):
            use()


def test_as_buffer_keeps_its_allocation_and_stays_inside_it():
    memory = drv.mem_alloc(800)
    view, address, alive = memory.as_buffer(792, offset=8), int(memory), weakref.ref(memory)
    for size, offset in ((800, 8), (801, 0), (-1, 0), (1, -1), (2**63 - 1, 2**63 - 1)):
        with pytest.raises(ValueError):
            memory.as_buffer(size, offset)
    assert Holder(memory).as_buffer(16, 4).nbytes == 16
    with pytest.raises(ValueError, match="past the end"):
        Holder(memory).as_buffer(1 << 40)
    del memory
    gc.collect()
    assert alive() is not None
    assert (view.nbytes, np.frombuffer(view, np.uint8).ctypes.data) == (792, address + 8)


def test_an_array_keeps_the_holder_of_its_memory():
    array = gpuarray.GPUArray(DATA.shape, DATA.dtype, gpudata=Holder(drv.to_device(DATA)))
    gc.collect()
    np.testing.assert_array_equal(array.get(), DATA)


@pytest.mark.parametrize("placeholder", [{"gpudata": 0}, {"allocator": lambda size: 0}])
def test_an_array_can_be_given_its_memory_later(placeholder):
    array = gpuarray.GPUArray((3, 4), DATA.dtype, **placeholder)
    assert (array.strides, array.nbytes, array.gpudata) == ((16, 4), DATA.nbytes, 0)
    with pytest.raises(ValueError, match="no device address"):
        array.get()
    array.gpudata = drv.to_device(DATA)
    np.testing.assert_array_equal(array.get().ravel(), DATA)


def test_a_gpuarray_describes_itself_as_in_pycuda():
    array = gpuarray.to_gpu(DATA)
    interface = array.__cuda_array_interface__
    assert (interface["strides"], interface["stream"]) == (DATA.strides, None)
    with drv.Stream() as stream:
        assert array.__cuda_array_interface__["stream"] == stream.handle


@pytest.mark.parametrize(
    ("kind", "take"),
    [
        (drv.DeviceMemoryPool, lambda pool: pool.allocate(4_000_000)),
        (drv.PageLockedMemoryPool, lambda pool: pool.allocate(1_000_000, np.float32)),
    ],
)
def test_a_pool_holds_and_reuses_blocks(kind, take):
    pool = kind()
    block = take(pool)
    rounded = pool.alloc_size(pool.bin_number(4_000_000))
    assert (pool.active_blocks, pool.active_bytes, pool.held_blocks) == (1, 4_000_000, 0)
    assert 4_000_000 <= pool.managed_bytes <= rounded
    del block
    assert (pool.active_blocks, pool.held_blocks) == (0, 1)
    block = take(pool)
    assert (pool.active_blocks, pool.held_blocks) == (1, 0)
    take(pool)
    pool.free_held()
    assert pool.held_blocks == 0
    pool.stop_holding()
    del block
    assert pool.managed_bytes == 0


def test_a_pooled_block_can_be_returned_early():
    pool = drv.DeviceMemoryPool()
    block = pool.allocate(64)
    block.free()
    assert (pool.active_blocks, pool.held_blocks) == (0, 1)


def test_the_debug_pool_logs_the_caller():
    log = io.StringIO()
    array = gpuarray.zeros(5, np.int8, tools.DebugMemoryPool(False, log).allocate)
    assert "allocates 5 bytes" in log.getvalue()
    assert not array.get().any()


def test_the_default_pool_reports_trims_and_obeys_its_limit():
    pool = cupola.default_pool()
    limit = pool.limit
    gc.collect()
    try:
        pool.limit = 1 << 24
        before = pool.active_bytes
        array = gpuarray.to_gpu(np.zeros(1 << 22, np.uint8))
        assert pool.peak_active_bytes >= pool.active_bytes == before + (1 << 22)
        del array
        assert pool.held_bytes >= 1 << 22
        pool.trim()
        assert pool.held_bytes < 1 << 22
        pool.limit = 0
        gpuarray.to_gpu(np.zeros(1 << 22, np.uint8))
        assert pool.held_bytes < 1 << 22
    finally:
        pool.limit = limit
