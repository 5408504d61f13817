"""NumPy's Generator."""

from __future__ import annotations

import operator
import os
import threading
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _discrete, _selection
from ._basic import Basic
from ._continuous import Continuous
from ._discrete import Discrete
from ._draw import Source
from ._multivariate import Multivariate

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from cupola._arrays.annotations import Operand, Shape
    from cupola._arrays.array import Array

    from ._draw import Seed

_spawning = threading.Lock()
os.register_at_fork(
    before=_spawning.acquire, after_in_parent=_spawning.release, after_in_child=_spawning.release
)


class Generator(Basic, Continuous, Discrete, Multivariate):
    """A stream of random numbers from Philox4x32-10, with the methods of NumPy's generator.

    A draw returns a device array, which is 0-d if there is no `size`. Its parameters may be
    arrays, on the host or the device. Copying or pickling a generator saves its place.
    """

    _children = 0

    def integers(
        self,
        low: Operand,
        high: Operand | None = None,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
        endpoint: bool = False,
        **options: Any,
    ) -> Array:
        """Return integers from `low` to below `high`, or from 0 to below a lone `low`.

        With `endpoint`, the upper bound is included. They are int64, or `dtype`.
        """
        return _discrete.integers(self, low, high, size, dtype, endpoint, **options)

    def choice(
        self,
        a: Operand,
        size: Shape | None = None,
        replace: bool = True,
        p: Operand | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Array:
        """Return a sample of the slices of `a` along axis, or of `range(a)` for an integer.

        `p` has the probability of each. The sample is in random order whatever `shuffle` says.
        """
        return _selection.choice(self, a, size, replace, p, axis)

    def permutation(self, x: Operand, axis: int = 0) -> Array:
        """Return a copy of x in random order along axis, or `range(x)` so for an integer."""
        return _selection.permutation(self, x, axis)

    def permuted(self, x: Operand, *, axis: int | None = None, out: Array | None = None) -> Array:
        """Return x with each row along axis in an order of its own, or with all elements mixed."""
        return _selection.permuted(self, x, axis, out)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Put an array in random order along axis, in place. A list or NumPy array will do too."""
        _selection.shuffle(self, x, axis)

    def spawn(self, n_children: int) -> list[Generator]:
        """Return generators that are independent of this one and of all its other children."""
        count = operator.index(n_children)
        if count < 0:
            raise ValueError(f"n_children must not be negative, but is {count}")
        with _spawning:
            first = self._children
            self._children += count
        entropy = self._state[:2].view(np.uint32)
        return [
            type(self)(np.random.SeedSequence(entropy, spawn_key=(child,)))
            for child in range(first, first + count)
        ]


def default_rng(seed: Seed | Source = None) -> Generator:
    """Return a generator that starts from `seed`, or from the system's entropy for None.

    Different seeds give independent streams, such as `[42, rank]` for each process of a job.
    A generator is returned as it is, and a RandomState shares its stream with the result.
    """
    if isinstance(seed, Generator):
        return seed
    if not isinstance(seed, Source):
        return Generator(seed)
    generator = Generator(0)
    generator._state = seed._state
    return generator
