"""pycuda::complex<T> and the operators of cuComplex, against NumPy."""

import numpy as np
import pycuda.driver as drv
import pytest
from pycuda.compiler import SourceModule

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FUNCTIONS = [
    "exp",
    "log",
    "log10",
    "sqrt",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
    "asin",
    "acos",
    "atan",
    "asinh",
    "acosh",
    "atanh",
]
ARITHMETIC = ["a + b", "a - b", "a * b", "a / b", "-a", "2 * a", "a / 0.5", "1 - a", "3.0 / a"]


def evaluate(header, ctype, expressions, a, b, preamble=""):
    """Returns a row of values for each expression of `a` and `b`."""
    rows = "".join(f"out[{i} * n + i] = {text};\n" for i, text in enumerate(expressions))
    module = SourceModule(f"""
        #include <{header}>
        typedef {ctype} Z;
        {preamble}
        __global__ void k(Z *out, const Z *as, const Z *bs, int n) {{
            int i = threadIdx.x;
            [[maybe_unused]] Z a = as[i], b = bs[i], c;
            {rows}
        }}""")
    out = np.empty((len(expressions), a.size), a.dtype)
    module.get_function("k")(drv.Out(out), drv.In(a), drv.In(b), a.size, block=(a.size, 1, 1))
    return out


def operands(dtype):
    parts = np.random.default_rng(0).normal(0, 2, (2, 64, 2))
    return parts.view(np.complex128)[..., 0].astype(dtype)


def check(found, expected, dtype):
    tolerance = 30 * np.finfo(dtype).eps
    for row, (text, wanted) in zip(found, expected.items(), strict=True):
        np.testing.assert_allclose(row, wanted, rtol=tolerance, atol=tolerance, err_msg=text)


def numpy_function(name):
    return getattr(np, "arc" + name[1:] if name[0] == "a" else name)


@pytest.mark.parametrize(("real", "dtype"), [("float", np.complex64), ("double", np.complex128)])
def test_pycuda_complex(real, dtype):
    a, b = operands(dtype)
    # Both sides of every branch cut, and parts that a careless formula overflows on.
    a[:8] = [complex(x, y) for x in (-3, 3) for y in (0.0, -0.0)] + [
        complex(x, y) for x in (0.0, -0.0) for y in (-3, 3)
    ]
    b[8] = 1e30 + 1e30j
    small = np.where(abs(b) > 100, 1, b).astype(dtype)
    expected = {text: eval(text, {"a": a, "b": b}) for text in ARITHMETIC}
    expected |= {f"{name}(a)": numpy_function(name)(a) for name in FUNCTIONS}
    expected |= {
        "abs(b)": abs(b),
        "arg(a)": np.angle(a),
        "norm(a)": abs(a) ** 2,
        "conj(a) * real(a) + a.imag()": a.conj() * a.real + a.imag,
        "pycuda::polar(abs(a), arg(a))": a,
        "pow(a, 3) + pow(a, -2)": a**3 + a**-2,
        "pow(a, 0.5)": np.sqrt(a),
        "pow(2, a)": 2**a,
        "pow(a, abs(b) > 100 ? Z(1) : b)": a**small,
        "pow(Z(0), Z(2.5)) + c": 0 * a,
        "tanh(a + 1000)": 0 * a + 1,
        "(c = a, c *= c, c += 1, c /= a, c -= a)": (a * a + 1) / a - a,
        "(a == a) + 2 * (a != b) + 4 * (a == 0)": 0 * a + 3,
        "pycuda::complex<double>(a) * Z(0, 1)": a * 1j,
    }
    found = evaluate("pycuda-complex.hpp", f"pycuda::complex<{real}>", expected, a, b)
    check(found, expected, dtype)


def test_volatile_shared_complex_values():
    a, b = operands(np.complex64)
    found = evaluate(
        "pycuda-complex.hpp",
        "pycuda::complex<float>",
        ["reversed(a)"],
        a,
        b,
        """__device__ Z reversed(Z z) {
            __shared__ Z room[64];
            volatile Z *shared = room;
            shared[threadIdx.x] = z;
            __syncthreads();
            return z = shared[63 - threadIdx.x];
        }""",
    )
    np.testing.assert_array_equal(found[0], a[::-1])


@pytest.mark.parametrize(
    ("ctype", "dtype"), [("cuComplex", np.complex64), ("cuDoubleComplex", np.complex128)]
)
def test_cucomplex_operators(ctype, dtype):
    a, b = operands(dtype)
    expected = {text: eval(text, {"a": a, "b": b}) for text in ARITHMETIC}
    expected["(c = a, c *= b, c += 1, c /= 2, c -= a)"] = (a * b + 1) / 2 - a
    expected["a == b ? a : a != b ? b : a"] = b
    check(evaluate("cuComplex.h", ctype, expected, a, b), expected, dtype)


@pytest.mark.parametrize(
    "definition",
    [
        "__device__ Z operator*(Z a, Z b) { return a; }",
        "__device__ inline Z operator*(const Z &a, const Z &b) { return a; }",
        "template <class T> __device__ T operator*(T a, T b) { return a; }",
    ],
)
def test_the_users_own_cucomplex_operators_win(definition):
    a, b = operands(np.complex64)
    found = evaluate("cuComplex.h", "cuComplex", ["a * b", "a + b"], a, b, definition)
    np.testing.assert_array_equal(found, [a, a + b])
