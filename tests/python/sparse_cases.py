"""Small matrices of the kinds that the benchmark uses, which between them take every layout."""

import functools
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy import sparse

make = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "bench" / "matrices.py"))

KINDS = {
    "poisson2d": (lambda: make.poisson(23), "stencil"),
    "poisson3d": (lambda: make.poisson(9, 3), "stencil"),
    "varying": (lambda: make.varying_poisson(19), "diagonals"),
    "elements": (lambda: make.finite_elements(90, 4), "slices"),
    "power_law": (lambda: make.power_law(700, 3), "tiles"),
}

# One for each layout, with enough rows to fill a GPU.
LARGE = {
    "stencil": lambda: make.poisson(90, 3),
    "diagonals": lambda: make.varying_poisson(900),
    "slices": lambda: make.finite_elements(20000, 4),
    "tiles": lambda: make.power_law(200000),
}


@functools.cache
def matrix_of(kind):
    return KINDS[kind][0]()


@functools.cache
def skewed(kind, turn=0.3):
    """The same layout, with the upper triangle scaled by 1 - turn and the lower by 1 + turn.

    A real turn makes it unsymmetric, and an imaginary one Hermitian.
    """
    matrix = matrix_of(kind)
    sides = sparse.tril(matrix, -1) - sparse.triu(matrix, 1)
    return (matrix + turn * sides).tocsr()


def vector(size, dtype=np.float64, seed=0):
    normal = np.random.default_rng(seed).standard_normal
    values = normal(size)
    return (values + 1j * normal(size) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def assert_same_entries(matrix, expected):
    expected = sparse.csr_array(expected, copy=True)
    expected.sum_duplicates()
    got = matrix.to_scipy()
    assert (got.shape, matrix.nnz) == (expected.shape, expected.nnz)
    for name in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(got, name), getattr(expected, name))


def assert_product(result, matrix, x):
    """Each element is within the rounding that its own terms allow."""
    result = result.get()
    assert result.dtype == np.result_type(matrix.dtype, x.dtype)
    # In float64, SciPy's running sum of a long row rounds more than the device's tree does.
    wide = np.result_type(result.dtype, np.longdouble)
    exact, x = matrix.astype(wide), x.astype(wide)
    assert result.shape == (exact @ x).shape
    bound = 30 * np.finfo(result.dtype).eps * (abs(exact) @ abs(x))
    assert np.all(abs(result - exact @ x) <= bound)


def relative_residual(matrix, x, b):
    x = x.get().astype(np.result_type(x.dtype, np.float64))
    return np.linalg.norm(b - matrix @ x) / np.linalg.norm(b)
