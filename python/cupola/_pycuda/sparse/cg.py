"""Conjugate gradients."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import cupola
from cupola._core import arrays as _core
from cupola.sparse import ConvergenceError, Solution

from ..gpuarray import GPUArray
from ._product import SparseProduct
from .operator import DiagonalPreconditioner, IdentityOperator

if TYPE_CHECKING:
    from collections.abc import Callable

__all__ = ["CGStateContainer", "ConvergenceError", "solve_pkt_with_cg"]


def _as_gpuarray(array: Any) -> Any:
    return _core.broadcast(array, array.shape, like=GPUArray(0, array.dtype))


def _unwrap(operator: Any) -> Any:
    """Return what cupola.sparse.cg runs without Python, unless a subclass changes the call."""
    call = type(operator).__call__
    if call is SparseProduct.__call__:
        return operator._matrix
    if call is DiagonalPreconditioner.__call__:
        return operator.diagonal
    # An operator may write into its argument, or hand its pointer to a kernel.
    return lambda x: operator(_as_gpuarray(x.copy()))


class CGStateContainer:
    """A solver for one operator: `reset` gives it a right-hand side, and `run` solves."""

    def __init__(self, operator: Any, precon: Any = None, pagelocked_allocator: Any = None) -> None:
        self.operator, self.pagelocked_allocator = operator, pagelocked_allocator
        self.precon = precon or IdentityOperator(operator.dtype, operator.shape[0])
        self.rhs: Any = None
        self.x: Any = None

    def reset(self, rhs: Any, x: Any = None) -> None:
        """Set the right-hand side and the initial guess. A run writes its solution into `x`."""
        self.rhs, self.x = rhs, x

    def run(self, max_iterations: int | None = None, tol: float = 1e-7) -> Any:
        """Return the solution, once the residual is at most `tol` times the right-hand side."""
        self._solve(max_iterations, tol, None)
        return self.x

    def _solve(
        self, max_iterations: int | None, tol: float, callback: Callable[..., None] | None
    ) -> Solution:
        if self.rhs is None:
            raise cupola.LogicError("there is no right-hand side yet; call reset(rhs) first")
        is_identity = type(self.precon).__call__ is IdentityOperator.__call__
        # PyCUDA solves whatever converges, such as a negative definite matrix.
        solution = cupola.sparse.cg(
            _unwrap(self.operator),
            self.rhs,
            self.x,
            rtol=tol,
            maxiter=max_iterations,
            preconditioner=None if is_identity else _unwrap(self.precon),
            callback=callback,
            check=False,
        )
        if self.x is None:
            self.x = _as_gpuarray(solution.x)
        else:
            self.x[...] = solution.x
        return solution


def _print_progress(iteration: int, residual: float, x: Any) -> None:
    print(f"iteration {iteration}: residual {residual:g}")


def solve_pkt_with_cg(
    pkt_spmv: Any,
    b: Any,
    precon: Any = None,
    x: Any = None,
    tol: float = 1e-7,
    max_iterations: int | None = None,
    debug: bool = False,
    pagelocked_allocator: Any = None,
) -> tuple[Any, int, int]:
    """Return the solution, the number of iterations, and that of true residuals computed.

    `x` is an initial guess, and is not changed. `debug` prints the residual of each iteration.
    """
    solver = CGStateContainer(pkt_spmv, precon, pagelocked_allocator)
    solver.reset(pkt_spmv.permute(b), None if x is None else pkt_spmv.permute(x))
    solution = solver._solve(max_iterations, tol, _print_progress if debug else None)
    return pkt_spmv.unpermute(solver.x), solution.iterations, solution.confirmations
