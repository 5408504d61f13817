"""The sparse matrix: where it can come from, and what it can become."""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING, Any

from cupola import _core
from cupola._arrays import namespace as xp

if TYPE_CHECKING:
    from numpy.typing import DTypeLike
    from typing_extensions import Self

    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array


def _two_extents(shape: Any) -> tuple[int, int]:
    extents = tuple(operator.index(extent) for extent in shape)
    if len(extents) != 2:
        raise ValueError(f"a sparse matrix has two axes, so its shape cannot be {extents}")
    return extents[0], extents[1]


def _extent_for(indices: Any) -> int:
    return max(int(xp.max(indices)) + 1, 0) if indices.size else 0


class SparseMatrix(_core.SparseBase):
    """A sparse matrix of float32 or float64 on the device. It never changes.

    `matrix` is in any of SciPy's or CuPy's sparse formats, or is a dense 2-D array. By default
    floats keep their precision, and integers become float64.
    """

    ndim = 2
    # Makes NumPy and cupola arrays leave `x @ matrix` to __rmatmul__.
    __array_ufunc__ = None

    def __new__(cls, matrix: Any, dtype: DTypeLike | None = None) -> Self:
        if isinstance(matrix, SparseMatrix):
            dtype = matrix.dtype if dtype is None else dtype
            return cls.from_csr(*matrix.to_csr(), matrix.shape, dtype)
        if not hasattr(matrix, "tocoo"):
            dense = xp.asarray(matrix)
            shape = _two_extents(dense.shape)
            rows, columns = xp.nonzero(dense)
            return cls.from_coo(rows, columns, dense[rows, columns], shape, dtype)
        shape = _two_extents(matrix.shape)
        if matrix.format == "csr":
            # The arrays may have room to spare.
            used = slice(int(matrix.indptr[-1]))
            return cls.from_csr(
                matrix.indptr, matrix.indices[used], matrix.data[used], shape, dtype
            )
        entries = matrix.tocoo(copy=False)
        return cls.from_coo(entries.row, entries.col, entries.data, shape, dtype)

    @classmethod
    def from_csr(
        cls,
        indptr: Operand,
        indices: Operand,
        data: Operand,
        shape: tuple[int, int] | None = None,
        dtype: DTypeLike | None = None,
    ) -> Self:
        """Row i has the columns `indices[indptr[i]:indptr[i + 1]]`, with those values of `data`.

        They may be unsorted, and repeats are added. The default shape is the least that fits.
        """
        if shape is None:
            indptr, indices = xp.asarray(indptr), xp.asarray(indices)
            shape = max(indptr.size - 1, 0), _extent_for(indices)
        return cls._build(True, *_two_extents(shape), indptr, indices, data, dtype=dtype)

    @classmethod
    def from_coo(
        cls,
        row: Operand,
        col: Operand,
        data: Operand,
        shape: tuple[int, int] | None = None,
        dtype: DTypeLike | None = None,
    ) -> Self:
        """Entry k is `data[k]`, at `row[k]` and `col[k]`.

        They may be unsorted, and repeats are added. The default shape is the least that fits.
        """
        if shape is None:
            row, col = xp.asarray(row), xp.asarray(col)
            shape = _extent_for(row), _extent_for(col)
        return cls._build(False, *_two_extents(shape), row, col, data, dtype=dtype)

    @functools.cached_property
    def T(self) -> Self:
        """The transpose: a second matrix, which is made on first use and then kept."""
        indptr, indices, data = self.to_csr()
        rows = xp.searchsorted(indptr[1:], xp.arange(self.nnz), side="right")
        return self.from_coo(indices, rows, data, self.shape[::-1])

    def __rmatmul__(self, x: Operand) -> Array:
        if isinstance(x, SparseMatrix):
            return NotImplemented
        return (self.T @ xp.asarray(x).T).T

    def to_scipy(self) -> Any:
        """Return a copy on the host, as a scipy.sparse.csr_array."""
        from scipy.sparse import csr_array

        indptr, indices, data = (array.get() for array in self.to_csr())
        return csr_array((data, indices, indptr), self.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_csr, (*self.to_csr(), self.shape)

    def __repr__(self) -> str:
        rows, columns = self.shape
        return (
            f"<{type(self).__name__} {rows} x {columns} of {self.dtype}, "
            f"{self.nnz} entries as {self.layout}>"
        )
