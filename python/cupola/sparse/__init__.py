"""Sparse matrices on the device, and conjugate gradients.

>>> matrix = cupola.sparse.SparseMatrix(scipy_matrix)
>>> solution = cupola.sparse.cg(matrix, b, rtol=1e-8, preconditioner="jacobi")
>>> matrix @ solution.x
"""

from cupola.sparse._matrix import SparseMatrix
from cupola.sparse._solver import ConvergenceError, Solution, cg

__all__ = ["ConvergenceError", "Solution", "SparseMatrix", "cg"]

for _public in (ConvergenceError, Solution, SparseMatrix, cg):
    _public.__module__ = __name__
