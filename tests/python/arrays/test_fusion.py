import contextlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cupola
from array_cases import pick, seeds
from cupola import fusion
from pycuda import gpuarray, tools

N = 1000


@pytest.fixture(autouse=True)
def at_first_sight():
    was_enabled, usual = fusion.is_enabled(), fusion.threshold()
    fusion.set_enabled(True)
    fusion.set_threshold(0)
    yield
    fusion.set_threshold(usual)
    fusion.set_enabled(was_enabled)


@pytest.fixture
def host():
    return np.random.default_rng(1).uniform(1, 2, (2, N)).astype(np.float32)


@pytest.fixture
def pair(host):
    return cupola.asarray(host[0]), cupola.asarray(host[1])


@contextlib.contextmanager
def launches(count):
    fusion.flush()
    before = cupola.launch_count()
    yield
    fusion.flush()
    assert cupola.launch_count() - before == count


def test_an_expression_is_one_kernel_that_rounds_each_step(host, pair):
    (x, y), (a, b) = host, pair
    with launches(1):
        result = cupola.sqrt(a * a + b * b) * a - 2 * b
    np.testing.assert_array_equal(result.get(), np.sqrt(x * x + y * y) * x - 2 * y)


def test_a_reduction_takes_its_expression_in_and_repeats_nothing(host, pair):
    (x, y), (a, b) = host, pair
    with launches(1):
        result = cupola.sum((a - b) * (a - b))
    assert fusion.last_source().count("op::subtract") == 1
    assert float(result) == pytest.approx(np.sum((x - y) ** 2), 1e-5)


def test_writes_take_their_expression_in(host, pair):
    (x, y), (a, b) = host, pair
    with launches(1):
        a[1:-1] = (b[2:] + b[:-2]) / 2
    with launches(1):
        b += a * b
    x[1:-1] = (y[2:] + y[:-2]) / 2
    np.testing.assert_array_equal(a.get(), x)
    np.testing.assert_array_equal(b.get(), y + x * y)


def test_an_update_of_a_pending_result_is_one_kernel(host, pair):
    (x, y), (a, b) = host, pair
    with launches(1):
        result = a * b
        result += a
    np.testing.assert_array_equal(result.get(), x * y + x)


def test_views_of_a_temporary_need_no_kernel_of_their_own(host, pair):
    def differences(p, q):
        flux = (p * q).reshape(20, 50).T
        return flux[1:] - flux[:-1] + flux[0]

    with launches(1):
        result = differences(*pair)
    np.testing.assert_array_equal(result.get(), differences(*host))


def test_results_that_share_an_input_leave_together(host, pair):
    (x, y), (a, b) = host, pair
    with launches(1):
        total, product = a + b, a * b
    with launches(2):
        first, second = -a, -b
    for result, wanted in [(total, x + y), (product, x * y), (first, -x), (second, -y)]:
        np.testing.assert_array_equal(result.get(), wanted)


def test_dropped_results_are_never_computed(pair):
    a, b = pair
    with launches(0):
        cupola.exp(a * b)


def test_temporaries_take_no_memory():
    a = cupola.ones(1 << 18, np.float32)
    pool = cupola.default_pool()
    pool.trim()
    before = pool.active_bytes
    result = (a * a + a) * (a - 3)
    fusion.flush()
    assert pool.peak_active_bytes - before == a.nbytes
    assert float(result[5]) == -4


def test_pending_work_keeps_little_memory_alive():
    total = cupola.zeros(1 << 22, np.float32)
    pool = cupola.default_pool()
    pool.trim()
    before = pool.active_bytes
    for _ in range(14):
        total = total + cupola.zeros(total.shape, total.dtype)
    assert pool.peak_active_bytes - before <= (64 << 20) + 3 * total.nbytes


def test_numbers_and_lengths_cause_no_new_kernel():
    def step(length, number):
        return (cupola.asarray(np.ones(length, np.float32)) * number + 2).get()

    step(10, 0.5)
    before = fusion.kernel_count()
    for length, number in [(1, 2), (7, 0), (4096, -1.25), (100_003, 1)]:
        np.testing.assert_array_equal(step(length, number), np.full(length, number + 2))
    assert fusion.kernel_count() == before


def test_a_long_loop_needs_few_kernels(host, pair):
    (x, y), (a, b) = host, pair
    before = fusion.kernel_count()
    for step in range(2000):
        a, x = a * 0.5 + b / (step + 1), x * 0.5 + y / (step + 1)
    np.testing.assert_array_equal(a.get(), x)
    assert fusion.kernel_count() - before <= 8


def test_more_inputs_than_a_kernel_takes_are_split_evenly():
    rows = np.random.default_rng(2).random((60, 16)).astype(np.float32)
    arrays = [cupola.asarray(row) for row in rows]
    with launches(2):
        total = sum(arrays[1:], arrays[0])
    np.testing.assert_array_equal(total.get(), sum(rows[1:], rows[0]))


def test_a_sum_has_the_same_bits_before_and_after_it_is_fused():
    fusion.set_threshold(1 << 30)
    a = cupola.asarray(np.random.default_rng(3).normal(size=50_001).astype(np.float32))
    for view in (a, a[1:], a[::2]):
        assert len({float(cupola.sum(view * 7 - view)) for _ in range(40)}) == 1


def test_the_switch_and_the_variable_turn_fusion_off(pair, run_python):
    a, b = pair
    with fusion.disabled(), launches(2):
        a * b + a
    run_python("import cupola; assert not cupola.fusion.is_enabled()", env={"CUPOLA_FUSE": "0"})


def test_errors_raise_at_their_own_line(pair):
    a, b = pair
    pending = a * b
    with pytest.raises(ValueError, match=r"\(1000,\) and \(999,\)"):
        pending + b[1:]
    with pytest.raises(TypeError, match="float32"):
        pending & pending
    with pytest.raises(MemoryError):
        cupola.broadcast_to(pending, (1 << 32, N)) + 1


def test_an_event_comes_after_pending_work(pair):
    a, b = pair
    result = a * b + a
    before = cupola.launch_count()
    cupola.Event().record()
    assert cupola.launch_count() == before + 1
    assert result.shape == a.shape


def test_running_out_of_memory_later_loses_only_that_result(run_python):
    run_python("""
        import pytest, cupola, pycuda.driver as drv
        a = cupola.ones(4, "uint8")
        total = drv.mem_get_info()[1]
        ballast = drv.mem_alloc(total // 64)
        huge = cupola.broadcast_to(a[0], (total - 4096,)) + 1
        after_huge, small = huge[:4].sum, a + 1
        with pytest.raises(MemoryError):
            cupola.synchronize()
        assert small.tolist() == [2] * 4
        with pytest.raises(MemoryError, match="could not be computed"):
            after_huge()
    """)


def test_threads_share_a_pending_input(host, pair):
    (x, y), (a, b) = host, pair
    shared = a * b

    def work(number):
        mine = cupola.zeros(N, np.float32)
        for _ in range(30):
            mine += shared * number - a
            mine = mine / 2
        return mine.get()

    with ThreadPoolExecutor(4) as pool:
        for number, result in enumerate(pool.map(work, range(8))):
            wanted = np.zeros(N, np.float32)
            for _ in range(30):
                wanted = (wanted + (x * y * number - x)) / 2
            np.testing.assert_array_equal(result, wanted)


def test_a_graph_replays_fused_work_on_memory_that_it_keeps(host, pair):
    (x, y), (a, b) = host, pair
    with cupola.capture() as graph:
        a[1:] = a[:-1] * b[1:] + 1
        total = cupola.sum(a * a)
    for _ in range(3):
        others = [cupola.full(N - 1, 7, np.float32) for _ in range(4)]
        graph.replay()
        x[1:] = x[:-1] * y[1:] + 1
        assert float(total) == pytest.approx(np.sum(x * x), 1e-5)
        assert all((other.get() == 7).all() for other in others)


def test_results_in_a_pycuda_pool_fuse_too(host):
    pool = tools.DeviceMemoryPool()
    a = gpuarray.to_gpu(host[0], allocator=pool.allocate)
    with launches(1):
        result = a * a + a
        assert pool.active_blocks == 2
    assert result.allocator == pool.allocate
    np.testing.assert_array_equal(result.get(), host[0] * host[0] + host[0])
    result.gpudata.free()
    assert (pool.active_blocks, pool.held_blocks) == (1, 1)


def random_view(rng, host, device):
    """Slices, transposes or reshapes both arrays in one way."""
    kind = rng.integers(4)
    if kind == 0:
        order = tuple(rng.permutation(host.ndim))
        return host.transpose(order), device.transpose(order)
    if kind == 1:
        shape = (-1,) if host.size % 2 or rng.random() < 0.3 else (2, 1, -1)
        return host.reshape(shape), device.reshape(shape)
    index = tuple(
        slice(rng.integers(length), None, pick(rng, [1, 1, 2, -1])) for length in host.shape
    )
    return host[index], device[index]


@seeds(12)
def test_views_of_pending_results_equal_numpys(seed):
    rng = np.random.default_rng(seed)
    host = rng.integers(-9, 9, (6, 1, 8, 10)).astype(np.int32)
    device = cupola.asarray(host)
    for _ in range(3):
        host, device = random_view(rng, host * 3 - host[:1], device * 3 - device[:1])
    np.testing.assert_array_equal(cupola.sum(device, axis=-1).get(), host.sum(axis=-1))
    np.testing.assert_array_equal((device + 1).get(), host + 1)
