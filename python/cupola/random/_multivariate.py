"""Distributions of vectors, which lie along a last axis after those of `size`."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola._arrays.arguments import first_device
from cupola._arrays.manipulation import broadcast_to, stack
from cupola._core import arrays as _core
from cupola._core.arrays import ArrayBase

from ._discrete import as_trials
from ._draw import Draw, Source, as_parameter, as_shape, result_shape

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from cupola._arrays.annotations import Operand, Shape
    from cupola._arrays.array import Array


def _share_out(draw: Draw, trials: Array, chances: Array) -> Array:
    """Split the trials between two halves of the outcomes, and those again: a launch a level."""
    *batch, count = chances.shape
    leaves = _core.zeros((*batch, 1 << (count - 1).bit_length()), np.float64, device=draw.device)
    leaves[..., :count] = chances
    leaves[..., count - 1] = _core.maximum(1 - chances[..., :-1].sum(axis=-1), 0)
    levels = [leaves]
    while levels[-1].shape[-1] > 1:
        levels.append(levels[-1][..., ::2] + levels[-1][..., 1::2])
    counts = trials[..., None]
    for whole, parts in zip(levels[:0:-1], levels[-2::-1], strict=True):
        share = _core.where(whole > 0, parts[..., ::2] / whole, 0)
        first = _core.random_counts(draw.state, counts.shape, True, counts, share)
        counts = stack([first, counts - first], axis=-1).reshape(*trials.shape, parts.shape[-1])
    return _core.copy(counts[..., :count], "C")


def _square_root(cov: Any, method: str, check_valid: str, tol: float) -> Any:
    """Return a matrix r, beside cov, for which r.T @ r is cov."""
    from cupola import linalg

    library: Any = linalg if isinstance(cov, ArrayBase) else np.linalg
    if method == "cholesky":
        return library.cholesky(cov).T
    if method == "svd":
        _, values, rows = library.svd(cov)
        is_bad = abs((rows.T * values) @ rows - cov) > tol + tol * abs(cov)
    else:
        values, columns = library.eigh(cov)
        rows, is_bad = columns.T, values < -tol
    if check_valid != "ignore" and is_bad.any():
        message = "the covariance is not symmetric and positive semidefinite"
        if check_valid == "raise":
            raise ValueError(message)
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    # The symmetric root does not depend on the signs that a solver gives to the vectors.
    return (rows.T * abs(values) ** 0.5) @ rows


class Multivariate(Source):
    """The methods that give a vector for each sample."""

    def multinomial(
        self, n: Operand, pvals: Operand, size: Shape | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Return how often each outcome occurs in `n` trials.

        The last axis of `pvals` has the probabilities. The last outcome gets what the others leave.
        """
        trials, chances = as_trials(n), as_parameter(pvals)
        if getattr(chances, "shape", ())[-1:] in ((), (0,)):
            raise ValueError("pvals must have a last axis, with at least one probability")
        shape = result_shape(size, None, getattr(trials, "shape", ()), chances.shape[:-1])
        draw = Draw(self, (*shape, chances.shape[-1]), dtype, counts=True)
        draw.device = first_device(trials, chances)
        is_valid = ((chances >= 0) & (chances <= 1)).all(axis=-1, keepdims=True)
        draw.refuse(~is_valid, "pvals must be from 0 to 1")
        if isinstance(chances, np.ndarray):
            is_over = chances[..., :-1].sum(axis=-1) > 1 + 1e-12
            draw.refuse(is_over, "pvals[..., :-1] adds up to more than 1; normalise it in float64")
        if isinstance(trials, ArrayBase):
            draw.refuse(_core.asarray(trials)[..., None] < 0, "n must not be negative")
        trials, chances = (_core.asarray(x, device=draw.device) for x in (trials, chances))
        return draw.finish(_share_out(draw, broadcast_to(trials, shape), chances))

    def dirichlet(
        self, alpha: Operand, size: Shape | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Return vectors of shares that add up to 1, with means in proportion to `alpha`."""
        weights = as_parameter(alpha)
        if getattr(weights, "ndim", 0) != 1:
            raise ValueError("alpha must be a vector")
        draw = Draw(self, (*as_shape(size), weights.size), dtype, weights)
        if isinstance(weights, np.ndarray):
            draw.not_negative(alpha=weights)
        # Tiny weights would make all the gamma values themselves 0.
        logs = draw.gamma(weights, log=True)
        if weights.size == 0:
            return draw.finish(logs)
        largest = logs.max(axis=-1, keepdims=True)
        shares = _core.exp(logs - largest)
        shares = shares / shares.sum(axis=-1, keepdims=True)
        return draw.finish(_core.where(largest == -np.inf, 0, shares))

    def multivariate_normal(
        self,
        mean: Operand,
        cov: Operand,
        size: Shape | None = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Return normal vectors with that mean and covariance matrix.

        `method` factors the matrix: "svd", "eigh" or "cholesky". If it is not positive
        semidefinite within `tol`, `check_valid` says whether to "warn", "raise" or "ignore".
        """
        if method not in ("svd", "eigh", "cholesky"):
            raise ValueError(f"method must be 'svd', 'eigh' or 'cholesky', not {method!r}")
        if check_valid not in ("warn", "raise", "ignore"):
            raise ValueError(
                f"check_valid must be 'warn', 'raise' or 'ignore', not {check_valid!r}"
            )
        centre, matrix = as_parameter(mean), as_parameter(cov)
        if getattr(centre, "ndim", 0) != 1 or getattr(matrix, "shape", ()) != 2 * centre.shape:
            raise ValueError("mean must be a vector, and cov a square matrix of the same length")
        draw = Draw(self, (*as_shape(size), centre.size), dtype)
        draw.device = first_device(centre, matrix)
        root = _square_root(matrix, method, check_valid, tol)
        root = _core.asarray(root, draw.precision, device=draw.device)
        return draw.finish(draw.normal() @ root + centre)
