"""The sparse matrix that solve_pkt_with_cg takes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._product import SparseProduct

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


class PacketedSpMV(SparseProduct):
    """Multiplies vectors by `mat`. The unknowns keep their order, so no partitioner is needed."""

    def __init__(self, mat: Any, is_symmetric: bool, dtype: DTypeLike) -> None:
        super().__init__(mat, dtype)

    def permute(self, x: Any) -> Any:
        """Return a copy of `x` in the order that the product uses."""
        return x.copy()

    def unpermute(self, x: Any) -> Any:
        """Return a copy of `x` in the order of the original matrix."""
        return x.copy()
