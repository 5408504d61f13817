"""Factors stacks of matrices of float64 or complex128, with a launch or two for each column."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from .creation import ascontiguousarray, empty, zeros
from .kernels import ElementwiseKernel

if TYPE_CHECKING:
    from .array import Array

# Cholesky's columns come in panels of so many. A product applies the earlier panels to each.
_PANEL = 64

_REAL = """
typedef double T;
__device__ T conjugate(T x) { return x; }
__device__ double real_part(T x) { return x; }
__device__ double magnitude(T x) { return fabs(x); }
"""
_COMPLEX = """
typedef pycuda::complex<double> T;
__device__ T conjugate(T x) { return T(x.real(), -x.imag()); }
__device__ double real_part(T x) { return x.real(); }
__device__ double magnitude(T x) { return fabs(x.real()) + fabs(x.imag()); }
"""

# Each kernel's parameters and statements. A range gives the number of threads.
_KERNELS = {
    # Row `first + j` of the factors `u`, from a panel of rows of `length` that start on the
    # diagonal. Every thread computes the diagonal element for itself.
    "cholesky_row": (
        "const T *panel, T *u, bool *failed, long long order, long long first, int rows, int j",
        """
        long long length = order - first, matrix = i / (length - j), column = j + i % (length - j);
        const T *given = panel + (matrix * rows + j) * length;
        T *factor = u + (matrix * order + first) * order + first;
        T value = given[column];
        double square = real_part(given[j]);
        for (int k = 0; k < j; k++) {
            T above = factor[k * order + j];
            value -= conjugate(above) * factor[k * order + column];
            square -= real_part(conjugate(above) * above);
        }
        if (column == j && square <= 0)
            failed[matrix] = true;
        factor[j * order + column] = column == j ? T(sqrt(square)) : value / sqrt(square)
        """,
    ),
    # Moves the pivot's row of the systems that are `left` into `u`, and writes the others to
    # `next` without their first unknown. The first row takes the pivot's place.
    "eliminate": (
        "const T *left, const long long *pivots, T *next, double *sizes, T *u, bool *failed, "
        "long long order, long long rows, long long width",
        """
        long long matrix = i / (rows * width), row = i / width % rows, column = i % width;
        long long pivot = pivots[matrix], done = order - rows;
        const T *system = left + matrix * rows * width, *chosen = system + pivot * width;
        if (row == 0) {
            u[(matrix * order + done) * (width + done) + done + column] = chosen[column];
            if (column == 0 && magnitude(chosen[0]) == 0)
                failed[matrix] = true;
        } else if (column > 0) {
            const T *own = system + (row == pivot ? 0 : row) * width;
            T value = own[column] - own[0] / chosen[0] * chosen[column];
            long long place = matrix * (rows - 1) + row - 1;
            next[place * (width - 1) + column - 1] = value;
            if (column == 1)
                sizes[place] = magnitude(value);
        }
        """,
    ),
    # Writes unknown k of the triangular systems `u` to `x`, and takes it out of the rows above.
    "substitute": (
        "T *u, T *x, long long order, long long sides, long long k",
        """
        long long matrix = i / ((k + 1) * sides), row = i / sides % (k + 1), side = i % sides;
        T *own = u + (matrix * order + row) * (order + sides);
        const T *last = u + (matrix * order + k) * (order + sides);
        T unknown = last[order + side] / last[k];
        if (row == k)
            x[(matrix * order + k) * sides + side] = unknown;
        else
            own[order + side] -= own[k] * unknown
        """,
    ),
}


@functools.cache
def _kernel(name: str, kind: str) -> ElementwiseKernel:
    parameters, statements = _KERNELS[name]
    preamble, c_type = (_COMPLEX, "pycuda::complex<double>") if kind == "c" else (_REAL, "double")
    parameters = parameters.replace("T *", f"{c_type} *")
    return ElementwiseKernel(parameters, statements, name=name, preamble=preamble)


def upper_cholesky(a: Array) -> tuple[Array, Array]:
    """Return the factors of the upper triangles of a, and which are not positive definite."""
    count, order, _ = a.shape
    u, failed = zeros(a.shape, a.dtype, device=a.device), zeros(count, bool, device=a.device)
    factor_row = _kernel("cholesky_row", a.dtype.kind)
    for first in range(0, order if count else 0, _PANEL):
        rows = min(_PANEL, order - first)
        panel, above = a[:, first : first + rows, first:], u[:, :first, first:]
        if first:
            panel = panel - above[:, :, :rows].conj().mT @ above
        panel = ascontiguousarray(panel)
        for j in range(rows):
            threads = slice(count * (order - first - j))
            factor_row(panel, u, failed, order, first, rows, j, range=threads)
    return u, failed


def solve_augmented(systems: Array) -> tuple[Array, Array]:
    """Solve matrices that have their right sides as further columns, and say which are singular."""
    (count, order, width), dtype, device = systems.shape, systems.dtype, systems.device
    sides, failed = width - order, zeros(count, bool, device=device)
    x = empty((count, order, sides), dtype, device=device)
    if systems.size == 0:
        return x, failed
    eliminate, substitute = (_kernel(name, dtype.kind) for name in ("eliminate", "substitute"))
    left, u = ascontiguousarray(systems), empty(systems.shape, dtype, device=device)
    sizes = abs(left[:, :, 0])
    for rows in range(order, 0, -1):
        pivots, length = sizes.argmax(axis=1), rows + sides
        rest = empty((count, rows - 1, length - 1), dtype, device=device)
        sizes = empty((count, rows - 1), float, device=device)
        threads = slice(left.size)
        eliminate(left, pivots, rest, sizes, u, failed, order, rows, length, range=threads)
        left = rest
    for k in reversed(range(order if sides else 0)):
        substitute(u, x, order, sides, k, range=slice(count * (k + 1) * sides))
    return x, failed
