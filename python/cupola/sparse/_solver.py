"""The iterative solvers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cupola import _core
from cupola._arrays import namespace as xp
from cupola.errors import Error
from cupola.sparse._matrix import SparseMatrix

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import NDArray

    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array


class Solution:
    """What a solver found. Residuals are 2-norms of b - A x."""

    x: Array
    """The solution or, without convergence, the iterate with the least residual."""
    last: Array
    """The last iterate, from which `cg` should go on."""
    residual: float
    """The true residual of `x`."""
    history: NDArray[np.float64]
    """The residual of the guess, and then of each iterate."""
    confirmations: int
    """How often the true residual was computed."""

    def __init__(
        self,
        x: Array,
        last: Array,
        residual: float,
        history: NDArray[np.float64],
        confirmations: int,
    ) -> None:
        self.x, self.last, self.residual = x, last, residual
        self.history, self.confirmations = history, confirmations

    @property
    def iterations(self) -> int:
        """How many iterations ran."""
        return len(self.history) - 1

    def __repr__(self) -> str:
        return f"<Solution after {self.iterations} iterations, residual {self.residual:.3g}>"


class ConvergenceError(Error, RuntimeError):
    """The tolerance was not reached. `solution` holds the best that was."""

    def __init__(self, message: str = "no convergence", solution: Solution | None = None) -> None:
        super().__init__(message)
        self.solution = solution


def _on_host(function: Callable[[Any], Any]) -> Callable[[Array], Any]:
    return lambda x: function(x.get())


def _is_from_scipy(given: Any) -> bool:
    return any(kind.__module__.startswith("scipy.sparse.linalg") for kind in type(given).__mro__)


def _as_operator(given: Any) -> Any:
    """Return a SparseMatrix, a function, or a vector that stands for a diagonal."""
    if isinstance(given, SparseMatrix):
        return given
    if callable(given):
        return _on_host(given) if _is_from_scipy(given) else given
    if not hasattr(given, "tocoo"):
        given = xp.asarray(given)
        if given.ndim == 1:
            return given
    return SparseMatrix(given)


def cg(
    A: Any,
    b: Operand,
    x0: Operand | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    preconditioner: Any = None,
    callback: Callable[[int, float, Array], object] | None = None,
    callback_interval: int = 1,
    check: bool = True,
    capture: bool = False,
    all_reduce: Callable[[Array], object] | None = None,
) -> Solution:
    """Solve A x = b by conjugate gradients, for a symmetric or Hermitian positive definite A.

    It stops when the true residual is at most `max(rtol * norm(b), atol)`, and raises
    ConvergenceError if that takes more than `maxiter` iterations (default: ten an unknown) or
    rounding does not allow it. A matrix that does not suit the method raises ValueError.

    A: a SparseMatrix, anything that makes one, or a function from a device vector to its product.
    preconditioner: "jacobi", or an approximate inverse of A: of one of those kinds, or a vector
        that holds its diagonal.
    callback: gets the iteration, its residual and x, after every `callback_interval` iterations.
        Copy x to keep it.
    check: False goes on with a matrix that is not Hermitian or not positive definite.
    capture: the functions only queue device work, the same each time, so replay them as a graph.
    all_reduce: for vectors that are spread over processes. It replaces the values of a small
        device array with their sums over all of them.
    """
    return _solve(_core.solve_cg, **locals())


def gmres(
    A: Any,
    b: Operand,
    x0: Operand | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    preconditioner: Any = None,
    callback: Callable[[int, float, Array], object] | None = None,
    callback_interval: int = 1,
    check: bool = True,
    capture: bool = False,
    all_reduce: Callable[[Array], object] | None = None,
) -> Solution:
    """Solve A x = b by restarted GMRES, for any square A.

    The arguments, the result and the errors are those of `cg`, except as follows.

    restart: the iterations between restarts (default: 20). A larger number tends to need fewer
        in all, but each keeps a vector and makes the later ones slower.
    maxiter: counts iterations of one product each, where SciPy counts restarts.
    check: False lets Jacobi's preconditioner divide by 1 where the diagonal has a zero.
    """
    return _solve(_core.solve_gmres, **locals())


def bicgstab(
    A: Any,
    b: Operand,
    x0: Operand | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    preconditioner: Any = None,
    callback: Callable[[int, float, Array], object] | None = None,
    callback_interval: int = 1,
    check: bool = True,
    capture: bool = False,
    all_reduce: Callable[[Array], object] | None = None,
) -> Solution:
    """Solve A x = b by BiCGSTAB, for any square A. An iteration takes two products.

    The arguments, the result and the errors are those of `cg`, with `check` as in `gmres`. After a
    breakdown it starts again from its best iterate, and raises ConvergenceError if that is in vain.
    """
    return _solve(_core.solve_bicgstab, **locals())


def _solve(
    method: Callable[..., tuple[Any, ...]],
    A: Any,
    b: Operand,
    x0: Operand | None,
    preconditioner: Any,
    **options: Any,
) -> Solution:
    jacobi = isinstance(preconditioner, str)
    if jacobi and preconditioner != "jacobi":
        raise ValueError(f"the only preconditioner with a name is 'jacobi', not {preconditioner!r}")
    for name in ("maxiter", "callback_interval", "restart"):
        if (count := options.get(name)) is not None and count < 1:
            raise ValueError(f"{name} must be at least 1, not {count}")
    b = _as_vector(b)
    if _is_from_scipy(A) and np.dtype(A.dtype).kind == "c":
        b = b.astype(np.result_type(A.dtype, b.dtype), copy=False)
    x, last, residual, history, confirmations, failure = method(
        _as_operator(A),
        b,
        None if x0 is None else _as_vector(x0),
        options["rtol"],
        options["atol"],
        options["maxiter"] or 0,
        None if jacobi or preconditioner is None else _as_operator(preconditioner),
        jacobi,
        not options["check"],
        options["capture"],
        options["callback"],
        options["callback_interval"],
        options["all_reduce"],
        options.get("restart") or 0,
    )
    solution = Solution(x, last, residual, history, confirmations)
    if failure is not None:
        raise ConvergenceError(failure, solution)
    return solution


def _as_vector(given: Operand) -> Array:
    """Also takes one column, as SciPy's solvers do."""
    array = xp.asarray(given)
    return array[:, 0] if array.shape[1:] == (1,) else array
