"""Linear operators: objects with a dtype and a shape, which are called with a vector."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


class OperatorBase:
    """The base of the operators that the solver takes."""

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        raise NotImplementedError(f"{type(self).__name__} must define dtype")

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        raise NotImplementedError(f"{type(self).__name__} must define shape")


class IdentityOperator(OperatorBase):
    """Returns the vector that it is given."""

    def __init__(self, dtype: DTypeLike, n: int) -> None:
        self._dtype, self.n = np.dtype(dtype), n

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._dtype

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return self.n, self.n

    def __call__(self, operand: Any) -> Any:
        return operand


class DiagonalPreconditioner(OperatorBase):
    """Multiplies by `diagonal`. For Jacobi's method, pass the reciprocals of the matrix's own."""

    def __init__(self, diagonal: Any) -> None:
        self.diagonal = diagonal

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self.diagonal.dtype

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.diagonal), len(self.diagonal)

    def __call__(self, operand: Any) -> Any:
        return self.diagonal * operand
