import numpy as np
import pytest

import cupola
from array_cases import needs_numpy_2
from cupola import linalg

pytestmark = needs_numpy_2

DTYPES = ["i4", "f4", "f8", "c8", "c16"]


def random(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).normal(0, 9, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def assert_agrees(name, *arrays, **options):
    wanted = getattr(np.linalg, name)(*arrays, **options)
    operands = [cupola.asarray(x) for x in arrays]
    got = getattr(linalg, name)(*operands, **options).get()
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    tolerance = 1e-5 if np.finfo(wanted.dtype).bits == 32 else 1e-10
    np.testing.assert_allclose(got, wanted, 0, tolerance * abs(wanted).max(initial=0))
    assert all(np.array_equal(x.get(), y) for x, y in zip(operands, arrays, strict=True))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (2, 3, 5, 5), (2, 70, 70), (0, 0), (0, 3, 3)], ids=str)
def test_cholesky_reads_one_triangle(shape, upper, dtype):
    x = random(shape, dtype)
    a = x @ x.conj().mT + 50 * np.eye(shape[-1], dtype=dtype)
    a += np.tril(x, -1) if upper else np.triu(x, 1)
    assert_agrees("cholesky", a, upper=upper)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("matrices", "sides"),
    [
        ((1, 1), (1,)),
        ((33, 33), (33, 40)),
        ((3, 4, 4), (4,)),
        ((2, 1, 4, 4), (3, 4, 2)),
        ((0, 0), (0, 2)),
        ((3, 3), (3, 0)),
        ((0, 3, 3), (3,)),
    ],
    ids=str,
)
def test_solve_and_inv(matrices, sides, dtype):
    a = random(matrices, dtype)
    assert_agrees("solve", a.mT, random(sides, "f4", 1))
    assert_agrees("inv", a)


def test_pivoting_avoids_zeros_and_tiny_values():
    assert_agrees("inv", np.eye(5)[[3, 0, 4, 2, 1]])
    assert_agrees("solve", np.array([[1, 0, 0], [0, 1e-20, 1], [0, 1, 1]]), np.array([1, 1, 2.0]))


def test_numpy_hands_device_arrays_over():
    x = np.linalg.solve(cupola.asarray([[2.0, 0], [0, 4]]), np.array([2, 2]))
    assert x.tolist() == [1, 0.5]


@pytest.mark.parametrize(
    ("name", "operands", "error", "words"),
    [
        ("inv", [[[1, 2], [2, 4]]], np.linalg.LinAlgError, "Singular matrix"),
        ("solve", [[np.eye(2), np.ones((2, 2))], [1, 1]], linalg.LinAlgError, r"matrix at \[1\]"),
        ("cholesky", [[[1, 2], [2, 1]]], linalg.LinAlgError, "Matrix is not positive definite"),
        ("cholesky", [np.ones((2, 3))], linalg.LinAlgError, "square"),
        ("inv", [[1.0]], linalg.LinAlgError, "square"),
        ("solve", [np.eye(2), [1, 2, 3]], ValueError, "right sides"),
        ("solve", [np.eye(2), 1], ValueError, "right sides"),
        ("inv", [np.eye(2, dtype="f2")], TypeError, "float16"),
    ],
)
def test_errors(name, operands, error, words):
    with pytest.raises(error):
        getattr(np.linalg, name)(*operands)
    with pytest.raises(error, match=words):
        getattr(linalg, name)(*operands)


@pytest.mark.parametrize("dtype", ["i4", "f4", "c16"])
@pytest.mark.parametrize("ord", [2, 1, 0, 3, -0.5, np.inf, -np.inf])
def test_vector_norm(ord, dtype):
    x = random((3, 4, 5), dtype)
    x[x == 0] = 1
    assert_agrees("vector_norm", x, ord=ord)
    assert_agrees("vector_norm", x, ord=ord, axis=(0, 2), keepdims=True)
