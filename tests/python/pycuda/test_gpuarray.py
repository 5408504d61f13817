"""pycuda.gpuarray gives NumPy's answer where PyCUDA fails, and otherwise keeps PyCUDA's ways."""

import gc
import operator
import weakref

import numpy as np
import pytest
from pycuda.gpuarray import GPUArray, to_gpu

import cupola
from array_cases import assert_same
from pycuda import cumath, driver, gpuarray, tools

V = np.arange(6, dtype=np.float32)
A = V.reshape(2, 3)
F = np.asfortranarray(A)
LAYOUTS = {
    "C": A,
    "F": F,
    "reversed": A[::-1, ::-1].copy()[::-1, ::-1],
    "gaps": A.repeat(2, 1)[:, ::2],
}


@pytest.mark.parametrize("first", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("second", LAYOUTS.values(), ids=LAYOUTS)
def test_elements_pair_up_by_index_in_any_layout(first, second):
    a, b = to_gpu(first), to_gpu(second)
    assert_same(a + b, 2 * A)
    assert gpuarray.dot(a, b).get() == V @ V
    assert_same(gpuarray.concatenate([a, b], 1), np.concatenate([A, A], 1))
    assert_same(a.ravel(), V)
    a.set(-second)
    assert_same(a, -A)
    a[...] = b
    assert_same(a, A)
    np.testing.assert_array_equal(b.get(np.empty_like(first)), A)


def test_views_with_gaps_and_negative_strides():
    a = to_gpu(A)
    a[:, 1] = 9
    assert a.get().tolist() == [[0, 9, 2], [3, 9, 5]]
    a[:, 0].fill(7)
    assert gpuarray.sum(a[:, :2]).get() == 32
    assert_same(to_gpu(V)[::-1], V[::-1])
    assert_same(to_gpu(V[::-1]), V[::-1])
    assert_same(to_gpu(V).reverse(), V[::-1])


def test_a_host_array_of_another_shape_pairs_up_in_memory_order():
    a = to_gpu(F)
    np.testing.assert_array_equal(a.get(np.empty(6, np.float32)), F.ravel("F"))
    a.set(V)
    assert_same(a, V.reshape(2, 3, order="F"))
    with pytest.raises(ValueError, match=r"\(2, 3\).*\(5,\)"):
        a.set(V[:5])
    with pytest.raises(ValueError, match="float32.*float64"):
        a.set(A.astype(float))


def test_empty_arrays_and_broadcasting():
    empty = to_gpu(V)[4:1]
    assert empty.shape == (0,)
    for result in (empty + empty, cumath.exp(empty), empty.astype("f4"), empty.fill(1)):
        assert_same(result, V[:0])
    assert gpuarray.sum(empty).get() == 0
    assert not empty
    assert gpuarray.empty(0, "f4").gpudata is None
    assert_same(to_gpu(A[:, :1]) - to_gpu(A[:1]), A[:, :1] - A[:1])
    with pytest.raises(ValueError, match=r"\(2, ?3\).*\(6,\)"):
        to_gpu(A) + to_gpu(V)


@pytest.mark.filterwarnings("ignore:`/` on GPUArrays")
def test_types():
    integers = to_gpu(np.int32([1, 7]))
    assert_same(integers / to_gpu(np.int32([2, 2])), np.float64([0.5, 3.5]))
    assert_same(cumath.sqrt(integers), np.sqrt([1.0, 7.0]))
    halves = V.astype(np.float16)
    assert_same(to_gpu(halves) * 2 + to_gpu(halves), halves * 3)
    assert_same(gpuarray.sum(to_gpu(halves)), np.float16(15))
    assert_same(gpuarray.sum(to_gpu(V > 1)), np.int64(4))


def test_ways_that_programs_rely_on():
    a, integers = to_gpu(V), to_gpu(np.int32([1, 7]))
    assert_same(a > 2, (V > 2).astype(np.float32))
    assert_same(np.float32(2) < a, (V > 2).astype(np.float32))
    assert_same(gpuarray.sum(integers), np.int32(8))
    integers /= 2
    assert_same(integers, np.int32([0, 3]))
    assert a.allocator == driver.mem_alloc
    assert isinstance(a.gpudata, driver.DeviceAllocation)
    assert a[2:].ptr == int(a.gpudata) + 8
    assert a[1:][1:].base is a
    z = to_gpu(V + 2j * V)
    assert z.imag.flags.c_contiguous
    assert_same(z.imag, 2 * V)
    assert to_gpu(F).copy().strides == F.strides
    with pytest.raises(TypeError):
        hash(a)


def test_the_faces_mix():
    old, new = to_gpu(V), cupola.asarray(V)
    assert type(old + new) is type(new + old) is type(np.sin(old)) is GPUArray
    assert type(cupola.add(old, old)) is cupola.Array
    cupola.asarray(old)[0] = 5
    assert old.get()[0] == 5


@pytest.mark.parametrize("integer", [np.int16, np.uint8, np.int64, np.array])
def test_any_integer_serves_as_one(integer):
    assert gpuarray.zeros((integer(200), integer(200)), np.uint8).nbytes == 40_000
    assert gpuarray.empty(integer(6), "f4").reshape(integer(2), integer(3)).shape == (2, 3)
    assert_same(to_gpu(V)[integer(1) : integer(5) : integer(2)], V[1:5:2])
    assert_same(to_gpu(A)[integer(1)], A[1])
    assert_same(gpuarray.sum(to_gpu(A), axis=integer(1)), A.sum(1))
    assert gpuarray.arange(integer(3)).get().tolist() == [0, 1, 2]


def test_a_shape_of_narrow_integers_does_not_overflow():
    assert_same(gpuarray.zeros(np.int16([300, 300]), np.uint8), np.zeros((300, 300), np.uint8))


@pytest.mark.parametrize("shape", [-1, (2, -3), (2**40, 2**40), 2**70, (1,) * 33])
def test_impossible_shapes(shape):
    with pytest.raises(ValueError):
        gpuarray.empty(shape, "f4")
    with pytest.raises(ValueError):
        GPUArray(shape, "f4", gpudata=driver.mem_alloc(8))


def test_arrays_over_given_memory():
    a = to_gpu(V)
    assert_same(GPUArray((3, 2), "f4", gpudata=a.gpudata, order="F"), A.T)
    assert_same(GPUArray(3, "f4", base=a, gpudata=a.ptr + 20, strides=(-8,)), V[::-2])
    padded = gpuarray.empty((2, 3), "f4", strides=(-64, 4))
    padded.set(A)
    assert_same(padded, A)
    with pytest.raises(TypeError, match="str is no address"):
        GPUArray(6, "f4", gpudata="0x7f00")
    with pytest.raises(ValueError):
        GPUArray(7, "f4", gpudata=driver.mem_alloc(24))
    a.gpudata.free()
    with pytest.raises(driver.LogicError):
        a.get()


def test_attributes_are_assigned_one_by_one():
    a = to_gpu(A)
    a.shape = a.shape[::-1]
    a.strides = a.strides[::-1]
    assert_same(a, A.T)

    b = to_gpu(V)
    b.dtype = np.dtype(np.complex64)
    b.shape, b.size, b.nbytes, b.device = (3,), 3, 24, "mine"
    assert_same(b, V.view(np.complex64))
    assert (b.size, b.device) == (3, "mine")

    late = GPUArray(6, "f4")
    late.gpudata = b.gpudata
    assert_same(late, V)
    late.shape = (600,)
    with pytest.raises(ValueError):
        late.get()
    late.gpudata = None
    with pytest.raises(driver.LogicError, match="gpudata is None"):
        late + 1
    late.gpudata = b.gpudata
    late.shape = 6
    late.gpudata = late
    with pytest.raises(ValueError, match="itself"):
        late.get()


class Tagged(GPUArray):
    def __init__(self, tag, shape, dtype):
        super().__init__(shape, dtype)
        self.tag = tag

    def _new_like_me(self, dtype=None):
        return Tagged(self.tag, self.shape, dtype or self.dtype)


def test_a_subclass_makes_its_own_results():
    a = Tagged("tag", 6, "f4")
    a.set(V)
    for result, wanted in [
        (1 - a, 1 - V),
        (cumath.sqrt(a), np.sqrt(V)),
        (a.astype("f8"), V.astype("f8")),
    ]:
        assert (type(result), result.tag) == (Tagged, "tag")
        assert_same(result, wanted)
    assert_same(a + to_gpu(V[:, None]), V + V[:, None])
    with pytest.raises(driver.LogicError, match="__init__"):
        Tagged.__new__(Tagged).get()


class Address:
    """Memory of which the array knows only int()."""

    def __init__(self, size):
        self.memory = driver.mem_alloc(size)

    def __int__(self):
        return int(self.memory)


ALLOCATING = {
    "operator": lambda a, i, allocator: to_gpu(V, allocator) + 1,
    "zeros": lambda a, i, allocator: gpuarray.zeros(6, "f4", allocator),
    "ones_like": lambda a, i, allocator: gpuarray.ones_like(a, allocator=allocator),
    "arange": lambda a, i, allocator: gpuarray.arange(6, dtype="f4", allocator=allocator),
    "sum": lambda a, i, allocator: gpuarray.sum(a, allocator=allocator),
    "dot": lambda a, i, allocator: gpuarray.dot(a, a, allocator=allocator),
    "subset_max": lambda a, i, allocator: gpuarray.subset_max(i, a, allocator=allocator),
    "subset_dot": lambda a, i, allocator: gpuarray.subset_dot(i, a, a, allocator=allocator),
    "take": lambda a, i, allocator: gpuarray.take(a, i, allocator=allocator),
    "stack": lambda a, i, allocator: gpuarray.stack([a, a], allocator=allocator),
    "modf": lambda a, i, allocator: cumath.modf(a, allocator=allocator)[1],
}


@pytest.mark.parametrize("function", ALLOCATING.values(), ids=ALLOCATING)
def test_results_come_from_the_allocator(function):
    operands = to_gpu(V), to_gpu(np.int32([4, 1]))
    wanted = function(*operands, None).get()
    pool = tools.DeviceMemoryPool()
    pooled = function(*operands, pool.allocate)
    assert_same(pooled, wanted)
    assert (pool.active_blocks, pooled.allocator) == (1, pool.allocate)

    foreign = function(*operands, Address)
    assert type(foreign) is GPUArray
    assert_same(foreign, wanted)
    memory, view = weakref.ref(foreign.gpudata), foreign[...]
    del foreign
    assert memory() is not None
    del view
    assert memory() is None


def test_an_allocator_may_fail():
    with pytest.raises(ZeroDivisionError):
        gpuarray.zeros(3, "f4", lambda size: size // 0)
    with pytest.raises(ValueError):
        gpuarray.zeros(300, "f4", lambda size: driver.mem_alloc(4))


def test_cycles_are_collected():
    a = to_gpu(V)
    a.view_of_itself = a[1:]
    alive = weakref.ref(a)
    del a
    gc.collect()
    assert alive() is None


def test_work_on_a_stream():
    stream = driver.Stream()
    pinned = driver.pagelocked_empty_like(V)
    pinned[:] = V
    a = gpuarray.to_gpu_async(pinned, stream=stream)
    b = gpuarray.if_positive(a - 2, a, cumath.fabs(-2 * a, stream), stream=stream)
    total = gpuarray.sum(b.mul_add(2, a, 3, stream=stream), stream=stream).get_async(stream)
    stream.synchronize()
    assert total == (2 * np.where(V > 2, V, 2 * V) + 3 * V).sum()


def test_take_and_put():
    a, sources, places = to_gpu(V), to_gpu(np.uint32([3, 0])), to_gpu(np.int32([1, 2]))
    assert [x.get().tolist() for x in gpuarray.multi_take([a, -a], sources)] == [[3, 0], [-3, 0]]
    out = [gpuarray.ones(3, "f4") for _ in range(2)]
    gpuarray.multi_take_put([a, a], places, sources, out=out, src_offsets=[0, 2])
    assert [x.get().tolist() for x in out] == [[1, 3, 0], [1, 5, 2]]
    with pytest.raises(IndexError, match="60"):
        gpuarray.take(a, sources * 20).get()


@pytest.mark.parametrize("arguments", [(5,), (2, 5), (5, 0, -2), (0, 1, 0.3), (4, 1)])
def test_arange(arguments):
    assert_same(gpuarray.arange(*arguments), np.arange(*arguments), 1)
    assert_same(gpuarray.arange(*arguments, np.float32), np.arange(*arguments, dtype="f4"), 2)


def test_floats_come_apart_and_together():
    a = to_gpu(V * 1.25)
    significand, exponent = cumath.frexp(a)
    assert_same(exponent, np.frexp(V * 1.25)[1].astype("f4"))
    assert_same(cumath.ldexp(significand, exponent), V * 1.25)
    assert_same(operator.add(*cumath.modf(a)), V * 1.25)


def test_vector_types_and_structs():
    a = gpuarray.zeros(4, gpuarray.vec.float3)
    a[1::2].fill(gpuarray.vec.make_float3(1, 2, z=3))
    a["x"] += 10
    assert a[::-1].copy().get().tolist() == [(11, 2, 3), (10, 0, 0)] * 2
    with pytest.raises(TypeError):
        a + a
    with pytest.raises(TypeError, match="cannot be assigned"):
        a[...] = gpuarray.zeros(4, gpuarray.vec.int3)


def test_helpers_that_libraries_call():
    a = to_gpu(A)
    assert gpuarray._get_common_dtype(a, 2.0) == np.float32
    assert gpuarray._get_common_dtype(a, to_gpu(np.int32([1]))) == np.float64
    host = np.zeros((2, 6), np.float32)
    gpuarray._memcpy_discontig(host[:, ::2], a)
    np.testing.assert_array_equal(host[:, ::2], A)
    for n in (0, 1, 33, 10**6, 10**10):
        (blocks, _), (threads, _, _) = gpuarray.splay(n)
        assert blocks >= 1
        assert threads in range(32, 1025, 32)
    assert (a._grid, a._block) == gpuarray.splay(6)
