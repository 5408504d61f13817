"""Uploads, other libraries' streams, and captures that end badly."""

import collections
import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cupola
from pycuda import driver, gpuarray

PER_THREAD = 2


class TheirStream:
    """Another library's stream, whose handle lasts only as long as the object."""

    def __init__(self):
        self.inner = cupola.Stream(non_blocking=True)
        self.ptr = self.inner.handle


@pytest.fixture(scope="module")
def count_stale():
    return cupola.Module("""
        __global__ void count_stale(int *stale, const int *x, int n, int expected) {
            int i = n - 1 - (blockIdx.x * blockDim.x + threadIdx.x);  // the end arrives last
            if (i >= 0 && x[i] != expected) atomicAdd(stale, 1);
        }""").count_stale


def set_array(host):
    array = cupola.empty(host.shape, host.dtype)
    array.set(host)
    return array


def set_transposed(host):
    array = cupola.empty((2, host.size // 2), host.dtype)
    array.T.set(host.reshape(-1, 2))
    return array


def assign(host):
    array = cupola.empty(host.shape, host.dtype)
    array[...] = host
    return array


def memcpy_htod(host):
    memory = driver.mem_alloc(host.nbytes)
    driver.memcpy_htod(memory, host)
    return memory


UPLOADS = [cupola.asarray, gpuarray.to_gpu, set_array, set_transposed, assign, memcpy_htod]


def stale_elements(count_stale, upload, sizes):
    stream, stale = cupola.Stream(non_blocking=True), cupola.zeros(1, np.int32)
    cupola.synchronize()
    # An upload into memory that the stream has just used would wait for that stream.
    recent = collections.deque(maxlen=16)
    for turn, size in enumerate(sizes, 1):
        array = upload(np.full(size, turn, np.int32))
        recent.append(array)
        count_stale(stale, array, size, turn, threads=size, stream=stream)
        stream.synchronize()
    return stale.item()


@pytest.mark.parametrize("upload", UPLOADS)
def test_an_upload_has_arrived_for_every_stream(count_stale, upload, on_gpu):
    sizes = [1 << 17] * 500 if on_gpu else [64] * 8
    assert stale_elements(count_stale, upload, sizes) == 0


@pytest.mark.parametrize("address_first", [False, True])
def test_an_upload_has_arrived_for_whoever_has_the_address(on_gpu, address_first):
    """Another context stands for another library, whose work follows nothing of ours."""
    size, turns = (1 << 17, 200) if on_gpu else (64, 8)
    arrays = [cupola.empty(size, np.int32) for _ in range(turns)]
    other = driver.Device(0).make_context()
    other.pop()
    last = np.zeros(1, np.int32)
    for turn, array in enumerate(arrays, 1):
        early = array.ptr if address_first else None
        array.set(np.full(size, turn, np.int32))
        address = early or array.ptr
        other.push()
        driver.memcpy_dtoh(last, address + array.nbytes - 4)
        other.pop()
        assert last[0] == turn
    other.detach()


@pytest.mark.gpu
@pytest.mark.no_memcheck("it moves 20 GB")
def test_ten_thousand_uploads_of_4_kib_to_16_mib_are_fresh(count_stale):
    sizes = np.rint(2 ** np.random.default_rng(0).uniform(10, 22, 10_000)).astype(int).tolist()
    assert stale_elements(count_stale, cupola.asarray, [1 << 10, 1 << 22, *sizes]) == 0


def test_work_on_a_wrapped_stream_is_queued_before_its_owner_can_go():
    x = cupola.arange(8)
    cupola.synchronize()

    def add():
        with cupola.Stream.wrap(TheirStream()):
            launches = cupola.launch_count()
            result = x + 1
            assert cupola.launch_count() == launches + 1
            return result

    result = add()
    cupola.synchronize()
    assert_array_equal(result.get(), np.arange(1, 9))


def test_a_stream_keeps_its_owner_while_the_library_holds_it():
    owner = TheirStream()
    alive = weakref.ref(owner)
    cupola._core.set_current_stream(cupola.Stream.wrap(owner))
    try:
        del owner
        gc.collect()
        assert alive() is not None
    finally:
        cupola._core.set_current_stream(None)
    assert alive() is None


def test_a_wrapped_stream_follows_work_that_was_put_off():
    """The owner waited for our stream, but the work had not been queued by then."""
    stream = cupola.Stream.wrap(TheirStream())
    x = cupola.asarray(np.zeros(8))
    for turn in range(1, 6):
        x = x + 1
        with stream:
            assert_array_equal((x * 2).get(), 2 * turn)


def test_memory_that_a_wrapped_stream_used_is_reused_after_its_work():
    stream, x = cupola.Stream.wrap(TheirStream()), cupola.asarray(np.ones(256))
    for _ in range(8):
        with stream:
            doomed = x * 5
        del doomed
        fresh = cupola.asarray(np.full(256, 7.0))
        cupola.synchronize()
        assert_array_equal(fresh.get(), 7)


def test_work_on_the_per_thread_stream_stays_with_its_thread():
    stream, x = cupola.Stream.wrap(PER_THREAD), cupola.asarray(np.arange(8.0))
    queued, flushed = threading.Event(), threading.Event()

    def work():
        with stream:
            launches = cupola.launch_count()
            result = x + 1
            launched = cupola.launch_count() - launches
            queued.set()
            assert flushed.wait(60)
            return launched, result.get()

    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(work)
        assert queued.wait(60)
        cupola.fusion.flush()
        flushed.set()
        launched, values = outcome.result()
    assert launched == 1
    assert_array_equal(values, np.arange(1.0, 9.0))


def test_threads_share_one_wrapper_of_the_per_thread_stream():
    stream, x = cupola.Stream.wrap(PER_THREAD), cupola.asarray(np.ones(1 << 15, np.int32))

    def work(factor):
        with stream:
            sums = [(x * factor).sum() for _ in range(6)]
            return {total.item() for total in sums}

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, range(1, 7))) == [{f * x.size} for f in range(1, 7)]


RESULTS = [
    lambda x: x + 1,
    lambda x: x.sum(),
    lambda x: cupola.cumsum(x),
    lambda x: cupola.zeros(4),
    lambda x: cupola.ones(4),
    lambda x: cupola.full_like(x, 2.5),
    lambda x: cupola.concat([x, x]),
    lambda x: cupola.asarray(np.ones(4)),
]


@pytest.mark.parametrize("make", RESULTS)
def test_a_result_of_a_failed_capture_says_so(make):
    x = cupola.ones(4)
    with pytest.raises(KeyError), cupola.capture():
        result = make(x)
        x += 1
        raise KeyError
    for use in (lambda a: a.get(), lambda a: a + 1):
        with pytest.raises(cupola.Error, match="never computed.*capture"):
            use(result)
    assert_array_equal(x.get(), 1)


def test_a_result_outlives_its_graph_only_if_that_ran():
    x = cupola.ones(4)
    with cupola.capture() as replayed:
        computed = x + 1
    with cupola.capture() as dropped:
        uncomputed = computed + 1
    replayed.replay()
    del replayed, dropped
    assert_array_equal(computed.get(), 2)
    with pytest.raises(cupola.Error, match="never computed"):
        uncomputed.get()


def test_a_workspace_from_a_failed_capture_can_still_be_filled():
    x = cupola.ones(4)
    with pytest.raises(KeyError), cupola.capture():
        workspace = cupola.empty(4)
        cupola.add(x, 1, out=workspace)
        raise KeyError
    with pytest.warns(cupola.CupolaWarning, match="holds no values"):
        workspace[...] = 2
    assert_array_equal(workspace.get(), 2)


def test_a_capture_whose_block_never_starts_ends():
    graph = cupola.capture().__enter__()
    del graph
    assert cupola.ones(1).item() == 1


def test_ctrl_c_on_the_way_into_a_capture_ends_it():
    """Python runs a signal's handler after a call into C returns, where this profiler raises."""

    def interrupt(frame, event, function):
        if event == "c_return" and isinstance(function.__self__, cupola.Graph):
            sys.setprofile(None)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sys.setprofile(interrupt)
        try:
            with cupola.capture():
                raise KeyboardInterrupt
        finally:
            sys.setprofile(None)
    assert cupola.ones(1).item() == 1


def test_ctrl_c_on_the_way_into_a_stream_leaves_the_old_one_current():
    def interrupt(frame, event, function):
        if event == "c_return" and function is cupola._core.set_current_stream:
            sys.setprofile(None)
            raise KeyboardInterrupt

    stream = cupola.Stream()
    with pytest.raises(KeyboardInterrupt):
        sys.setprofile(interrupt)
        with stream:
            pass
    assert cupola.current_stream().handle == 0
