"""Random numbers: `rand`, and banks of cuRAND's generators."""

from __future__ import annotations

import enum
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from cupola import _core

from . import driver, gpuarray
from ._driver_api.context import get_curand_version as get_curand_version

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .driver import Stream
    from .gpuarray import GPUArray

_THREADS_PER_BLOCK = 1024


class direction_vector_set(enum.IntEnum):
    """The tables of `generate_direction_vectors`."""

    VECTOR_32 = 101
    SCRAMBLED_VECTOR_32 = 102
    VECTOR_64 = 103
    SCRAMBLED_VECTOR_64 = 104

    def __str__(self) -> str:
        return self.name


def rand(shape: Any, dtype: DTypeLike = np.float32, stream: Stream | None = None) -> GPUArray:
    """Return floats in [0, 1), or integers of random bits. `numpy.random.seed` repeats them."""
    result = gpuarray.empty(shape, dtype)
    low, high = 0, 1
    if result.dtype.kind in "iu":
        low, high = np.iinfo(result.dtype).min, np.iinfo(result.dtype).max
    seed = np.random.randint(2**63, dtype=np.int64)
    _core.CurandBank.fill_from_seed(seed, low, high, result, stream)
    return result


def _random_seeds(count: int) -> np.ndarray[Any, Any]:
    return np.random.randint(2**31 - 1, size=count, dtype=np.int32)


def seed_getter_uniform(n: int) -> GPUArray:
    """Return one random int32, `n` times over."""
    return gpuarray.to_gpu(_random_seeds(1).repeat(n))


def seed_getter_unique(n: int) -> GPUArray:
    """Return `n` random int32 values."""
    return gpuarray.to_gpu(_random_seeds(n))


def _table_rows(engine: int, count: int, *, scrambles: bool) -> GPUArray:
    """Return the first rows of a table, which start again after its last dimension."""
    numbers = np.frombuffer(
        _core.CurandBank.table(engine, scrambles),
        np.uint64 if engine >= _core.CURAND_SOBOL64 else np.uint32,
    )
    table = numbers if scrambles else numbers.reshape(_core.CURAND_DIMENSIONS, -1)
    return gpuarray.to_gpu(np.resize(table, (operator.index(count), *table.shape[1:])))


def generate_direction_vectors(count: int, direction: int | None = None) -> GPUArray:
    """Return a row of direction numbers for each of `count` Sobol generators."""
    first = direction_vector_set.VECTOR_32
    chosen = first if direction is None else direction_vector_set(direction)
    return _table_rows(_core.CURAND_SOBOL32 + chosen - first, count, scrambles=False)


def generate_scramble_constants32(count: int) -> GPUArray:
    """Return a uint32 for each of `count` scrambled Sobol generators."""
    return _table_rows(_core.CURAND_SCRAMBLED_SOBOL32, count, scrambles=True)


def generate_scramble_constants64(count: int) -> GPUArray:
    """Return a uint64 for each of `count` scrambled Sobol generators."""
    return _table_rows(_core.CURAND_SCRAMBLED_SOBOL64, count, scrambles=True)


def _generators_to_fill_device() -> int:
    return int(driver.Context.get_device().multiprocessor_count) * _THREADS_PER_BLOCK


def _on_device(values: Any) -> Any:
    return gpuarray.to_gpu(values) if isinstance(values, np.ndarray) else values


class _Generators:
    """One generator a thread. Element i of an array comes from generator i modulo their number."""

    _engine: int

    def __init__(self, seeds: GPUArray, scrambles: GPUArray | None, offset: int) -> None:
        self._bank = _core.CurandBank(
            self._engine, _on_device(seeds), _on_device(scrambles), offset
        )
        self._states = self._bank.states()

    @property
    def generators_per_block(self) -> int:
        """The size of a block in which each thread has a generator."""
        return min(int(self._states.size), _THREADS_PER_BLOCK)

    @property
    def block_count(self) -> int:
        """How many such blocks there are generators for."""
        return int(self._states.size) // self.generators_per_block

    @property
    def state(self) -> Any:
        """The generators' states, to pass to a kernel that takes a `curandState *`."""
        return self._states.gpudata

    def fill_uniform(self, data: GPUArray, stream: Stream | None = None) -> None:
        """Fill with floats in (0, 1], or with integers of random bits."""
        self._bank.fill(_core.CURAND_UNIFORM, 0, 1, data, stream)

    def fill_normal(self, data: GPUArray, stream: Stream | None = None) -> None:
        """Fill with standard normal values."""
        self._bank.fill(_core.CURAND_NORMAL, 0, 1, data, stream)

    def fill_log_normal(
        self, data: GPUArray, mean: float, stddev: float, stream: Stream | None = None
    ) -> None:
        """Fill with values whose logarithms are normal, with this mean and deviation."""
        self._bank.fill(_core.CURAND_LOG_NORMAL, mean, stddev, data, stream)

    def fill_poisson(
        self, data: GPUArray, lambda_value: float | None = None, stream: Stream | None = None
    ) -> None:
        """Fill with Poisson counts. With no `lambda_value`, each element is its own mean."""
        if lambda_value is None:
            self._bank.fill(_core.CURAND_POISSON_IN_PLACE, 0, 0, data, stream)
        else:
            self._bank.fill(_core.CURAND_POISSON, lambda_value, 0, data, stream)

    def gen_uniform(self, shape: Any, dtype: DTypeLike, stream: Stream | None = None) -> GPUArray:
        """Return a new array, filled as by `fill_uniform`."""
        result = gpuarray.empty(shape, dtype)
        self.fill_uniform(result, stream)
        return result

    def gen_normal(self, shape: Any, dtype: DTypeLike, stream: Stream | None = None) -> GPUArray:
        """Return a new array, filled as by `fill_normal`."""
        result = gpuarray.empty(shape, dtype)
        self.fill_normal(result, stream)
        return result

    def gen_log_normal(
        self, shape: Any, dtype: DTypeLike, mean: float, stddev: float, stream: Stream | None = None
    ) -> GPUArray:
        """Return a new array, filled as by `fill_log_normal`."""
        result = gpuarray.empty(shape, dtype)
        self.fill_log_normal(result, mean, stddev, stream)
        return result

    def gen_poisson(
        self, shape: Any, dtype: DTypeLike, lambda_value: float, stream: Stream | None = None
    ) -> GPUArray:
        """Return a new array of Poisson counts with the mean `lambda_value`."""
        result = gpuarray.empty(shape, dtype)
        self.fill_poisson(result, float(lambda_value), stream)
        return result

    def call_skip_ahead(self, i: int, stream: Stream | None = None) -> None:
        """Make every generator skip `i` values."""
        self._bank.skip(_core.CURAND_VALUES, i, None, stream)

    def call_skip_ahead_array(self, i: GPUArray, stream: Stream | None = None) -> None:
        """Make each generator skip its own number of values."""
        self._bank.skip(_core.CURAND_VALUES, 0, _on_device(i), stream)


class _PseudorandomGenerators(_Generators):
    def __init__(
        self, seed_getter: Callable[[int], GPUArray] | None = None, offset: int = 0
    ) -> None:
        count = _generators_to_fill_device()
        seeds = (seed_getter or seed_getter_unique)(count)
        if not hasattr(seeds, "size"):
            raise TypeError(f"seed_getter must return a GPUArray, not {type(seeds).__name__}")
        if seeds.size != count:
            raise ValueError(f"seed_getter was asked for {count} seeds, but gave {seeds.size}")
        super().__init__(seeds, None, offset)

    def call_skip_ahead_sequence(self, i: int, stream: Stream | None = None) -> None:
        """Make every generator skip `i` sequences."""
        self._bank.skip(_core.CURAND_SEQUENCES, i, None, stream)

    def call_skip_ahead_sequence_array(self, i: GPUArray, stream: Stream | None = None) -> None:
        """Make each generator skip its own number of sequences."""
        self._bank.skip(_core.CURAND_SEQUENCES, 0, _on_device(i), stream)


class XORWOWRandomNumberGenerator(_PseudorandomGenerators):
    """cuRAND's default generator. `seed_getter(n)` returns an array of `n` seeds."""

    _engine = _core.CURAND_XORWOW


class MRG32k3aRandomNumberGenerator(_PseudorandomGenerators):
    """L'Ecuyer's combined generator. `seed_getter(n)` returns an array of `n` seeds."""

    _engine = _core.CURAND_MRG32K3A

    def call_skip_ahead_subsequence(self, i: int, stream: Stream | None = None) -> None:
        """Make every generator skip `i` subsequences."""
        self._bank.skip(_core.CURAND_SUBSEQUENCES, i, None, stream)

    def call_skip_ahead_subsequence_array(self, i: GPUArray, stream: Stream | None = None) -> None:
        """Make each generator skip its own number of subsequences."""
        self._bank.skip(_core.CURAND_SUBSEQUENCES, 0, _on_device(i), stream)


def _directions(engine: int, given: GPUArray | None) -> GPUArray:
    """Return the given rows, or as many as fill the device without repeating a dimension."""
    if given is not None:
        return given
    whole_blocks = _core.CURAND_DIMENSIONS // _THREADS_PER_BLOCK * _THREADS_PER_BLOCK
    return _table_rows(engine, min(_generators_to_fill_device(), whole_blocks), scrambles=False)


class _SobolGenerators(_Generators):
    def __init__(self, dir_vector: GPUArray | None = None, offset: int = 0) -> None:
        super().__init__(_directions(self._engine, dir_vector), None, offset)


class _ScrambledSobolGenerators(_Generators):
    def __init__(
        self,
        dir_vector: GPUArray | None = None,
        scramble_vector: GPUArray | None = None,
        offset: int = 0,
    ) -> None:
        directions = _directions(self._engine, dir_vector)
        if scramble_vector is None:
            count = directions.size // (8 * directions.dtype.itemsize)
            scramble_vector = _table_rows(self._engine, count, scrambles=True)
        super().__init__(directions, scramble_vector, offset)


class Sobol32RandomNumberGenerator(_SobolGenerators):
    """Quasirandom points of 32 bits, with a dimension for each row of `dir_vector`."""

    _engine = _core.CURAND_SOBOL32


class Sobol64RandomNumberGenerator(_SobolGenerators):
    """Quasirandom points of 64 bits, with a dimension for each row of `dir_vector`."""

    _engine = _core.CURAND_SOBOL64


class ScrambledSobol32RandomNumberGenerator(_ScrambledSobolGenerators):
    """Sobol points of 32 bits, each dimension scrambled by its number in `scramble_vector`."""

    _engine = _core.CURAND_SCRAMBLED_SOBOL32


class ScrambledSobol64RandomNumberGenerator(_ScrambledSobolGenerators):
    """Sobol points of 64 bits, each dimension scrambled by its number in `scramble_vector`."""

    _engine = _core.CURAND_SCRAMBLED_SOBOL64
