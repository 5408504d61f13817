from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from typing_extensions import Self

from cupola._arrays.annotations import Operand
from cupola._arrays.array import Array
from cupola._core.contexts import Stream

class SparseBase:
    @classmethod
    def _build(
        cls,
        is_csr: bool,
        row_count: int,
        column_count: int,
        rows: Operand,
        columns: Operand,
        values: Operand,
        /,
        *,
        dtype: DTypeLike | None,
    ) -> Self: ...
    def _scale(self, factor: Any, /) -> Self: ...
    def _add(self, other: SparseBase, /) -> Self: ...
    def _subtract(self, other: SparseBase, /) -> Self: ...
    def _conjugate(self) -> Self: ...
    def _transpose(self, conjugates: bool, /) -> Self: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def nnz(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def layout(self) -> str: ...
    @property
    def is_symmetric(self) -> bool: ...
    @property
    def is_hermitian(self) -> bool: ...
    def dot(self, x: Operand, out: Array | None = None, stream: Stream | None = None) -> Array: ...
    def __matmul__(self, x: Operand, /) -> Array: ...
    def diagonal(self) -> Array: ...
    def to_csr(self) -> tuple[Array, Array, Array]: ...

def solve_cg(
    a: Any,
    b: Operand,
    guess: Operand | None,
    rtol: float,
    atol: float,
    max_iterations: int,
    preconditioner: Any,
    jacobi: bool,
    skip_checks: bool,
    capture: bool,
    callback: Callable[[int, float, Array], object] | None,
    callback_interval: int,
    all_reduce: Callable[[Array], object] | None,
    restart: int,
    /,
) -> tuple[Array, Array, float, NDArray[np.float64], int, str | None]: ...

solve_gmres = solve_cg
solve_bicgstab = solve_cg
