"""NumPy's older interface, on the same stream as the Generator's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _discrete, _selection
from ._basic import Basic
from ._continuous import Continuous
from ._discrete import Discrete
from ._draw import initial_state
from ._multivariate import Multivariate

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from cupola._arrays.annotations import Operand, Shape
    from cupola._arrays.array import Array

    from ._draw import Seed

_ALGORITHM = "Philox4x32-10"
_FIELDS = ("seed", "sequence", "position")


class RandomState(Basic, Continuous, Discrete, Multivariate):
    """A stream of random numbers with the methods of NumPy's RandomState.

    A seed gives the values that it gives a Generator, and not NumPy's. A draw returns a device
    array, which is 0-d if there is no `size`.
    """

    _allows_reversed_bounds = True

    def __init__(self, seed: Seed = None) -> None:
        self.seed(seed)

    def seed(self, seed: Seed = None) -> None:
        """Start again from `seed`, or from the system's entropy for None."""
        # The array is replaced whole, so that another thread's draw never sees half of a seed.
        self._state, self._is_seeded = initial_state(seed), seed is not None

    def get_state(self, legacy: bool = True) -> dict[str, Any]:
        """Return the place in the stream for `set_state`, as a dict whatever `legacy` says."""
        return {
            "bit_generator": _ALGORITHM,
            "state": dict(zip(_FIELDS, self._state.tolist(), strict=True)),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Go to a place in a stream that `get_state` returned."""
        if not isinstance(state, dict) or state.get("bit_generator") != _ALGORITHM:
            raise ValueError("the state must come from cupola.random's get_state, not from NumPy's")
        self._state = np.array([state["state"][field] for field in _FIELDS], np.uint64)
        self._is_seeded = True

    def random_sample(self, size: Shape | None = None, dtype: DTypeLike | None = None) -> Array:
        """Return floats that are uniform in [0, 1): float64, or `dtype`."""
        return self.random(size, dtype)

    def rand(self, *args: int, dtype: DTypeLike | None = None) -> Array:
        """Return floats that are uniform in [0, 1), in the shape that the arguments spell."""
        return self.random(args, dtype)

    def randn(self, *args: int, dtype: DTypeLike | None = None) -> Array:
        """Return standard normal floats, in the shape that the arguments spell."""
        return self.standard_normal(args, dtype)

    def randint(
        self,
        low: Operand,
        high: Operand | None = None,
        size: Shape | None = None,
        dtype: DTypeLike = int,
    ) -> Array:
        """Return integers from `low` to below `high`, or from 0 to below a lone `low`."""
        return _discrete.integers(self, low, high, size, dtype, False)

    def choice(
        self, a: Operand, size: Shape | None = None, replace: bool = True, p: Operand | None = None
    ) -> Array:
        """Return a sample of the vector `a`, or of `range(a)`, with the probabilities `p`."""
        if (a.ndim if hasattr(a, "ndim") else np.ndim(a)) > 1:
            raise ValueError("a must be a vector or an integer; a Generator's choice takes an axis")
        return _selection.choice(self, a, size, replace, p, 0)

    def permutation(self, x: Operand) -> Array:
        """Return a copy of x in random order along its first axis, or `range(x)` so."""
        return _selection.permutation(self, x, 0)

    def shuffle(self, x: Any) -> None:
        """Put an array or a list in random order along its first axis, in place."""
        _selection.shuffle(self, x, 0)
