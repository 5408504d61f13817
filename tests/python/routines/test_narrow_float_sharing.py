"""bfloat16 and float8 on their way to kernels and to other libraries."""

import io
import sys
import types

import numpy as np
import pytest

import cupola as cp
from cupola._arrays.storage import unpickle_array

pytest.importorskip("ml_dtypes")
TYPES = {
    "bfloat16": "__nv_bfloat16",
    "float8_e4m3fn": "__nv_fp8_e4m3",
    "float8_e5m2": "__nv_fp8_e5m2",
}
VALUES = [1.5, -2, 0.25]
narrow = pytest.mark.parametrize("name", TYPES)
pytestmark = pytest.mark.filterwarnings("error::cupola.CupolaWarning")


def array(name):
    return cp.asarray(np.array(VALUES, name))


@pytest.fixture(scope="module")
def module():
    kernels = "".join(
        f"__global__ void {name}(float *out, const {c} *x, {c} a){{ *out = float(*x) * float(a); }}"
        for name, c in TYPES.items()
    )
    return cp.Module(f"""
        #include <cuda_bf16.h>
        #include <cuda_fp8.h>
        {kernels}
        __global__ void raw(float *out, const unsigned short *x, unsigned short a) {{
            *out = *x + a;
        }}
        __global__ void halves(float *out, const __half *x, int) {{ *out = *x; }}""")


def call(kernel, x, a):
    out = cp.zeros(1, np.float32)
    kernel(out, x, a, block=1)
    return out.item()


@narrow
def test_kernel_arguments(module, name):
    kernel, x, two = module.kernel(name), array(name), np.array(2, name)
    as_bits = f"u{two.itemsize}"
    for number in 2, 2.005, np.float32(2), two, two[()], two.view(as_bits)[()]:
        assert call(kernel, x, number) == 3
    assert call(kernel, x.view(as_bits), 2) == 3
    with pytest.raises(OverflowError, match=f"too large for {name}"):
        call(kernel, x, 1e39)
    other = "float8_e4m3fn" if name == "float8_e5m2" else "float8_e5m2"
    with pytest.warns(cp.CupolaWarning, match="astype"):
        call(kernel, array("float16" if name == "bfloat16" else other), 2)


def test_kernels_may_read_the_bits(module):
    x = array("bfloat16")
    assert call(module.raw, x, np.array([1], "bfloat16")) == 0x3FC0 + 0x3F80
    with pytest.warns(cp.CupolaWarning, match="bfloat16"):
        call(module.halves, x, 0)
    with pytest.raises(TypeError, match="float8_e5m2"):
        call(module.halves, array("float8_e5m2"), 0)


def test_snippets():
    scale = cp.ElementwiseKernel(
        "const __nv_fp8_e4m3 *x, __nv_bfloat16 a, __nv_bfloat16 *y", "y[i] = float(x[i]) * float(a)"
    )
    y = cp.empty(3, "bfloat16")
    scale(array("float8_e4m3fn"), 2, y)
    assert y.tolist() == [3, -4, 0.5]
    total = cp.ReductionKernel("const __nv_bfloat16 *x", "bfloat16", "x[i]", "a + b", 0)(y)
    assert (total.dtype, total.item()) == (y.dtype, -0.5)


@narrow
def test_pycuda_knows_the_names(name):
    from pycuda import tools

    assert tools.dtype_to_ctype(name) == TYPES[name]
    assert tools.parse_c_arg(f"{TYPES[name]} *x").dtype == name


@narrow
def test_dlpack_and_the_array_interface(name):
    x = array(name)
    for shared in cp.from_dlpack(x), cp.from_dlpack(x.__dlpack__()):
        assert (shared.dtype, shared.tolist()) == (x.dtype, VALUES)
    producer = types.SimpleNamespace(__cuda_array_interface__=x.__cuda_array_interface__)
    assert cp.asarray(producer).view(name).tolist() == VALUES
    producer.dtype = x.dtype
    assert cp.asarray(producer).tolist() == VALUES


@narrow
def test_pickles_that_name_no_dtype_load(name):
    npy = io.BytesIO()
    np.save(npy, np.array(VALUES, name))
    assert unpickle_array(1, cp.Array, npy.getvalue()).view(name).tolist() == VALUES


def test_ml_dtypes_is_imported_when_needed(run_command):
    program = """if True:
        import sys, cupola as cp
        cp.zeros(2).get()
        assert "ml_dtypes" not in sys.modules
        sys.modules["ml_dtypes"] = None
        try:
            cp.empty(2, "bfloat16")
        except ImportError as error:
            print(error)
        del sys.modules["ml_dtypes"]
        print(cp.empty(2, "float8_e5m2").dtype)"""
    message, name = run_command(sys.executable, "-c", program).stdout.splitlines()
    assert "pip install ml_dtypes" in message
    assert name == "float8_e5m2"


@pytest.mark.gpu
@narrow
def test_pytorch(name):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(VALUES, device="cuda").to(getattr(torch, name))
    x = cp.from_dlpack(tensor)
    assert (x.dtype, x.tolist()) == (name, VALUES)
    back = torch.from_dlpack(-x)
    assert (back.dtype, back.float().tolist()) == (tensor.dtype, [-value for value in VALUES])


def test_a_tensor_brings_the_import(run_command):
    """Ones of uint16 are relabelled, as if another library had made them."""
    program = """if True:
        import ctypes, cupola as cp
        capsule = cp.full(2, 0x3F80, "uint16").__dlpack__()
        unwrap = ctypes.pythonapi.PyCapsule_GetPointer
        unwrap.restype, unwrap.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
        ctypes.c_uint8.from_address(unwrap(capsule, b"dltensor") + 20).value = 4  # its type code
        total = cp.from_dlpack(capsule).sum()
        print(total.dtype, total.item())"""
    assert run_command(sys.executable, "-c", program).stdout.split() == ["bfloat16", "2.0"]
