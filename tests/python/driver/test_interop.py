"""DLPack, the CUDA array interface and raw pointers."""

import ctypes.util
import gc
import importlib.util
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from numpy.testing import assert_array_equal

import cupola
from pycuda import compiler, driver, elementwise, gpuarray

VALUES = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
DTYPES = [np.dtype(code) for code in "?bhilBHILefdFD"]
NEW_NUMPY = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


class Interface:
    """Another library's array, which offers only the array interface."""

    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = {**array.__cuda_array_interface__, **changes}


def address(array):
    return array.__cuda_array_interface__["data"][0]


ROUTES = {
    "versioned": lambda array: cupola.from_dlpack(array.__dlpack__(max_version=(1, 0))),
    "legacy": lambda array: cupola.from_dlpack(array.__dlpack__()),
    "interface": lambda array: cupola.asarray(Interface(array)),
    "pointer": lambda array: cupola.from_pointer(
        address(array), array.shape, array.dtype, strides=array.strides, owner=array
    ),
}
every_route = pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)


@every_route
@given(dtype=st.sampled_from(DTYPES), index=npst.basic_indices(VALUES.shape, min_dims=1))
def test_round_trips_keep_address_layout_and_type(route, dtype, index):
    host = VALUES.astype(dtype)
    view = cupola.asarray(host)[index]
    back = route(view)
    assert address(back) == address(view)
    assert_array_equal(back.get(), host[index], strict=True)


@every_route
def test_shared_memory_outlives_its_producer(route):
    back = route(gpuarray.to_gpu(VALUES) * 2)
    gc.collect()
    others = [gpuarray.to_gpu(-VALUES) for _ in range(4)]
    assert address(back) not in map(address, others)
    assert_array_equal(back.get(), VALUES * 2)


@every_route
def test_writes_through_an_alias_respect_pending_work_and_overlap(route):
    for _ in range(3):
        array = cupola.asarray(VALUES.ravel())
        earlier = array + 1
        alias = route(array)
        later = array * 2
        alias[::-1] = array
        assert_array_equal(earlier.get(), VALUES.ravel() + 1)
        assert_array_equal(later.get(), VALUES.ravel() * 2)
        assert_array_equal(array.get(), VALUES.ravel()[::-1])


def test_a_capsule_is_consumed_once_or_frees_its_tensor():
    owner = Interface(cupola.asarray(VALUES))
    alive = weakref.ref(owner)
    array = cupola.asarray(owner)
    capsules = [array.__dlpack__(), array.__dlpack__(), array.__dlpack__(max_version=(1, 0))]
    cupola.from_dlpack(capsules[0])
    with pytest.raises(TypeError, match="consumed"):
        cupola.from_dlpack(capsules[0])
    del owner, array
    assert alive() is not None
    del capsules
    assert alive() is None


def test_what_dlpack_cannot_describe_is_a_buffer_error():
    with pytest.raises(BufferError, match="only plain numbers"):
        gpuarray.zeros(3, gpuarray.vec.float4).__dlpack__()
    array = cupola.asarray(VALUES)
    odd = cupola.from_pointer(address(array), 4, np.float32, strides=(6,), owner=array)
    with pytest.raises(BufferError, match="strides"):
        odd.__dlpack__()
    with pytest.raises(BufferError, match="only as a copy"):
        array.__dlpack__(dl_device=(10, 0))


def test_read_only_memory_stays_so():
    array = cupola.asarray(VALUES)
    frozen = cupola.asarray(Interface(array, data=(address(array), True)))
    for view in (frozen, frozen[1:], ROUTES["versioned"](frozen), ROUTES["interface"](frozen)):
        with pytest.raises(ValueError, match="read-only"):
            view[...] = 0
    with pytest.raises(BufferError, match="read-only"):
        frozen.__dlpack__()


def test_copies_are_made_only_when_asked_for_or_needed():
    array = cupola.asarray(VALUES)
    assert address(cupola.from_dlpack(array)) == address(array)
    assert address(cupola.from_dlpack(array, copy=True)) != address(array)
    assert address(cupola.from_dlpack(array.__dlpack__(copy=True))) != address(array)
    assert_array_equal(cupola.from_dlpack(VALUES.T).get(), VALUES.T)
    with pytest.raises(BufferError, match="host memory"):
        cupola.from_dlpack(VALUES, copy=False)


@pytest.mark.skipif(not NEW_NUMPY, reason="needs NumPy 2.1")
def test_numpy_can_ask_for_the_host():
    assert_array_equal(np.from_dlpack(cupola.asarray(VALUES).T, device="cpu"), VALUES.T)


@pytest.mark.cpu
def test_numpy_shares_the_cpu_devices_memory():
    array = cupola.asarray(VALUES) + 1
    host = np.from_dlpack(array[::-1, 1:])
    assert host.ctypes.data == address(array[::-1, 1:])
    del array
    assert_array_equal(host, VALUES[::-1, 1:] + 1)


def test_the_interface_is_version_3_and_names_the_current_stream():
    array = cupola.asarray(VALUES)
    assert array.__cuda_array_interface__ == {
        "version": 3,
        "shape": (3, 4, 5),
        "typestr": "<f4",
        "descr": [("", "<f4")],
        "data": (int(array.gpudata), False),
        "strides": None,
        "stream": 1,
    }
    assert address(array[:0]) == 0
    with cupola.Stream() as stream:
        assert array.T.__cuda_array_interface__["strides"] == (4, 20, 80)
        assert array.__cuda_array_interface__["stream"] == stream.handle


def test_structs_pass_through_the_interface():
    host = np.array([(1, 2.5)], np.dtype([("id", "i1"), ("mass", "f8")], align=True))
    assert cupola.asarray(Interface(gpuarray.to_gpu(host))).get().tolist() == host.tolist()


def test_a_context_is_found_by_its_handle():
    gpuarray.zeros(1, np.float32)
    context = driver.Context.get_current()
    assert driver.Context.wrap(context.handle) is context
    with pytest.raises(ValueError, match="no context"):
        driver.Context.wrap(0)


def test_kernels_take_foreign_arrays():
    array = gpuarray.to_gpu(VALUES)
    source = "__global__ void twice(float *x) { x[threadIdx.x] *= 2; }"
    compiler.SourceModule(source).get_function("twice")(Interface(array), block=(60, 1, 1))
    elementwise.ElementwiseKernel("float *x", "x[i] += 1")(Interface(array))
    assert_array_equal(array.get(), VALUES * 2 + 1)


WRAPPERS = [
    lambda pointer, size: cupola.from_pointer(pointer, size, np.uint8),
    lambda pointer, size: gpuarray.GPUArray(size, np.uint8, gpudata=pointer),
]


@pytest.mark.parametrize("wrap", WRAPPERS, ids=["from_pointer", "gpudata"])
def test_bad_pointers_are_explained(wrap):
    memory = driver.mem_alloc(4096)
    assert address(wrap(np.uintp(int(memory) + 96), 4000)) == int(memory) + 96
    with pytest.raises(TypeError, match="str is no address"):
        wrap(hex(int(memory)), 8)
    with pytest.raises(ValueError, match="host pointer.*another process"):
        wrap(VALUES.ctypes.data, 8)
    with pytest.raises(ValueError, match="past the end of the allocation"):
        wrap(int(memory) + 96, 4001)
    for nonsense in (0, -1, 2**64):
        with pytest.raises(ValueError, match="address"):
            wrap(nonsense, 8).get()


def test_bad_layouts_of_a_pointer_are_refused():
    memory = driver.mem_alloc(64)
    for shape, strides in [
        (-1, None),
        (4, (4, 4)),
        (4, (2**62,)),
        (4, (-(2**40),)),
        ((1,) * 40, None),
    ]:
        with pytest.raises(ValueError):
            cupola.from_pointer(int(memory), shape, np.float32, strides=strides)


def test_as_buffer_is_at_the_address_and_within_bounds():
    class Holder(driver.PointerHolderBase):
        def get_pointer(self):
            return int(memory)

    memory, array = driver.mem_alloc(800), gpuarray.zeros(201, np.float32)[1:]
    pooled = driver.DeviceMemoryPool().allocate(800)
    starts = [
        (memory, int(memory)),
        (pooled, int(pooled)),
        (array, array.ptr),
        (Holder(), int(memory)),
    ]
    for owner, start in starts:
        view = owner.as_buffer(792, 8)
        assert (view.nbytes, view.readonly) == (792, False)
        assert ctypes.addressof(ctypes.c_char.from_buffer(view)) == start + 8
        with pytest.raises(ValueError):
            owner.as_buffer(800, 8)


def test_ctypes_passes_an_array_as_its_whole_address():
    array = gpuarray.to_gpu(VALUES)[1]
    memmove = ctypes.CDLL(None).memmove  # which returns its first argument
    memmove.restype = ctypes.c_void_p
    for memmove.argtypes in (None, (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)):
        assert memmove(array, array, ctypes.c_size_t(0)) == array.ptr
    assert cupola.from_pointer(array._as_parameter_, 20, np.float32).get()[0] == 20


@pytest.mark.gpu
@pytest.mark.parametrize("peer", ["torch", "cupy", "jax", "numba"])
def test_round_trips_with_a_peer(run_command, peer):
    if not importlib.util.find_spec(peer):
        pytest.skip(f"needs {peer}")
    program = Path(__file__).parents[1] / "programs/peers.py"
    done = run_command(
        sys.executable, program, peer, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    )
    assert done.stdout == "done\n", done.stderr


@pytest.mark.gpu
@pytest.mark.skipif(not ctypes.util.find_library("cublas"), reason="needs cuBLAS")
@pytest.mark.parametrize("order", ["ours(); theirs()", "theirs(); ours()"])
def test_cublas_works_on_our_arrays_in_any_order(run_python, order):
    done = run_python(f"""
        import ctypes.util
        import numpy as np

        blas, handle = ctypes.CDLL(ctypes.util.find_library("cublas")), ctypes.c_void_p()

        def ours():
            import pycuda.autoinit

        def theirs():
            assert blas.cublasCreate_v2(ctypes.byref(handle)) == 0

        {order}
        from pycuda import gpuarray
        x = gpuarray.arange(4, dtype=np.float32) + 1
        assert blas.cublasSscal_v2(handle, 4, ctypes.byref(ctypes.c_float(2)), x, 1) == 0
        print((x + 1).get())
    """)
    assert (done.stdout, done.stderr) == ("[3. 5. 7. 9.]\n", "")
