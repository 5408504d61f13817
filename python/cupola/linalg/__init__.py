"""numpy.linalg on the device. Leading axes are stacks of matrices.

Calls that can raise LinAlgError wait for the device, and name the first bad matrix of a stack.
"""

# ruff: noqa: F403, F405

from numpy.linalg import LinAlgError

from cupola._arrays.public import claim_functions as _claim_functions
from cupola._lazy import explain_missing_names as _explain_missing_names

from ._factorisations import *
from ._least_squares import *
from ._norms import *
from ._products import *

__all__ = [
    "LinAlgError", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals",
    "eigvalsh", "inv", "lstsq", "matmul", "matrix_norm", "matrix_power", "matrix_rank",
    "matrix_transpose", "multi_dot", "norm", "outer", "pinv", "qr", "slogdet", "solve", "svd",
    "svdvals", "tensordot", "tensorinv", "tensorsolve", "trace", "vecdot", "vector_norm",
]  # fmt: skip

_claim_functions(
    __name__, {n: globals()[n] for n in __all__ if globals()[n].__module__.startswith(__name__)}
)
_explain_missing_names(
    globals(),
    {
        "bicgstab cg gmres": "use cupola.sparse.{name}",
        "cho_factor cho_solve lu_factor lu_solve solve_triangular": "use cupola.linalg.solve",
        "dot einsum inner kron": "use cupola.{name}",
        "expm logm lu null_space schur sqrtm": (
            "scipy.linalg has it for host data, which .get() gives"
        ),
    },
)
