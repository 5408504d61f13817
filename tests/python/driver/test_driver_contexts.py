import ctypes
import pickle
import threading

import numpy as np
import pycuda.autoinit
import pycuda.driver as drv
import pytest

import cupola
from pycuda import gpuarray

DATA = np.arange(6, dtype=np.float32)


@pytest.fixture
def second_context():
    context = drv.Device(0).make_context()
    yield context
    context.detach()
    assert drv.Context.get_current() is pycuda.autoinit.context


def in_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    return results[0]


def test_versions():
    assert pycuda.VERSION[0] >= 2020
    assert ".".join(map(str, pycuda.VERSION)) + pycuda.VERSION_STATUS == pycuda.VERSION_TEXT
    assert drv.get_version() >= (12, 0, 0)
    assert drv.get_driver_version() >= 12000
    with pytest.raises(drv.LogicError, match="flags"):
        drv.init(1)


def test_constants_print_their_names_and_count_as_integers():
    warp = drv.device_attribute.WARP_SIZE
    assert (str(warp), f"{warp}", warp.name, warp + 0) == ("WARP_SIZE",) * 3 + (10,)
    assert drv.device_attribute.values[10] is drv.device_attribute.names["WARP_SIZE"] is warp
    assert pickle.loads(pickle.dumps(warp)) is warp
    assert drv.ctx_flags.SCHED_SPIN | drv.ctx_flags.MAP_HOST == 9
    assert str(drv.compute_mode(77)) == "77"
    assert getattr(drv.array3d_flags, "2DARRAY") == drv.array3d_flags.ARRAY3D_LAYERED


def test_the_extension_name_gives_the_same_objects():
    from pycuda import _driver

    for name in ("Device", "Context", "Stream", "DeviceAllocation", "device_attribute"):
        assert getattr(_driver, name) is getattr(drv, name)


def test_a_device_describes_itself():
    device = drv.Device(np.int8(0))
    attributes = device.get_attributes()
    assert device.warp_size == attributes[drv.device_attribute.WARP_SIZE] == 32
    assert device.compute_capability()[0] == device.compute_capability_major
    assert isinstance(device.compute_mode, drv.compute_mode)
    assert (device.name(), device.total_memory()) == (
        cupola.Device(0).name,
        cupola.Device(0).total_memory,
    )
    assert not device.can_access_peer(device)
    assert not hasattr(device, "colour")


def test_devices_compare_by_value_and_can_be_subclassed():
    class Labelled(drv.Device):
        def __init__(self, number):
            super().__init__(number)
            self.label = "mine"

    device = drv.Device(0)
    assert {device, Labelled(0), drv.Device(device.pci_bus_id())} == {drv.Context.get_device()}
    assert device != 0


@pytest.mark.parametrize("kind", [drv.Device, cupola.Device])
def test_a_missing_device_is_named(kind):
    with pytest.raises(drv.LogicError, match="99"):
        kind(99)


def test_cupola_devices():
    device = cupola.current_device()
    assert cupola.devices()[device.index] == device
    assert len(cupola.devices()) == drv.Device.count()
    assert device.attribute("warp_size") == 32
    assert 0 < device.available_memory() <= device.total_memory
    with pytest.raises(LookupError, match="colour"):
        device.attribute("colour")


def test_a_device_block_restores_the_context(second_context):
    with cupola.Device(0):
        assert drv.Context.get_current() is pycuda.autoinit.context
    assert drv.Context.get_current() is second_context


def test_set_device_gives_a_thread_its_context():
    def choose():
        cupola.set_device(0)
        cupola.set_device(cupola.Device(0))
        current = drv.Context.get_current()
        drv.Context.pop()
        return current, drv.Context.get_current()

    assert in_thread(choose) == (pycuda.autoinit.context, None)


def test_the_same_context_can_be_pushed_twice(second_context):
    second_context.push()
    second_context.push()
    drv.Context.pop()
    second_context.pop()
    assert drv.Context.get_current() is second_context
    assert second_context.handle not in (0, pycuda.autoinit.context.handle)
    assert second_context.get_api_version() >= 3020


def test_popping_no_context_is_an_error():
    def pop():
        with pytest.raises(drv.LogicError) as caught:
            drv.Context.pop()
        return str(caught.value)

    assert "context" in in_thread(pop)


def test_objects_outlive_their_context():
    context = drv.Device(0).make_context()
    assert drv.Context.attach() is context
    memory, stream, pinned = drv.to_device(DATA), drv.Stream(), drv.pagelocked_zeros(4, np.int32)
    context.detach()
    np.testing.assert_array_equal(drv.from_device_like(memory, DATA), DATA)
    context.detach()
    for use in (lambda: drv.from_device_like(memory, DATA), stream.synchronize, context.push):
        with pytest.raises(drv.LogicError):
            use()
    pinned += 1
    assert pinned.sum() == 4


def test_copies_between_contexts(second_context):
    source = drv.to_device(DATA)
    with cupola.Device(0):
        first, second = drv.mem_alloc_like(DATA), drv.mem_alloc_like(DATA)
        here = drv.Context.get_current()
        drv.memcpy_peer(int(first), int(source), DATA.nbytes, here, second_context)
        drv.memcpy_peer_async(second, source, DATA.nbytes, stream=drv.Stream())
        drv.Context.synchronize()
        for copy in (first, second):
            np.testing.assert_array_equal(drv.from_device_like(copy, DATA), DATA)


def test_peer_access_to_oneself_is_refused():
    for change in (drv.Context.enable_peer_access, drv.Context.disable_peer_access):
        with pytest.raises(drv.LogicError):
            change(pycuda.autoinit.context)


def test_limits_and_cache_settings_belong_to_the_context(second_context):
    drv.Context.set_limit(drv.limit.MALLOC_HEAP_SIZE, np.int64(16 << 20))
    drv.Context.set_limit(drv.limit.DEV_RUNTIME_SYNC_DEPTH, 2)
    drv.Context.set_cache_config(drv.func_cache.PREFER_L1)
    drv.Context.set_shared_config(drv.shared_config.FOUR_BYTE_BANK_SIZE)
    assert drv.Context.get_limit(drv.limit.MALLOC_HEAP_SIZE) == 16 << 20
    assert drv.Context.get_cache_config() is drv.func_cache.PREFER_L1
    assert drv.Context.get_shared_config().name.endswith("BANK_SIZE")
    with cupola.Device(0):
        assert drv.Context.get_cache_config() is drv.func_cache.PREFER_NONE


def test_a_worker_thread_gets_the_default_context():
    array = gpuarray.to_gpu(DATA)
    assert in_thread(drv.Context.get_current) is None
    np.testing.assert_array_equal(in_thread(lambda: (gpuarray.to_gpu(DATA) * array).get()), DATA**2)


@pytest.mark.gpu
def test_a_context_that_another_library_made_current_is_used():
    def borrow():
        driver, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(handle), 0) == 0
        assert driver.cuCtxSetCurrent(handle) == 0
        return drv.Context.get_current(), handle.value

    assert in_thread(borrow) == (pycuda.autoinit.context, pycuda.autoinit.context.handle)
