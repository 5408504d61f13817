"""Small matrices of the kinds that the benchmark uses, which between them take every layout."""

import functools
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np

make = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "bench" / "matrices.py"))

KINDS = {
    "poisson2d": (lambda: make.poisson(23), "stencil"),
    "poisson3d": (lambda: make.poisson(9, 3), "stencil"),
    "varying": (lambda: make.varying_poisson(19), "diagonals"),
    "elements": (lambda: make.finite_elements(90, 4), "slices"),
    "power_law": (lambda: make.power_law(700, 3), "tiles"),
}


@functools.cache
def matrix_of(kind):
    return KINDS[kind][0]()


def vector(size, dtype=np.float64, seed=0):
    return np.random.default_rng(seed).standard_normal(size).astype(dtype)


def assert_product(result, matrix, x):
    """Each element is within the rounding that its own terms allow."""
    result = result.get()
    assert result.dtype == np.result_type(matrix.dtype, x.dtype)
    # In float64, SciPy's running sum of a long row rounds more than the device's tree does.
    exact, x = matrix.astype(np.longdouble), x.astype(np.longdouble)
    assert result.shape == (exact @ x).shape
    bound = 30 * np.finfo(result.dtype).eps * (abs(exact) @ abs(x))
    assert np.all(abs(result - exact @ x) <= bound)


def relative_residual(matrix, x, b):
    return np.linalg.norm(b - matrix @ x.get().astype(np.float64)) / np.linalg.norm(b)
