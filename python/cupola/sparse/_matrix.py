"""The sparse matrix: where it can come from, and what it can become."""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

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


def _as_number(given: Any) -> Any:
    """Return a Python or NumPy number, or None if `given` is none."""
    if getattr(given, "shape", None) == ():
        given = np.asarray(given.get() if hasattr(given, "get") else given)[()]
    return given if isinstance(given, int | float | complex | np.number | np.bool_) else None


def _as_factor(given: Any) -> Any:
    if (number := _as_number(given)) is None:
        raise TypeError(
            f"* and / scale a sparse matrix by a number, not by a {type(given).__name__}; "
            "use @ for the product with a vector"
        )
    return number


def _as_term(given: Any) -> SparseMatrix | None:
    """Return the other matrix of a sum, or None for the number 0, with which `sum` starts."""
    if isinstance(given, SparseMatrix):
        return given
    if hasattr(given, "tocoo"):
        return SparseMatrix(given)
    number = _as_number(given)
    if number is None:
        raise TypeError(
            f"+ and - take two sparse matrices, not one and a {type(given).__name__}; "
            "make a SparseMatrix of a dense array first"
        )
    if number != 0:
        raise NotImplementedError(
            "adding a number to a sparse matrix would fill it; to shift its diagonal, "
            "add a multiple of scipy.sparse.eye_array(n)"
        )
    return None


class SparseMatrix(_core.SparseBase):
    """A sparse matrix of real or complex floats on the device. It never changes.

    `matrix` is in any of SciPy's or CuPy's sparse formats, or is a dense 2-D array. By default
    floats keep their precision, and integers become float64.
    """

    ndim = 2
    # Makes NumPy and cupola arrays leave `x @ matrix` and `x * matrix` to the reflected methods.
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
        return self._transpose(False)

    @functools.cached_property
    def H(self) -> Self:
        """The conjugate transpose, which is kept in the same way."""
        return self._transpose(True) if self.dtype.kind == "c" else self.T

    def transpose(self, axes: tuple[int, int] | None = None, copy: bool = False) -> Self:
        """Return `T`. A matrix never changes, so `copy` makes no difference, here or elsewhere."""
        if axes is not None and tuple(axes) != (1, 0):
            raise ValueError(
                f"a sparse matrix can only swap its two axes, so axes cannot be {axes}"
            )
        return self.T

    def conj(self, copy: bool = True) -> Self:
        """Return the matrix of the complex conjugates."""
        return self._conjugate() if self.dtype.kind == "c" else self

    conjugate = conj

    def astype(self, dtype: DTypeLike, casting: Any = "unsafe", copy: bool = True) -> Self:
        """Return the matrix with its values converted, as an array's would be."""
        if np.dtype(dtype) == self.dtype:
            return self
        indptr, indices, data = self.to_csr()
        return self.from_csr(
            indptr, indices, data.astype(dtype, casting=casting), self.shape, dtype
        )

    def __mul__(self, factor: Any) -> Self:
        return self._scale(_as_factor(factor))

    __rmul__ = __mul__

    def __truediv__(self, divisor: Any) -> Self:
        divisor = _as_factor(divisor)
        if isinstance(divisor, np.generic):
            # Its reciprocal must not be rounded to less than the result's precision.
            divisor = divisor.astype(np.result_type(self.dtype, divisor))
        return self._scale(1 / divisor)

    def __neg__(self) -> Self:
        return self._scale(-1)

    def __add__(self, other: Any) -> Self:
        term = _as_term(other)
        return self if term is None else self._add(term)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Self:
        term = _as_term(other)
        return self if term is None else self._subtract(term)

    def __rsub__(self, other: Any) -> SparseMatrix:
        term = _as_term(other)
        return -self if term is None else term._subtract(self)

    def __rmatmul__(self, x: Operand) -> Array:
        if hasattr(x, "tocoo"):
            return self.dot(x)  # which explains the refusal
        return (self.T @ xp.asarray(x).T).T

    def matvec(self, x: Any) -> Any:
        """Return A @ x for a vector or one column, on the host if x is there.

        This and the next three methods are those of SciPy's LinearOperator.
        """
        if np.shape(x)[1:] not in ((), (1,)):
            raise ValueError(f"expected a vector or one column, not the shape {np.shape(x)}")
        return self._multiply_beside(x)

    def matmat(self, X: Any) -> Any:
        """Return A @ X for a 2-D array, on the host if X is there."""
        if np.ndim(X) != 2:
            raise ValueError(f"expected a 2-D array, not the shape {np.shape(X)}")
        return self._multiply_beside(X)

    def rmatvec(self, x: Any) -> Any:
        """Return `H.matvec(x)`."""
        return self.H.matvec(x)

    def rmatmat(self, X: Any) -> Any:
        """Return `H.matmat(X)`."""
        return self.H.matmat(X)

    def _multiply_beside(self, x: Any) -> Any:
        product = self.dot(x)
        return product.get() if isinstance(x, np.ndarray | list | tuple) else product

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
