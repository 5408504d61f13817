"""A sparse matrix of any structure."""

from ._product import SparseProduct


class CoordinateSpMV(SparseProduct):
    """Multiplies vectors by `mat`, which may be in any of SciPy's sparse formats."""
