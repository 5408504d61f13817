"""Sparse matrices on the device, and iterative solvers.

>>> matrix = cupola.sparse.SparseMatrix(scipy_matrix)
>>> solution = cupola.sparse.cg(matrix, b, rtol=1e-8, preconditioner="jacobi")
>>> matrix @ solution.x
"""

from cupola.sparse._matrix import SparseMatrix
from cupola.sparse._solver import ConvergenceError, Solution, bicgstab, cg, gmres

__all__ = ["ConvergenceError", "Solution", "SparseMatrix", "bicgstab", "cg", "gmres"]

for _public in (ConvergenceError, Solution, SparseMatrix, bicgstab, cg, gmres):
    _public.__module__ = __name__
