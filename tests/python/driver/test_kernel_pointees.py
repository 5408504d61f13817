"""What a kernel's pointers and bfloat16 parameters accept, and when they warn."""

import contextlib
import shutil
import warnings

import numpy as np
import pycuda.driver as drv
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycuda.compiler import SourceModule
from pycuda.elementwise import ElementwiseKernel
from pycuda.reduction import ReductionKernel

import cupola
from pycuda import gpuarray

ONE = {"block": (1, 1, 1)}
PREAMBLE = """
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
struct Pair { char tag; double value; };
struct Point { float x, y, z; };
struct Incomplete;
"""
PAIR = np.dtype([("tag", "i1"), ("value", "f8")], align=True)
PACKED = np.dtype([("tag", "i1"), ("value", "f8")])

# Each pointee, the dtypes that suit it, and some that do not.
POINTEES = [
    ("cuComplex", ["c8", "f4", "u1"], ["c16", "f8"]),
    ("cuDoubleComplex", ["c16", "f8"], ["c8"]),
    ("const float4", ["f4", "c8", gpuarray.vec.float4], ["f8", "i4", gpuarray.vec.float3]),
    ("int2", ["i4", "u4"], ["i8", "f4"]),
    ("uchar4", ["u1", "u4"], ["f4", "i8"]),
    ("__half2", ["f2", "u4"], ["f4"]),
    ("__nv_bfloat16", ["u2", "i2", "u1"], ["f2", "f4"]),
    ("__nv_bfloat162", ["u2"], ["f2", "f4"]),
    ("float *", ["u8", "i8"], ["f4", "i4"]),
    ("Pair", [PAIR, "u1", "f8"], [PACKED, [("tag", "i1"), ("value", "f4")]]),
    ("const Point", ["f4", "i1", gpuarray.vec.float3], ["f8", gpuarray.vec.float4]),
    ("void", ["f8", PACKED], []),
    ("Incomplete", ["f8", PACKED], []),
]


@contextlib.contextmanager
def strictly():
    with warnings.catch_warnings():
        warnings.simplefilter("error", cupola.CupolaWarning)
        yield


class Foreign:
    def __init__(self, size, dtype):
        self.array = gpuarray.empty(size, dtype)
        self.__cuda_array_interface__ = self.array.__cuda_array_interface__


@pytest.fixture(scope="module", params=["old", "new"])
def kernels(request):
    source = PREAMBLE + "".join(
        f"__global__ void take{i}({row[0]} *x) {{}}\n" for i, row in enumerate(POINTEES)
    )
    source += """__global__ void widen(float *out, __nv_bfloat16 x) { *out = x; }"""
    if request.param == "old":
        return SourceModule(source).get_function
    return cupola.Module(source).kernel


@pytest.mark.parametrize("index", range(len(POINTEES)), ids=[row[0] for row in POINTEES])
def test_elements_are_held_against_vectors_and_structs(kernels, index):
    kernel, (_, suited, unsuited) = kernels(f"take{index}"), POINTEES[index]
    for place in (gpuarray.empty, drv.pagelocked_empty, Foreign):
        with strictly():
            for dtype in suited:
                kernel(place(4, dtype), **ONE)
            for dtype in map(np.dtype, unsuited):
                found = f"{dtype.itemsize}-byte elements" if dtype.names else dtype.name
                with pytest.raises(cupola.CupolaWarning, match=rf"\*x\).*array of {found}"):
                    kernel(place(4, dtype), **ONE)


@pytest.mark.parametrize("face", [SourceModule, cupola.Module])
def test_a_mismatch_with_a_vector_warns_once_and_runs(face):
    module = face("__global__ void mark(float2 *x) { x->x = x->y = 0; }")
    mark = module.mark if face is cupola.Module else module.get_function("mark")
    x = cupola.asarray(np.array([1 + 2j]))
    with pytest.warns(cupola.CupolaWarning, match="complex128.*float2") as caught:
        mark(x, **ONE)
        mark(x, **ONE)
    assert len(caught) == 1 and x.get()[0] == 2j


@pytest.mark.parametrize("host_code", ["", "#include <thread>\n"])
def test_a_handler_s_records_are_held_against_the_struct(host_code):
    if host_code and not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    source = "struct Pair { char tag; double value; }; __global__ void take(Pair *a, Pair *b) {}"
    take = SourceModule(host_code + source).get_function("take")
    with pytest.warns(
        cupola.CupolaWarning, match=r"Pair \*b.*9-byte elements.*16-byte.*align=True"
    ):
        take(drv.In(np.zeros(4, PAIR)), drv.In(np.zeros(4, PACKED)), **ONE)


def launch_paths():
    function = SourceModule("__global__ void mark(float *x) { *x = 1; }").get_function("mark")
    shape = (1, 1), (1, 1, 1)
    function.prepare("P")
    return {
        "call": lambda x: function(x, **ONE),
        "timed": lambda x: function(x, time_kernel=True, **ONE),
        "handler": lambda x: function(drv.InOut(x.get()), **ONE),
        "prepared": lambda x: function.prepared_call(*shape, x),
        "prepared_async": lambda x: function.prepared_async_call(*shape, drv.Stream(), x),
        "prepared_timed": lambda x: function.prepared_timed_call(*shape, x),
        "param_set": lambda x: (
            function.set_block_shape(1, 1, 1),
            function.param_set(x),
            function.launch(),
        ),
        "elementwise": ElementwiseKernel("float *x", "x[i] = 1"),
        "reduction": ReductionKernel(np.float32, "0", "a + b", "x[i]", "const float *x"),
    }


def test_a_warning_that_is_an_error_stops_every_launch():
    x = gpuarray.to_gpu(np.zeros(4, np.int32))
    for name, launch in launch_paths().items():
        before = cupola.launch_count()
        for _ in range(2):
            with strictly(), pytest.raises(cupola.CupolaWarning, match="int32.*float32"):
                launch(x)
        assert cupola.launch_count() == before and not x.get().any(), name


def widen(kernels, value):
    out = cupola.zeros(1, dtype=np.float32)
    kernels("widen")(out, value, **ONE)
    return float(out.get()[0])


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.float16(1.5), 1.5),
        (np.float16([1.5]), 1.5),
        (np.float32(-2.5), -2.5),
        (0.25, 0.25),
        (3, 3),
        (np.int32(3), 3),
        (np.uint16(0x3FC0), 1.5),
        (1 + 2**-8, 1),
        (1 + 3 * 2**-8, 1 + 2**-6),
        (1 + 2**-8 + 2**-40, 1 + 2**-7),
        (3 * 2.0**-134, 2.0**-132),
        (-np.inf, -np.inf),
        (np.nan, np.nan),
    ],
)
def test_numbers_round_to_bfloat16(kernels, value, expected):
    np.testing.assert_equal(widen(kernels, value), expected)


@given(st.integers(0, 0x7F7F))
def test_every_bfloat16_arrives_unchanged(kernels, bits):
    value = float(np.uint32(bits << 16).view(np.float32))
    assert widen(kernels, value) == value


def test_what_no_bfloat16_holds_is_refused(kernels):
    with pytest.raises(OverflowError, match="too large for bfloat16"):
        widen(kernels, 3.4e38)
    with pytest.raises(TypeError, match="real number"):
        widen(kernels, 1j)
