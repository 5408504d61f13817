"""The get_*_kernel functions, launched as libraries launch them, and pycuda.compyte.array."""

import numpy as np
import pytest

from pycuda import elementwise, gpuarray, reduction

X, Y = np.float32([1.5, -2.25, 0, 8]), np.float32([2, 4, -1, 3])
K, Z = np.int32([3, 0, 5, 1]), np.complex64([1 + 2j, -3j, 0, 4])
ORDER = np.int32([2, 0, 3, 1])


class Result:
    """An array that the kernel should fill with `expected`."""

    def __init__(self, expected, dtype=None):
        self.expected = np.asarray(expected, dtype)


def check(kernel, *arguments):
    def on_device(argument):
        if isinstance(argument, Result):
            return gpuarray.zeros(argument.expected.shape, argument.expected.dtype)
        return gpuarray.to_gpu(argument) if isinstance(argument, np.ndarray) else argument

    passed = [on_device(argument) for argument in arguments]
    pointers = [getattr(argument, "gpudata", argument) for argument in passed]
    kernel.prepared_async_call(*gpuarray.splay(4), None, *pointers, 4)
    for argument, array in zip(arguments, passed, strict=True):
        if isinstance(argument, Result):
            np.testing.assert_allclose(array.get(), argument.expected, rtol=1e-6, atol=1e-6)


# The name, the arguments of its function, and those of its kernel.
CASES = [
    ("axpbyz", ("f4", "c8", "c16"), (2, X, 1j, Z, Result(2 * X + 1j * Z, "c16"))),
    ("axpbyz", ("f4", "f4", "f4", True), (2, X[:1], 3, Y, Result(2 * X[0] + 3 * Y))),
    ("axpbz", ("i4", "f4"), (0.5, K, 1, Result(K / 2 + 1, "f4"))),
    ("binary_op", ("c8", "f8", "c16", "/"), (Z, Y.astype("f8"), Result(Z / Y, "c16"))),
    ("binary_op", ("f4", "i4", "f4", "<", False, True), (Y, K[:1], Result(Y < 3, "f4"))),
    ("scalar_op", ("f4", "f8", "?", ">="), (X, 1.5, Result(X >= 1.5))),
    ("rdivide_elwise", ("f4", "f4"), (Y, 3, Result(3 / Y))),
    ("unary_func", ("exp", "f4"), (X, Result(np.exp(X)))),
    ("unary_func", ("abs", "c8", "f4"), (Z, Result(abs(Z)))),
    ("binary_func", ("atan2", "f4", "f4", "f4"), (X, Y, Result(np.arctan2(X, Y)))),
    ("binary_func_scalar", ("hypot", "f4", "f4", "f4"), (X, 2, Result(np.hypot(X, 2)))),
    ("binary_minmax", ("min", "f4", "i4", "f4", False), (X, K, Result(np.minimum(X, K), "f4"))),
    ("binary_minmax", ("max", "i4", "i4", "i4", True), (K, 2, Result(np.maximum(K, 2)))),
    ("pow_array", ("i4", "i4", "i4", True, True), (K, ORDER, Result(K**ORDER))),
    ("pow_array", ("f4", "f4", "f4", False, True), (2, X, Result(2**X))),
    ("pow_array", ("c8", "f4", "c8", True, False), (Z / 4 + 1, 2, Result((Z / 4 + 1) ** 2))),
    ("pow", ("f4",), (2, X, Result(X**2))),
    ("fill", ("c8",), (1j, Result([1j] * 4, "c8"))),
    ("reverse", ("i4",), (K, Result(K[::-1]))),
    ("arange", ("i2",), (Result([5, 3, 1, -1], "i2"), 5, -2)),
    ("real", ("c8", "f4"), (Z, Result(Z.real))),
    ("imag", ("c8", "f4"), (Z, Result(Z.imag))),
    ("conj", ("c8", "c8"), (Z, Result(Z.conj()))),
    ("fmod", (), (X, Y, Result(np.fmod(X, Y)))),
    ("modf", (), (X, Result(np.modf(X)[1]), Result(np.modf(X)[0]))),
    ("frexp", (), (X, Result(np.frexp(X)[0]), Result(np.frexp(X)[1], "f4"))),
    ("ldexp", (), (X, Y, Result(X * 2**Y))),
    ("if_positive", ("f4", "i4"), (X, K, ORDER, Result(np.where(X > 0, K, ORDER)))),
    ("where", ("f4", "i4"), (X, K, ORDER, Result(np.where(X, K, ORDER)))),
    ("logical_not", ("c8", "?"), (Z, Result(Z == 0))),
    ("put", ("f4", "i4", 2), (ORDER, Result(X), Result(Y), X[ORDER], Y[ORDER])),
]


@pytest.mark.parametrize(("name", "types", "arguments"), CASES, ids=[case[0] for case in CASES])
def test_elementwise(name, types, arguments):
    check(getattr(elementwise, f"get_{name}_kernel")(*types), *arguments)


def bind(textures, *arrays):
    for texture, array in zip(textures, arrays, strict=True):
        hacks = {"allow_double_hack": True, "allow_complex_hack": True}
        gpuarray.to_gpu(array).bind_to_texref_ext(texture, **hacks)


@pytest.mark.parametrize("source", [X, X.astype("f8"), K, Z], ids=lambda a: a.dtype.name)
def test_take(source):
    kernel, textures = elementwise.get_take_kernel(source.dtype, np.int32, vec_count=2)
    bind(textures, source, source * 2)
    check(kernel, ORDER, Result(source[ORDER]), Result(source[ORDER] * 2))


@pytest.mark.parametrize("offsets", [(), (4,)])
def test_take_put(offsets):
    kernel, textures = elementwise.get_take_put_kernel(np.float32, np.int32, bool(offsets))
    bind(textures, np.concatenate([X, Y]))
    expected = np.empty_like(X)
    expected[ORDER] = (Y if offsets else X)[::-1]
    check(kernel, ORDER, np.int32([3, 2, 1, 0]), Result(expected), *offsets)


@pytest.mark.parametrize("values", [X, Y, Z * 0], ids=["some", "all", "none"])
def test_any_and_all(values):
    g = gpuarray.to_gpu(values)
    assert reduction.get_any_kernel(np.bool_, g.dtype)(g).get() == values.any()
    assert reduction.get_all_kernel(np.bool_, g.dtype)(g).get() == values.all()


@pytest.mark.parametrize(("what", "dtype"), [("max", "i8"), ("min", "u8"), ("max", "i1")])
def test_minmax_neutral(what, dtype):
    kernel = reduction.ReductionKernel(dtype, reduction.get_minmax_neutral(what, dtype), "a")
    limits = np.iinfo(dtype)
    assert kernel(gpuarray.empty(0, dtype)).get() == (limits.min if what == "max" else limits.max)


def test_compyte_array():
    from pycuda.compyte import array

    a = np.arange(24, dtype="i2").reshape(2, 3, 4)
    assert array.c_contiguous_strides(2, a.shape) == a.strides
    assert array.f_contiguous_strides(2, a.shape) == np.asfortranarray(a).strides
    assert array.c_contiguous_strides(2, ()) == ()
    for view in (a, a.T, a[:, ::2], a[:1, 1:2], a[:, :0]):
        flags, theirs = array.ArrayFlags(view), view.flags
        assert flags.c_contiguous == theirs.c_contiguous
        assert (flags.f_contiguous, flags.forc) == (theirs.f_contiguous, theirs.forc)
    assert array.as_strided(a, (3,), (10,)).tolist() == [0, 5, 10]
    g = gpuarray.to_gpu(X)
    assert array.get_common_dtype(g, 2.0, True) == np.float32
    assert array.get_common_dtype(g, K, True) == np.float64
    assert array.get_common_dtype(Z, K, False) == np.complex64
