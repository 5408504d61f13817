"""How Python objects become a kernel's arguments, in both faces."""

import ctypes
import enum
import struct
import sys
import types
import warnings

import numpy as np
import pycuda.driver as drv
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycuda.compiler import SourceModule

import cupola
from pycuda import gpuarray

C_TYPES = {
    "bool": "bool",
    "int8": "signed char",
    "uint16": "unsigned short",
    "int32": "int",
    "uint32": "unsigned",
    "int64": "long long",
    "uint64": "size_t",
    "float32": "float",
    "float64": "double",
}
MANY = 70
SOURCE = f"""
struct Pair {{ char tag; double value; }};
__global__ void vector(float *out, float4 v) {{ out[0] = v.x; out[1] = v.w; }}
__global__ void pair(double *out, Pair p, int n) {{ out[0] = p.tag; out[1] = p.value * n; }}
__global__ void first(float *out, const float *in) {{ out[0] = in ? in[0] : -1; }}
__global__ void step(float *out, const float *in, float *both) {{
    out[threadIdx.x] = in[threadIdx.x] + threadIdx.x;
    both[threadIdx.x] *= 2;
}}
__global__ void flip(Pair *p) {{ p->tag = -p->tag; p->value = -p->value; }}
__global__ void many(int *out, {", ".join(f"int a{i}" for i in range(MANY))}) {{
    *out = a0 + a{MANY - 1};
}}
""" + "".join(
    f"__global__ void echo_{name}({c_type} *out, {c_type} value) {{ *out = value; }}\n"
    for name, c_type in C_TYPES.items()
)
PAIR = np.dtype([("tag", "i1"), ("value", "f8")], align=True)
ONE = {"block": (1, 1, 1)}


@pytest.fixture(scope="module")
def old():
    return SourceModule(SOURCE).get_function


@pytest.fixture(scope="module")
def new():
    return cupola.Module(SOURCE).kernel


@pytest.fixture(scope="module", params=["old", "new"])
def either(request):
    return request.getfixturevalue(request.param)


def run(kernel, dtype, *arguments, count=1):
    out = gpuarray.to_gpu(np.zeros(count, dtype))
    kernel(out, *arguments, **ONE)
    return out.get().tolist()


def echo(kernels, dtype, value):
    return run(kernels(f"echo_{dtype}"), dtype, value)[0]


@given(st.sampled_from([name for name in C_TYPES if "int" in name]), st.integers(-(2**65), 2**65))
def test_a_python_integer_passes_exactly_or_raises(either, dtype, value):
    limits = np.iinfo(dtype)
    for candidate in (value, value % 300 - 150, limits.min, limits.max, limits.max + 1):
        if limits.min <= candidate <= limits.max:
            assert echo(either, dtype, candidate) == candidate
        else:
            with pytest.raises(OverflowError, match=r"echo_.*value"):
                echo(either, dtype, candidate)


class Colour(enum.IntEnum):
    RED = 4


class Index:
    def __index__(self):
        return 6


@pytest.mark.parametrize(
    ("dtype", "value", "expected"),
    [
        ("bool", np.True_, True),
        ("int32", True, 1),
        ("int32", np.int64(-3), -3),
        ("int32", np.longlong(3), 3),
        ("int32", np.array(5), 5),
        ("int32", np.array([5], np.int8), 5),
        ("int32", Colour.RED, 4),
        ("int32", Index(), 6),
        ("int32", ctypes.c_int(8), 8),
        ("uint32", np.int32(-1), 2**32 - 1),
        ("float32", 3, 3.0),
        ("float32", 0.5, 0.5),
        ("float32", np.float64(0.25), 0.25),
        ("float32", np.int32(2), 2.0),
        ("float64", np.float16(1.5), 1.5),
        ("float64", 2**80, 2.0**80),
    ],
)
def test_numbers_take_the_declared_type(either, dtype, value, expected):
    assert echo(either, dtype, value) == expected


@pytest.mark.parametrize("value", [0.5, np.float32(1), 1j, "1", np.str_("1"), [1], None, object()])
def test_what_is_no_integer_is_refused_by_name(either, value):
    with pytest.raises(TypeError, match=r"argument 2 of kernel 'echo_int32' \(int value\)"):
        echo(either, "int32", value)


def test_a_wrong_count_gives_both_counts(either):
    for arguments in ((), (1, 2)):
        with pytest.raises(TypeError, match=f"2 arguments, but got {len(arguments) + 1}"):
            run(either("echo_int32"), "int32", *arguments)


def test_more_arguments_than_fit_the_stack(either):
    assert run(either("many"), "int32", *range(1, MANY + 1)) == [1 + MANY]


@pytest.mark.parametrize("place", range(4))
def test_plain_arguments_and_converted_ones_mix_in_any_order(place):
    parameters = [("int i", -3), ("const float *x", gpuarray.ones(1, "f4")), ("float f", 0.5)]
    parameters.insert(place, ("short s", 7))
    declarations, values = zip(*parameters, strict=True)
    mix = SourceModule(
        f"__global__ void mix(float *out, {', '.join(declarations)})"
        "{ out[0] = i; out[1] = *x; out[2] = f; out[3] = s; }"
    ).get_function("mix")
    out = drv.mem_alloc(16)
    # Memory counts as plain once the stream has used it.
    for _ in range(2):
        mix(out, *values, **ONE)
        assert drv.from_device(out, 4, "f4").tolist() == [-3, 1, 0.5, 7]
        drv.memset_d8(out, 0, 16)
    out.free()
    with pytest.raises(drv.LogicError, match="free"):
        mix(out, *values, **ONE)


def test_structs_and_vectors_have_their_real_alignment(either):
    for vector in (gpuarray.vec.make_float4(1, 2, 3, 4), np.float32([1, 0, 2, 0, 3, 0, 4])[::2]):
        assert run(either("vector"), "float32", vector, count=2) == [1, 4]
    record = np.array([(7, 1.5)], PAIR)
    for pair in (record, record[0], struct.pack("bd", 7, 1.5)):
        assert run(either("pair"), "float64", pair, 2, count=2) == [7, 3]
    with pytest.raises(TypeError, match=r"9 bytes.*16"):
        run(either("pair"), "float64", struct.pack("<bd", 7, 1.5), 2)


def test_pycuda_takes_the_members_of_a_struct_one_by_one(old):
    assert run(old("pair"), "float64", np.int8(7), np.float64(1.5), 2, count=2) == [7, 3]
    out = gpuarray.zeros(2, np.float32)
    old("vector").prepare("P4f").prepared_call((1,), (1,), out.gpudata, 1, 2, 3, 4)
    assert out.get().tolist() == [1, 4]


def test_every_form_of_memory_is_a_pointer(either):
    class Foreign:
        def __init__(self, array):
            self.__cuda_array_interface__ = {**array.__cuda_array_interface__, "stream": 1}

    array = gpuarray.to_gpu(np.float32([5, 6]))
    view = array[1:]
    for pointer in (view, view.gpudata, array.ptr + 4, np.uintp(view.ptr), Foreign(view)):
        assert run(either("first"), "float32", pointer) == [6]
    assert run(either("first"), "float32", None) == [-1]


@pytest.mark.parametrize("host", [np.zeros(4, np.float32), np.zeros(2, np.float32)])
def test_a_host_array_is_no_pointer(either, host):
    with pytest.raises(TypeError, match=r"float \*in.*host memory"):
        run(either("first"), "float32", host)


def test_cupola_refuses_other_elements_and_gaps_unless_given_a_pointer(new):
    ones = cupola.asarray(np.ones(4, np.float32))
    with pytest.raises(TypeError, match=r"int32.*float32"):
        run(new("first"), "float32", ones.view(np.int32))
    with pytest.raises(ValueError, match="cupola.pointer"):
        run(new("first"), "float32", ones[::2])
    assert run(new("first"), "float32", cupola.pointer(ones.view(np.int32)[::2])) == [1]


@pytest.mark.parametrize("wrap", [gpuarray.to_gpu, drv.In])
def test_pycuda_warns_once_of_other_elements(wrap):
    first = SourceModule(SOURCE).get_function("first")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            assert run(first, "float32", wrap(np.zeros(1, np.float64))) == [0]
    (warning,) = caught
    assert "float64" in str(warning.message) and "float *in" in str(warning.message)
    assert warning.filename == __file__


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layout", [np.asarray, memoryview, np.asfortranarray, lambda x: x[::-1]])
@pytest.mark.parametrize("asynchronous", [False, True])
def test_handlers_convert_the_byte_order(old, layout, asynchronous):
    def results(dtype):
        arrays = [layout(np.arange(6).reshape(2, 3).astype(dtype)) for _ in range(3)]
        stream = drv.Stream() if asynchronous else None
        out, source, both = arrays
        old("step")(drv.Out(out), drv.In(source), drv.InOut(both), block=(6, 1, 1), stream=stream)
        cupola.synchronize()
        return [np.asarray(array).tolist() for array in arrays]

    assert results(">f4") == results("<f4")


def test_handlers_convert_and_check_swapped_elements(old):
    record = np.array([(7, 1.5)], PAIR.newbyteorder())
    old("flip")(drv.InOut(record), **ONE)
    assert record.tolist() == [(-7, -1.5)]
    with pytest.warns(cupola.CupolaWarning, match="float64"):
        run(SourceModule(SOURCE).get_function("first"), "float32", drv.In(np.zeros(1, ">f8")))


def test_values_convert_the_byte_order(either):
    for number in (np.array(1.5, ">f4"), np.array([1.5], ">f8")):
        assert echo(either, "float32", number) == 1.5
    nested = np.array(([1, 2, 3, 4],), [("parts", ">f4", 4)])
    for vector in (np.array([1, 2, 3, 4], ">f4"), nested, nested[()], memoryview(nested)):
        assert run(either("vector"), "float32", vector, count=2) == [1, 4]
    record = np.array([(7, 1.5)], PAIR.newbyteorder())
    for pair in (record, record[0]):
        assert run(either("pair"), "float64", pair, 2, count=2) == [7, 3]


def test_prepared_types_may_be_swapped(old):
    out = gpuarray.zeros(2, np.float32)
    old("vector").prepare(["P", *[np.dtype(">f4")] * 4]).prepared_call((1,), (1,), out, 1, 2, 3, 4)
    assert out.get().tolist() == [1, 4]


def test_swapped_memory_that_is_used_in_place_warns(either):
    array = gpuarray.zeros(1, np.float32)
    interface = {**array.__cuda_array_interface__, "typestr": ">f4"}
    foreign = types.SimpleNamespace(__cuda_array_interface__=interface)
    for memory in (drv.pagelocked_zeros(1, ">f4"), foreign):
        with pytest.warns(cupola.CupolaWarning, match="argument 2 of kernel 'first'.*byte order"):
            run(either("first"), "float32", memory)


@pytest.mark.parametrize("dtype", [">f4", [("parts", ">i2", 2)]])
def test_raw_copies_keep_swapped_bytes_and_warn(dtype):
    host = np.frombuffer(bytes(range(8)), dtype)
    with pytest.warns(cupola.CupolaWarning, match="newbyteorder"):
        memory = drv.to_device(host)
    assert drv.from_device(memory, 8, np.uint8).tolist() == list(range(8))
    with pytest.warns(cupola.CupolaWarning, match="newbyteorder"):
        assert drv.from_device_like(memory, host).tobytes() == host.tobytes()


def test_calls_leak_no_references(either):
    out, record = gpuarray.zeros(2, np.float64), np.array([(7, 1.5)], PAIR)[0]
    kernel, block = either("pair"), [1, 1, 1]
    before = [sys.getrefcount(item) for item in (out, record, block, kernel)]
    kernel(out, record, 2, block=block)
    with pytest.raises(TypeError):
        kernel(out, record, 0.5, block=block)
    assert [sys.getrefcount(item) for item in (out, record, block, kernel)] == before
