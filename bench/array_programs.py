"""Rows that are whole NumPy programs: functions of a namespace `xp` and of arrays.

NumPy would take seconds over the full inputs. So it computes only the start, the middle and the
end of an axis along which the results are independent, from the same stretches of the inputs.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench.checking import TOLERANCES
from bench.libraries import PERIOD, Library, random_values
from bench.model import FULL, Batch, Sizes, Target, row

COMPILING_PEERS = ("cupy", "jax", "torch.compile")
# Cupola's first call may use general kernels while the fused ones compile.
WARM_CALLS = 3
STRETCH = 8
# No axis is longer at tiny sizes.
QUICK_LENGTH = 48
# Libraries round float16 at different steps of a program.
PROGRAM_TOLERANCES = TOLERANCES | {"float16": 1e-2}


@dataclass(frozen=True)
class Input:
    """A random array in [low, high). Inputs that are equal are one array."""

    shape: tuple[int, ...]
    dtype: str = "float32"
    seed: int = 0
    low: float = 0
    high: float = 1
    # Every stretch of the results depends on all of it.
    whole: bool = field(default=False, compare=False)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    def values(self) -> np.ndarray:
        unit = random_values(np.float64, self.seed)[: math.prod(self.shape)]
        return (self.low + (self.high - self.low) * unit).astype(self.dtype)

    def on_host(self, axis: int | None, positions: np.ndarray | None) -> np.ndarray:
        if self.whole or axis is None:
            return np.resize(self.values(), self.shape)
        ranges = [positions if i == axis else np.arange(n) for i, n in enumerate(self.shape)]
        return self.values()[np.ravel_multi_index(np.ix_(*ranges), self.shape) % PERIOD]


@dataclass(frozen=True)
class Program:
    function: Callable[..., Any]
    # Takes a function that shortens lengths for a quick run.
    inputs: Callable[[Callable[[int], int]], list[Input]]
    # The bytes that must move, as a multiple of the first input's.
    passes: float = 0
    # The independent axis of the first input, of the others unless whole, and of the results.
    axis: int | None = 0
    # How many neighbours on that axis a result needs, and whether its ends are neighbours.
    reach: int = 0
    periodic: bool = False
    # The same without assignments to elements, for JAX.
    functional: Callable[..., Any] | None = None

    def sized(self, sizes: Sizes) -> list[Input]:
        return self.inputs(lambda n: n if sizes == FULL else min(n, QUICK_LENGTH))

    def traffic(self, sizes: Sizes) -> int:
        return int(self.passes * self.sized(sizes)[0].nbytes)

    def call(self, lib: Library) -> Callable[..., Any]:
        function = self.functional if self.functional and lib.name == "jax" else self.function
        if lib.name == "torch.compile":
            # It keeps what it compiles with the function's code, which a wrapper would share.
            return functools.partial(lib.compile(function), lib.xp)
        return lib.compile(functools.partial(function, lib.xp))

    def arrays(self, lib: Library, sizes: Sizes) -> list[Any]:
        inputs = self.sized(sizes)
        made = {x: lib.as_xp(lib.cycle(x.values(), x.shape)) for x in dict.fromkeys(inputs)}
        return [made[x] for x in inputs]

    def batch(self, lib: Library, sizes: Sizes) -> Batch:
        call, arrays = self.call(lib), self.arrays(lib, sizes)
        for turn in range(WARM_CALLS):
            results = call(*arrays)
            lib.synchronize()
            if turn == 0:
                self.check(lib, sizes, results)
        arrays = self.arrays(lib, sizes)  # the program may have updated them
        check = functools.partial(self.check, lib, sizes)
        return Batch(lambda: [call(*arrays)], 1, check, self.traffic(sizes))

    def check(self, lib: Library, sizes: Sizes, results: Any) -> bool:
        for key, expected in stretches(self, sizes):
            for result, wanted in zip(as_tuple(results), expected, strict=True):
                compare(np.asarray(lib.download(result[key] if key else result)), wanted)
        return True

    def copy(self, lib: Library, sizes: Sizes) -> Batch:
        """A large copy, counted as so many calls that each moves the program's bytes."""
        source = lib.random(sizes.large)
        lib.copy(source)
        batch = lib.repeat(lambda: lib.copy(source), 2, check=lambda copy: copy[-1] == source[-1])
        batch.calls *= 2 * source.nbytes / self.traffic(sizes)
        return batch


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


@functools.lru_cache(maxsize=1)
def stretches(program: Program, sizes: Sizes) -> list[tuple[tuple[slice, ...], list[np.ndarray]]]:
    """Subscripts of the results, each with NumPy's values there."""
    inputs, axis = program.sized(sizes), program.axis

    def evaluate(positions: np.ndarray | None) -> tuple[Any, ...]:
        return as_tuple(program.function(np, *(x.on_host(axis, positions) for x in inputs)))

    if axis is None:
        return [((), list(map(np.asarray, evaluate(None))))]
    found, length, before = [], inputs[0].shape[axis], (slice(None),) * axis
    for start in (0, length // 2, length - STRETCH):
        positions = np.arange(start - program.reach, start + STRETCH + program.reach)
        if not program.periodic:
            positions = positions[(positions >= 0) & (positions < length)]
        inner = slice(start - positions[0], start - positions[0] + STRETCH)
        expected = [result[(*before, inner)] for result in evaluate(positions % length)]
        found.append(((*before, slice(start, start + STRETCH)), expected))
    return found


def compare(result: np.ndarray, expected: np.ndarray) -> None:
    if (result.shape, result.dtype) != (expected.shape, expected.dtype):
        raise ValueError(
            f"{result.dtype} {result.shape} where NumPy gives {expected.dtype} {expected.shape}"
        )
    wanted = expected.astype(np.float64)
    error, scale = np.abs(result - wanted).max(), np.abs(wanted).max()
    if not error <= PROGRAM_TOLERANCES.get(expected.dtype.name, 0) * scale:
        raise ValueError(f"differs from NumPy by {error:.2g} in values up to {scale:.2g}")


def program(
    name: str,
    title: str,
    target: Target,
    inputs: Callable[[Callable[[int], int]], list[Input]],
    peers: tuple[str, ...] = COMPILING_PEERS,
    limit: Callable[[Library, Sizes], Batch] | None = None,
    **details: Any,
) -> Callable[[Callable[..., Any]], Program]:
    """Declares the decorated function as a row. The details are those of `Program`."""

    def declare(function: Callable[..., Any]) -> Program:
        made = Program(function, inputs, **details)
        bound = made.copy if made.passes else limit
        row(name, title, target, "ms", peers=peers, limit=bound, waited=True)(made.batch)
        return made

    return declare
