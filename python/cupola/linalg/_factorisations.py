"""The calls that the C library computes, with NumPy's signatures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cupola._core import arrays as _core
from cupola.errors import _NeedsGpuError

if TYPE_CHECKING:
    from collections.abc import Callable

    from cupola._arrays.annotations import Operand
    from cupola._arrays.array import Array

__all__ = [
    "cholesky", "det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "qr", "slogdet", "solve", "svd",
    "svdvals",
]  # fmt: skip


class EigResult(NamedTuple):
    """Eigenvalues, and the matching unit vectors as columns."""

    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    """Real eigenvalues in ascending order, and the matching orthonormal vectors as columns."""

    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    """Orthonormal columns, and an upper triangle."""

    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    """A determinant as sign * exp(logabsdet)."""

    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    """A matrix as U * S @ Vh, with S descending."""

    U: Array
    S: Array
    Vh: Array


def _lower_cholesky(a: Any, upper: bool) -> Any:
    lower = np.linalg.cholesky(a.swapaxes(-1, -2) if upper else a)
    return lower.swapaxes(-1, -2) if upper else lower


def _complex_eig(a: Any, vectors: bool) -> Any:
    values, columns = np.linalg.eig(a)
    dtype = np.result_type(values, np.complex64)
    return values.astype(dtype), columns.astype(dtype) if vectors else None


# What each function of the extension does, in NumPy's terms.
_ON_HOST: dict[Any, Callable[..., Any]] = {
    _core.cholesky: _lower_cholesky,
    _core.det: np.linalg.det,
    _core.eig: _complex_eig,
    _core.eigh: lambda a, upper, _: np.linalg.eigh(a, "U" if upper else "L"),
    _core.inv: np.linalg.inv,
    _core.qr: lambda a, complete, _: np.linalg.qr(a, "complete" if complete else "reduced"),
    _core.qr_raw: lambda a: np.linalg.qr(a, "raw"),
    _core.slogdet: np.linalg.slogdet,
    _core.solve: lambda a, b: (
        np.linalg.solve(a, b.reshape((1,) * (a.ndim - 2) + (-1, 1)))[..., 0]
        if b.ndim == 1
        else np.linalg.solve(a, b[(None,) * (a.ndim - b.ndim)])
    ),
    _core.svd: lambda a, complete, vectors: np.linalg.svd(a, complete and vectors),
}


def _call(function: Any, operands: tuple[Operand, ...], *flags: bool) -> Any:
    try:
        return function(*operands, *flags)
    except _NeedsGpuError:
        pass
    from cupola._routines import on_host

    return on_host.factor(lambda *arrays: _ON_HOST[function](*arrays, *flags), *operands)


def solve(a: Operand, b: Operand) -> Array:
    """Return the x with a @ x == b, where b is one vector or a stack of matrices.

    Raises LinAlgError if a is singular.
    """
    return _call(_core.solve, (a, b))


def inv(a: Operand) -> Array:
    """Return the inverse of a. Raises LinAlgError if a is singular."""
    return _call(_core.inv, (a,))


def det(a: Operand) -> Array:
    """Return the determinant of a."""
    return _call(_core.det, (a,))


def slogdet(a: Operand) -> SlogdetResult:
    """Return the sign of the determinant, and the logarithm of its magnitude."""
    return SlogdetResult(*_call(_core.slogdet, (a,)))


def cholesky(a: Operand, /, *, upper: bool = False) -> Array:
    """Return the lower triangle L with L @ L.conj().T == a, or with `upper` its adjoint.

    Only that triangle of a is read. Raises LinAlgError unless a is positive definite.
    """
    return _call(_core.cholesky, (a,), upper)


def qr(a: Operand, mode: str = "reduced") -> Any:
    """Return Q and R with Q @ R == a. Q is square if `mode` is "complete".

    The mode "r" gives R alone, and "raw" gives Householder's reflectors and their factors.
    """
    if mode == "raw":
        return _call(_core.qr_raw, (a,))
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"mode must be 'reduced', 'complete', 'r' or 'raw', not {mode!r}")
    q, r = _call(_core.qr, (a,), mode == "complete", mode != "r")
    return r if mode == "r" else QRResult(q, r)


def _is_upper(triangle: str) -> bool:
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"UPLO must be 'L' or 'U', not {triangle!r}")
    return triangle.upper() == "U"


def eigh(a: Operand, UPLO: str = "L") -> EighResult:
    """Return the eigenvalues and vectors of a Hermitian matrix, of which one triangle is read."""
    return EighResult(*_call(_core.eigh, (a,), _is_upper(UPLO), True))


def eigvalsh(a: Operand, UPLO: str = "L") -> Array:
    """Return the eigenvalues of `eigh` alone."""
    return _call(_core.eigh, (a,), _is_upper(UPLO), False)[0]


def eig(a: Operand) -> EigResult:
    """Return the eigenvalues and right vectors of a square matrix. Both are always complex."""
    return EigResult(*_call(_core.eig, (a,), True))


def eigvals(a: Operand) -> Array:
    """Return the eigenvalues of `eig` alone."""
    return _call(_core.eig, (a,), False)[0]


def svd(
    a: Operand, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """Return U, S and Vh, or without `compute_uv` only the singular values S.

    U and Vh are square with `full_matrices`. `hermitian` changes nothing.
    """
    u, s, vh = _call(_core.svd, (a,), full_matrices, compute_uv)
    return SVDResult(u, s, vh) if compute_uv else s


def svdvals(x: Operand, /) -> Array:
    """Return the singular values, in descending order."""
    return svd(x, compute_uv=False)
