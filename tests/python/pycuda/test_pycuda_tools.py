import numpy as np
import pycuda.autoinit
import pycuda.driver as drv
import pytest
from pycuda.compyte import dtypes

from pycuda import tools


@pytest.mark.parametrize(
    ("text", "declarator", "code"),
    [
        ("float*x", "float *x", "P"),
        (" const  unsigned int * __restrict__ constant ", "unsigned *constant", "P"),
        ("double values[3]", "double *values", "P"),
        ("long long n", "long n", "l"),
        ("pycuda::complex< float > z", "pycuda::complex<float> z", "F"),
        ("float4 v", "float4 v", "16s"),
    ],
)
def test_parsing_c_parameters(text, declarator, code):
    assert tools.parse_c_arg(text).declarator() == declarator
    assert tools.get_arg_type(text) == code


@pytest.mark.parametrize(("text", "message"), [("float", "not a C"), ("real *x", "'real'")])
def test_a_bad_parameter_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        tools.parse_c_arg(text)


def test_every_number_has_a_c_name_that_leads_back():
    for code in "?bBhHiIlLqQefdFD":
        assert tools.get_or_register_dtype(tools.dtype_to_ctype(code)) == np.dtype(code)
    assert tools.dtype_to_ctype(np.float64, with_fp_tex_hack=True) == "fp_tex_double"


def test_registering_a_struct():
    particle = np.dtype([("mass", "f4"), ("charge", "i2")], align=True)
    with pytest.raises(ValueError, match="get_or_register_dtype"):
        tools.base_dtype_to_ctype(particle)
    with pytest.raises(dtypes.TypeNameNotKnown):
        tools.get_or_register_dtype("particle")
    tools.register_dtype(particle, "particle")
    with pytest.raises(RuntimeError, match="alias_ok"):
        tools.register_dtype(particle, "ion")
    tools.register_dtype(particle, ["ion"], alias_ok=True)
    assert dtypes.TYPE_REGISTRY.dtype_to_ctype(tools.parse_c_arg("ion *p").dtype) == "particle"
    with pytest.raises(RuntimeError, match="already stands for"):
        tools.get_or_register_dtype("ion", np.float32)


def test_memoizing_follows_arguments_and_contexts():
    make = tools.context_dependent_memoize(lambda *args, **kwargs: object())
    first = make(1, name="a")
    assert make(1, name="a") is first is not make(1, name="b")
    context = tools.make_default_context()
    assert make(1, name="a") is not first
    context.detach()
    assert make(1, name="a") is first
    tools.clear_context_caches()
    assert make(1, name="a") is not first


def test_a_marked_test_has_a_context_each_time(pytestconfig):
    pytestconfig.addinivalue_line("markers", "cuda: needs a context")

    @tools.mark_cuda_test
    def test(label):
        return label, drv.Context.get_device()

    assert test("a")[1] == test(label="b")[1] == tools.get_default_device()
    assert [mark.name for mark in test.pytestmark] == ["cuda"]
    assert drv.Context.get_current() is pycuda.autoinit.context


def test_the_device_can_be_chosen_in_a_file(monkeypatch, tmp_path):
    monkeypatch.delenv("CUDA_DEVICE", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".cuda-device").write_text("0\n")
    assert tools.get_default_device(99) == drv.Device(0)


def test_alignment_helpers():
    data = tools.DeviceData()
    assert (data.align(65), data.align_words(8), data.align_dtype(17, 4)) == (128, 16, 32)
    assert data.coalesce(17) == 32
    assert [data.make_valid_tex_channel_count(n) for n in (1, 2, 3, 4)] == [1, 2, 4, 4]
    assert [tools.bitlog2(n) for n in (1, 255, 256, np.int64(2**40))] == [0, 7, 8, 40]


def test_occupancy_names_its_limit():
    data = tools.DeviceData(drv.Device(0))
    assert tools.OccupancyRecord(data, 1).limited_by == "device"
    assert tools.OccupancyRecord(data, 512).occupancy == 1
    by_memory = tools.OccupancyRecord(data, 64, shared_mem=data.shared_memory // 2)
    assert (by_memory.limited_by, by_memory.tb_per_mp, by_memory.warps_per_mp) == ("smem", 2, 4)
    assert tools.OccupancyRecord(data, 512, registers=128).limited_by == "regs"
    with pytest.raises(ValueError, match="regs"):
        tools.OccupancyRecord(data, 1024, registers=128)
