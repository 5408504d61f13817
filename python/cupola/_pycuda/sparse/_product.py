"""What PyCUDA's two sparse formats share. Here both are a cupola.sparse.SparseMatrix."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cupola.sparse import SparseMatrix

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


class SparseProduct:
    """A sparse matrix that is called with a vector."""

    def __init__(self, mat: Any, dtype: DTypeLike) -> None:
        self._matrix = SparseMatrix(mat, dtype)
        self.shape, self.dtype = self._matrix.shape, self._matrix.dtype

    def __call__(self, x: Any, y: Any = None) -> Any:
        """Return the product with `x`, which is added to `y` if that is given."""
        if y is None:
            return self._matrix @ x
        y += self._matrix @ x
        return y
