"""Switching the checker and the shuffle for a block of code."""

import numpy as np
import pytest

import cupola
from planted_bugs import BUGS, CORRECT
from pycuda import driver, gpuarray

pytestmark = pytest.mark.cpu
SOURCE = """
__global__ void add_up(int *total) { *total += threadIdx.x + 1; }
__global__ void copy(int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void arrive(int *order, int *count) {
    if (threadIdx.x % 32 == 0)
        order[atomicAdd(count, 1)] = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
}
__global__ void overlap(int *a, int far) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    a[i == far ? 0 : i] = i + 1;
}
__global__ void agree(int *a) { a[threadIdx.x] = threadIdx.x + 1; }
"""


@pytest.fixture(scope="module")
def module():
    return cupola.Module(SOURCE)


@pytest.fixture(autouse=True)
def _unchecked():
    with cupola.checking(False):
        yield


def is_reported(kernel, *arguments, **shape):
    try:
        kernel(*arguments, **shape)
    except cupola.KernelError:
        return True
    return False


def test_blocks_nest_and_reach_what_was_made_before(module):
    total = cupola.zeros(1, np.int32)
    verdicts = [is_reported(module.add_up, total, block=2)]
    with cupola.checking():
        verdicts.append(is_reported(module.add_up, total, block=2))
        with cupola.checking(False):
            verdicts.append(is_reported(module.add_up, total, block=2))
        verdicts.append(is_reported(module.add_up, total, block=2))
    verdicts.append(is_reported(module.add_up, total, block=2))
    assert verdicts == [False, True, False, True, False]


def test_an_exception_restores_the_settings(module):
    total = cupola.zeros(1, np.int32)
    with pytest.raises(cupola.KernelError, match=r"(?s)race.*seed 5"), cupola.checking(seed=5):
        module.add_up(total, block=2)
    assert not is_reported(module.add_up, total, block=2)


def test_only_memory_from_within_the_block_can_be_uninitialised(module):
    before, to = cupola.arange(32, dtype=np.int32), cupola.empty(32, np.int32)
    (before + 1).get()  # leaves a written block of that size in the pool
    with cupola.checking():
        assert not is_reported(module.copy, to, before, block=32)
        within = cupola.empty(32, np.int32)
        assert is_reported(module.copy, to, within, block=32)
    module.copy(within, before, block=32)
    with cupola.checking():
        assert not is_reported(module.copy, to, within, block=32)


@pytest.mark.parametrize("kind", ["array", "allocation"])
def test_a_writable_view_counts_as_written_and_no_byte_beside_it(module, kind):
    with cupola.checking():
        memory, to = driver.mem_alloc(128), cupola.empty(32, np.int32)
        array = gpuarray.GPUArray(32, np.int32, gpudata=memory)
        view = {"array": array, "allocation": memory}[kind].as_buffer(64, offset=32)
        view[:] = np.arange(16, dtype=np.int32).tobytes()
        module.copy(to, array[8:], block=16)
        assert to[:16].tolist() == list(range(16))
        assert is_reported(module.copy, to, array[7:], block=1)
        assert is_reported(module.copy, to, array[24:], block=1)


def test_a_read_only_view_writes_nothing(module):
    with cupola.checking():
        array, to = cupola.empty(32, np.int32), cupola.empty(32, np.int32)
        array.setflags(write=False)
        assert array.as_buffer(128).readonly
        assert is_reported(module.copy, to, array, block=32)


def test_deferred_work_belongs_to_the_side_that_asked_for_it():
    with pytest.raises(cupola.KernelError, match="uninitialised"), cupola.checking():
        inside = cupola.empty(40) * 2
    del inside
    with cupola.checking():
        unwritten = cupola.empty(40)
        with cupola.checking(False):
            outside = unwritten * 2
        assert outside.get().shape == (40,)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [({"seed": -1}, ValueError), ({"seed": 1.5}, TypeError), ({"enabled": 3}, TypeError)],
)
def test_bad_settings(arguments, error):
    with pytest.raises(error), cupola.checking(**arguments):
        pass


def order_of_warps(module, grid=8):
    order = cupola.zeros(4 * grid, np.int32)
    module.arrive(order, cupola.zeros(1, np.int32), grid=grid, block=128)
    return tuple(order.get().tolist())


@pytest.mark.parametrize("checks", [False, True])
def test_a_seed_gives_one_order_of_blocks_and_warps(module, checks):
    orders = set()
    for seed in range(6):
        with cupola.checking(False, seed=seed):
            order = order_of_warps(module)
            with cupola.checking(checks):
                assert order_of_warps(module) == order
        assert sorted(order) == list(range(32))
        orders.add(order)
    assert len(orders) == 6
    assert len({order[0] // 4 for order in orders}) > 1
    assert len({order[0] % 4 for order in orders}) > 1


def test_both_orders_of_two_blocks_come_soon(module):
    firsts = set()
    for seed in range(1, 5):
        with cupola.checking(False, seed=seed):
            firsts.add(order_of_warps(module, grid=2)[0] // 4)
    assert firsts == {0, 1}


def test_verdicts_hold_on_many_host_threads(run_python):
    source = f"""
        import numpy as np
        import cupola

        module, a = cupola.Module({SOURCE!r}), cupola.zeros(1 << 18, np.int32)
        with cupola.checking():
            for far in range(70_000, 1 << 18, 20_000):
                module.agree(a, grid=2000, block=256)
                try:
                    module.overlap(a, far, threads=a.size)
                except cupola.KernelError as error:
                    assert "global-memory race" in str(error)
                else:
                    raise AssertionError(far)
            assert int(cupola.ones(1 << 19, np.int32).cumsum().sum()) == 2**18 * (2**19 + 1)
    """
    run_python(source, env={"CUPOLA_CPU_THREADS": 4})


def test_the_environment_gives_a_seed(run_python):
    source = f"import cupola; cupola.Module({SOURCE!r}).copy(0, 0, block=1)"
    report = run_python(source, env={"CUPOLA_CPU_SHUFFLE": 9}, status=1).stderr
    assert "shuffled by seed 9" in report


@pytest.mark.parametrize("empty", [cupola.managed_empty, cupola.pinned_empty])
def test_races_are_found_in_memory_that_the_host_shares(module, empty):
    total = empty(1, np.int32)
    with cupola.checking():
        assert is_reported(module.add_up, total.ctypes.data, block=1, grid=2)


def test_an_assignment_may_repeat_its_indices():
    with cupola.checking():
        for dtype in ("i1", "i2", "f4", "f8", "c16"):
            x = cupola.zeros(3, dtype)
            x[cupola.asarray([1, 1, 1])] = cupola.asarray([4, 5, 6], dtype)
            assert x.get()[1] in (4, 5, 6)


def test_a_shuffle_alone_changes_results_that_depend_on_order():
    bugs, results = BUGS["global_races"], set()
    for seed in range(4):
        with cupola.checking(False, seed=seed):
            results.add(bugs.run("syncthreads_as_grid_barrier").tobytes())
            CORRECT["idioms"].run("look_back_with_value_in_flag")
    assert len(results) > 1


STREAMS = """
import numpy as np
import cupola

def is_reported(read, order):
    cupola.synchronize()
    y, other = cupola.ones(1000), cupola.ones(1000)
    cupola.synchronize()
    a = cupola.Stream()
    try:
        with a:
            y += 1
        b = order(a, other)
        with b:
            result = read(y)
        cupola.synchronize()
    except cupola.KernelError as error:
        return "unordered" in str(error)
    return False

def busy(a, other):
    b = cupola.Stream()
    with b:
        other.set(np.zeros(1000))
        (other * 3).sum()
    return b

def waiting(a, other):
    b = cupola.Stream()
    b.wait_for(a)
    return b

with cupola.checking():
    for read in (lambda y: y.sum(), lambda y: y * 2, lambda y: y.cumsum(), lambda y: float(y[0])):
        assert is_reported(read, lambda a, other: cupola.Stream())
        assert is_reported(read, busy)
        assert not is_reported(read, waiting)
        assert not is_reported(read, lambda a, other: a.synchronize() or cupola.Stream())
    arrays = [cupola.ones(1000), cupola.ones(1000)]
    cupola.synchronize()
    for _ in range(70):
        totals = []
        for array in arrays:
            with cupola.Stream() as stream:
                totals.append((stream, (array * 2).sum()))
        for stream, total in totals:
            with stream:
                assert float(total) == 2000
"""


@pytest.mark.parametrize("limit", [None, 10**8])
def test_array_work_is_judged_by_the_order_that_the_program_gave(run_python, limit):
    run_python(STREAMS, env={"CUPOLA_POOL_LIMIT": limit})


def test_a_missing_device_runtime_call_fails_only_where_it_is_reached():
    source = """
    __global__ void clear(int *a, int asks) {
        a[1] = __isShared(a) + 2 * __isGlobal(a);
        if (asks)
            cudaMemsetAsync(a, 0, 4);
    }"""
    clear, a = cupola.Module(source, options=["-rdc=true"]).clear, cupola.zeros(2, np.int32)
    clear(a, 0, block=1)
    assert a.get().tolist() == [0, 2]
    with pytest.raises(cupola.UnsupportedError, match=r"(?s)'cudaMemsetAsync'.*kernel.cu:5"):
        clear(a, 1, block=1)
