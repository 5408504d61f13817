"""The algorithms against NumPy, on random shapes, views and dtypes."""

import numpy as np
import pytest

import cupola
from array_cases import (
    DTYPES,
    INTEGERS,
    Pair,
    assert_same,
    broadcastable,
    pick,
    random_shape,
    seeds,
)


def random_case(seed, **details):
    rng = np.random.default_rng(seed)
    pair = Pair(rng, random_shape(rng, least_ndim=1), pick(rng, DTYPES), **details)
    return rng, pair, int(rng.integers(-pair.host.ndim, pair.host.ndim))


def whole_numbers(rng, shape, dtype):
    """Small ones, whose sums and products are exact."""
    pair = Pair(rng, shape, dtype)
    pair.host[...] = rng.integers(0, 2, shape)
    pair.upload()
    return pair


@seeds(6)
def test_running_sums(seed):
    rng, pair, axis = random_case(seed)
    pair = whole_numbers(rng, pair.host.shape, pair.host.dtype)
    assert_same(cupola.cumsum(pair.device, axis), pair.host.cumsum(axis))


@seeds(4)
def test_sorting(seed):
    _, pair, axis = random_case(seed)
    assert_same(cupola.sort(pair.device, axis), np.sort(pair.host, axis))
    assert_same(cupola.argsort(pair.device, axis), np.argsort(pair.host, axis, kind="stable"))
    assert_same(cupola.unique_values(pair.device), np.unique(pair.host))


def random_subscript(rng, shape):
    """Slices, a mask, and index arrays that broadcast together."""
    index_shape, key = random_shape(rng, empty=False)[:2], []
    if rng.random() < 0.4 or 0 in shape:
        first, last = np.sort(rng.integers(len(shape) + 1, size=2))
        return (*[slice(None)] * first, np.asarray(rng.random(shape[first:last]) < 0.5))
    for length in shape:
        indices = rng.integers(-length, length, broadcastable(rng, index_shape))
        dtype = pick(rng, [d for d in INTEGERS if d.itemsize > 1])
        indices = np.asarray(indices % length if dtype.kind == "u" else indices).astype(dtype)
        key.append(pick(rng, [indices, indices, slice(None), slice(None, None, -2)]))
    return tuple(key)


@seeds(12)
def test_subscripts(seed):
    rng, pair, _ = random_case(seed, repeats=False)
    key = random_subscript(rng, pair.host.shape)
    on_device = tuple(k if isinstance(k, slice) else cupola.asarray(k) for k in key)
    assert_same(pair.device[on_device], pair.host[key])
    # Repeated indices get equal values, since either may be kept.
    source = Pair(rng, pair.host.shape, pair.host.dtype)
    pair.device[on_device] = source.device[on_device]
    pair.host[key] = source.host[key]
    pair.assert_same_bytes()


@seeds(4)
def test_rearranging(seed):
    rng, pair, axis = random_case(seed)
    other = Pair(rng, pair.host.shape, pick(rng, DTYPES))
    shift, times = int(rng.integers(-50, 50)), rng.integers(0, 3, pair.host.shape[axis])
    for call in (
        lambda xp, a, b: xp.concatenate([a, b, a], axis),
        lambda xp, a, b: xp.stack([b, a], axis),
        lambda xp, a, b: xp.roll(a, shift, axis),
        lambda xp, a, b: xp.repeat(a, times, axis),
        lambda xp, a, b: xp.tile(a, (2, 1)),
        lambda xp, a, b: xp.diff(a, 1, axis),
    ):
        assert_same(call(cupola, pair.device, other.device), call(np, pair.host, other.host))


@seeds(6)
def test_products(seed):
    rng = np.random.default_rng(seed)
    batch, (m, k, n) = random_shape(rng)[:2], rng.choice([0, 1, 1, 2, 7, 16, 40], 3).tolist()
    batch = tuple(min(length, 3) for length in batch)
    a = whole_numbers(rng, (*broadcastable(rng, batch), m, k), pick(rng, DTYPES))
    b = whole_numbers(
        rng, (*broadcastable(rng, batch), k, n), pick(rng, [a.host.dtype, *DTYPES[-4:]])
    )
    assert_same(a.device @ b.device, np.matmul(a.host.copy(), b.host.copy()))


def test_calls_that_do_not_wait_can_be_replayed():
    rng = np.random.default_rng(0)
    values = cupola.zeros(40_000, np.int32)

    def compute(xp, x):
        square = x[:100].astype(np.float32).reshape(10, 10)
        return xp.cumsum(x), xp.sort(x), x[x], square @ square

    with cupola.capture() as graph:
        results = compute(cupola, values)
    for _ in range(2):
        host = rng.integers(0, 100, values.size, np.int32)
        values.set(host)
        graph.replay()
        for got, expected in zip(results, compute(np, host), strict=True):
            assert_same(got, expected)
    with pytest.raises(cupola.Error, match="same random numbers"), cupola.capture():
        cupola.random.default_rng(0).random(3)
