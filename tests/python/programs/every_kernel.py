"""Uses each family of built-in kernels, between them on narrow, wide, half and complex types."""

import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pycuda.autoinit  # noqa: F401

import cupola as cp
import cupola.sparse
from pycuda import curandom

sys.path.insert(0, str(Path(__file__).parents[1]))
from sparse_cases import KINDS, matrix_of, vector


def ones(shape, dtype):
    return cp.asarray(np.ones(shape, dtype))


def use(*results):
    for result in results:
        result.get()


cp.fusion.set_kernels("generated")
cp.fusion.set_batching(False)
half, double, z = ones(64, "f2"), ones(64, "f8"), ones(64, "c16")
square, long = ones((256, 256), "f4"), ones(1 << 16, "i4")
use(half + half, cp.sin(double), cp.exp(z), square.T.copy())
use(long.sum(), square.argmax(axis=0), ones((64, 4), "c8").sum(axis=1))
use(cp.cumsum(double), cp.cumsum(ones((64, 4096), "i8"), axis=0))
use(cp.sort(half), cp.argsort(long), cp.searchsorted(double, double))
use(*cp.nonzero(ones(64, "?")), z[ones(4, "i8")], z[ones(4, "u8")])
use(long.reshape(256, 256) @ long.reshape(256, 256))
use(cp.roll(square, 1, 1) - square.max(axis=1, keepdims=True))
for dtype in ("?", "i1", "f2", "c16", ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn):
    wide = ones(1 << 16, dtype)
    use(wide.max(), cp.cumsum(wide), cp.sort(wide), wide.astype("f8"))
use(cp.random.default_rng(0).standard_normal(64))
use(curandom.XORWOWRandomNumberGenerator().gen_normal(64, np.float32))

twice = cp.ElementwiseKernel("const float *x, float *y", "y[i] = 2 * x[i]")
for size in (64, 1 << 22):
    twice(ones(size, "f4"), ones(size, "f4"))
use(cp.ReductionKernel("const double *x", "f8", "x[i]", "a + b", 0)(double))
use(cp.ScanKernel("f8", "a + b")(double))

for kind in KINDS:
    matrix = cp.sparse.SparseMatrix(matrix_of(kind))
    use(matrix @ cp.asarray(vector(matrix.shape[1])))
cp.sparse.cg(cp.sparse.SparseMatrix(matrix_of("poisson2d")), vector(23 * 23))
unsymmetric = 1j * cp.sparse.SparseMatrix(matrix_of("poisson2d"))
cp.sparse.gmres(unsymmetric + unsymmetric.T, vector(23 * 23))
cp.sparse.bicgstab(matrix_of("poisson2d"), vector(23 * 23))

use(cp.median(half), cp.median(long), cp.nanmedian(square, 1), cp.partition(square, 3))
use(cp.quantile(double, np.linspace(0, 1, 20)), cp.argpartition(long, [1, 9]))
use(cp.median(ones(3000, "f8")))

real, complex_ = cp.eye(3, dtype="f4"), cp.eye(2, dtype="c16")
use(cp.linalg.det(real), cp.linalg.cholesky(complex_), *cp.linalg.qr(complex_))
use(*cp.linalg.eigh(real), *cp.linalg.svd(complex_))
with cp.capture():
    cp.linalg.inv(real)

for ufunc, table in ((cp.add, half), (cp.add, double), (cp.add, square), (cp.power, z)):
    ufunc.at(table, long[:4], 1)
use(cp.bitwise_xor.reduce(long), cp.hypot.accumulate(double), cp.bincount(long))
use(cp.histogram(square, weights=square)[0], cp.interp(half, double, z))

rng = cp.random.default_rng(0)
use(rng.standard_gamma(2, 64, "f2"), rng.beta(1, 2, 64), rng.poisson(3, 64))
use(rng.binomial(9, 0.5, 64), rng.integers(long[:4], dtype="?"))
