"""The maths library, rounding modes, conversions and the 16-bit types."""

import functools
import math
from fractions import Fraction

import numpy as np
from scipy import special

import cupola
from corpus.model import CASES, Result, generator

WIDE, POSITIVE, UNIT = (-20, 20), (1e-3, 50), (-0.999, 0.999)

# name: the oracle, the domain, and the error in ulps that CUDA documents for float and for double.
LIBRARY = {
    "sqrt(a)": (np.sqrt, POSITIVE, 0, 0),
    "rsqrt(a)": (lambda a: 1 / np.sqrt(a), POSITIVE, 2, 1),
    "cbrt(a)": (np.cbrt, WIDE, 1, 1),
    "rcbrt(a)": (lambda a: 1 / np.cbrt(a), WIDE, 1, 1),
    "hypot(a, b)": (np.hypot, WIDE, 3, 2),
    "exp(a)": (np.exp, WIDE, 2, 1),
    "exp2(a)": (np.exp2, WIDE, 2, 1),
    "exp10(a)": (lambda a: 10**a, WIDE, 2, 1),
    "expm1(a)": (np.expm1, WIDE, 1, 1),
    "log(a)": (np.log, POSITIVE, 1, 1),
    "log2(a)": (np.log2, POSITIVE, 1, 1),
    "log10(a)": (np.log10, POSITIVE, 2, 1),
    "log1p(a)": (np.log1p, POSITIVE, 1, 1),
    "sin(a)": (np.sin, (-1e15, 1e15), 2, 2),
    "cos(a)": (np.cos, WIDE, 2, 2),
    "tan(a)": (np.tan, (-1e7, 1e7), 4, 2),
    "sinpi(a)": (lambda a: np.sin(4 * np.arctan(np.longdouble(1)) * a), (-0.5, 0.5), 1, 2),
    "asin(a)": (np.arcsin, UNIT, 2, 2),
    "acos(a)": (np.arccos, UNIT, 2, 2),
    "atan(a)": (np.arctan, WIDE, 2, 2),
    "atan2(a, b)": (np.arctan2, WIDE, 3, 2),
    "sinh(a)": (np.sinh, WIDE, 3, 2),
    "cosh(a)": (np.cosh, WIDE, 2, 1),
    "tanh(a)": (np.tanh, (-4, 4), 2, 1),
    "asinh(a)": (np.arcsinh, WIDE, 3, 3),
    "acosh(a)": (np.arccosh, (1, 50), 4, 3),
    "atanh(a)": (np.arctanh, UNIT, 3, 2),
    "pow(a, b)": (np.power, (0.1, 12), 4, 2),
    "fmod(a, b)": (np.fmod, WIDE, 0, 0),
    "fmin(a, b)": (np.fmin, WIDE, 0, 0),
    "fmax(a, b)": (np.fmax, WIDE, 0, 0),
    "copysign(a, b)": (np.copysign, WIDE, 0, 0),
    "floor(a)": (np.floor, WIDE, 0, 0),
    "ceil(a)": (np.ceil, WIDE, 0, 0),
    "trunc(a)": (np.trunc, WIDE, 0, 0),
    "rint(a)": (np.rint, WIDE, 0, 0),
    "round(a)": (lambda a: np.trunc(a + np.copysign(0.5, a)), WIDE, 0, 0),
    "ldexp(a, 5)": (lambda a: a * 32, WIDE, 0, 0),
    "fdim(a, b)": (lambda a, b: np.where(a <= b, 0, a - b), WIDE, 0, 0),
}

# SciPy computes these in double, so its own error is added to CUDA's. The last is absolute.
SPECIAL = {
    "erf(a)": (special.erf, (-4, 4), 2, 2 + 4, 0),
    "erfc(a)": (special.erfc, (-2, 0.5), 4, 5 + 4, 0),
    "erfinv(a)": (special.erfinv, UNIT, 2, 5 + 4, 0),
    "erfcinv(a)": (special.erfcinv, (0.01, 0.6), 4, 6 + 4, 0),
    "erfcx(a)": (special.erfcx, POSITIVE, 4, 4 + 6, 0),
    "normcdf(a)": (special.ndtr, (-0.5, 4), 5, 5 + 4, 0),
    "lgamma(a)": (special.gammaln, (3, 50), 6, 4 + 4, 0),
    "tgamma(a)": (special.gamma, (0.1, 10), 5, 10 + 8, 0),
    "cyl_bessel_i0(a)": (special.i0, (-5, 5), 6, 6 + 8, 0),
    "j0(a)": (special.j0, WIDE, 9, 7, 1),
    "j1(a)": (special.j1, WIDE, 9, 7, 1),
    "y0(a)": (special.y0, (0.5, 20), 9, 7, 1),
    "y1(a)": (special.y1, (0.5, 20), 9, 7, 1),
}
BESSEL_ERROR = {"float": 2.2e-6, "double": 5e-12}
DTYPES = {"float": np.float32, "double": np.float64}


def directed(operation, direction, dtype):
    """An oracle that rounds the exact result down (-1), up (1) or towards zero (0)."""

    def one(a, b):
        exact = operation(Fraction(float(a)), Fraction(float(b)))
        nearest = dtype(float(exact))
        wanted = direction or (1 if exact < 0 else -1)
        overshoots = (Fraction(float(nearest)) - exact) * wanted < 0
        return np.nextafter(nearest, dtype(wanted * math.inf)) if overshoots else nearest

    return np.vectorize(one)


def half(a):
    return a.astype(np.float16)


def bfloat(a):
    fraction, exponent = np.frexp(a.astype(float))
    return np.ldexp(np.rint(fraction * 256) / 256, exponent)


def half_towards_zero(a):
    nearest = half(a)
    return np.where(abs(nearest) > abs(a), np.nextafter(nearest, np.float16(0)), nearest)


# name: the type, the expression, the oracle, the domain, ulps, and the absolute error.
EXPRESSIONS = {
    "to_int": (
        "float",
        "__float2int_rn(a) / 256",
        lambda a: np.trunc(np.clip(np.rint(a), -(2**31), 2**31 - 1) / 256),
        (-5e9, 5e9),
    ),
    "to_unsigned": (
        "double",
        "__double2uint_ru(a)",
        lambda a: np.clip(np.ceil(a), 0, 2**32 - 1),
        (-5e9, 5e9),
    ),
    "from_long": ("float", "(long long)a * 3", lambda a: np.trunc(a) * 3, (-1e18, 1e18)),
    "narrow": ("double", "(float)a", np.float32, (-1e-37, 1e-37)),
    "saturate": ("float", "__saturatef(a)", lambda a: np.clip(a, 0, 1), (-2, 2)),
    "fast_sine": ("float", "__sinf(a)", np.sin, (-3, 3), 0, 2**-21),
    "fast_log": ("float", "__log2f(a)", np.log2, (0.5, 2), 1, 2**-22),
    "fast_divide": ("float", "__fdividef(a, b)", np.divide, WIDE, 2),
    "half_round": ("float", "__half(a)", half, (-7e4, 7e4)),
    "half_tiny": (
        "double",
        "float(__double2half(a))",
        lambda a: half(a.astype(float)),
        (-1e-4, 1e-4),
    ),
    "half_towards_zero": ("float", "__float2half_rz(a)", half_towards_zero, (-9e4, 9e4)),
    "half_quotient": ("float", "__half(a) / __half(b)", lambda a, b: half(a) / half(b), WIDE),
    "half_order": (
        "float",
        "__hmax(__half(a), __half(b)) < __half(3)",
        lambda a, b: half(np.maximum(a, b)) < 3,
        WIDE,
    ),
    "half_pair": (
        "float",
        "__hfma2(__half2(b, a), __half2(a, b), __half2(b, a)).y",
        lambda a, b: half(half(a).astype(float) * half(b) + half(a)),
        WIDE,
    ),
    "half_pair_order": (
        "float",
        "__hlt2(__half2(b, a), __half2(a, b)).y",
        lambda a, b: half(a) < half(b),
        WIDE,
    ),
    "half_exp": (
        "float",
        "hexp(__half(a))",
        lambda a: half(np.exp(half(a).astype(float))),
        (-8, 8),
    ),
    "bfloat_round": ("float", "__nv_bfloat16(a)", bfloat, (-1e30, 1e30)),
    "bfloat_product": (
        "float",
        "__nv_bfloat16(a) * __nv_bfloat16(b)",
        lambda a, b: bfloat(bfloat(a) * bfloat(b)),
        WIDE,
    ),
    "bfloat_pair": (
        "float",
        "__hadd2(__floats2bfloat162_rn(a, b), __floats2bfloat162_rn(b, b)).x",
        lambda a, b: bfloat(bfloat(a) + bfloat(b)),
        WIDE,
    ),
}
OPERATIONS = {"add": Fraction.__add__, "mul": Fraction.__mul__, "div": Fraction.__truediv__}
for mode, direction in (("rd", -1), ("ru", 1), ("rz", 0)):
    for kind, dtype in DTYPES.items():
        for name, operation in OPERATIONS.items():
            call = f"__{kind[0]}{name}_{mode}(a, b)"
            EXPRESSIONS[f"{name}_{mode}_{kind}"] = (
                kind,
                call,
                directed(operation, direction, dtype),
                WIDE,
            )
    oracle = directed(lambda a, b: a * b + a, direction, np.float32)
    EXPRESSIONS[f"fma_{mode}"] = "float", f"__fmaf_{mode}(a, b, a)", oracle, WIDE
for index, kind in enumerate(DTYPES):
    for call, (oracle, domain, *ulps) in LIBRARY.items():
        EXPRESSIONS[f"{call.split('(')[0]}_{kind}"] = kind, call, oracle, domain, ulps[index]
    for call, (oracle, domain, *ulps, is_bessel) in SPECIAL.items():
        tolerance = ulps[index], is_bessel * BESSEL_ERROR[kind]
        EXPRESSIONS[f"{call.split('(')[0]}_{kind}"] = kind, call, oracle, domain, *tolerance


@functools.cache
def module():
    kernels = [
        f"""__global__ void test_{name}({kind} *out, const {kind} *in) {{
            [[maybe_unused]] {kind} a = in[threadIdx.x], b = in[blockDim.x + threadIdx.x];
            out[threadIdx.x] = {expression};
        }}"""
        for name, (kind, expression, *_) in EXPRESSIONS.items()
    ]
    return cupola.Module("#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n" + "\n".join(kernels))


def run(name, kind, expression, oracle, domain, ulps=0, absolute=0):
    values = generator().uniform(*domain, (2, 200)).astype(DTYPES[kind])
    if expression in LIBRARY and "pi" not in expression:
        edges = [0, -0.0, 1, np.inf, -np.inf, np.nan]
        values[:, :36] = np.reshape(np.meshgrid(edges, edges), (2, 36))
    out = cupola.empty(200, dtype=values.dtype)
    module().kernel(f"test_{name}")(out, cupola.asarray(values), block=200)
    exact = values.astype(float if expression in SPECIAL else np.longdouble)
    takes_two = ", b" in expression or "(b" in expression
    with np.errstate(all="ignore"):
        expected = np.asarray(oracle(*exact[: 1 + takes_two])).astype(values.dtype)
    return Result(out.get(), expected, ulps, absolute)


for name, row in EXPRESSIONS.items():
    CASES[name] = functools.partial(run, name, *row)
