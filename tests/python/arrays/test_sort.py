import numpy as np
import pytest

import cupola
from samples import LAYOUTS, assert_same, sample, strided


def awkward(shape, dtype):
    """Any bits, with many ties, and with both zeros, infinities and NaNs of both signs."""
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    if dtype.kind == "b":
        return sample(shape, dtype)
    pool = rng.integers(0, 256, 600 * dtype.itemsize, np.uint8).view(dtype)
    if dtype.kind == "f":
        special = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, np.finfo(dtype).smallest_subnormal]
    else:
        special = [0, np.iinfo(dtype).min, np.iinfo(dtype).max]
    return rng.choice(np.concatenate([pool, np.array(special * 20, dtype)]), shape)


def stable_order(host, descending, axis=-1):
    if descending:
        with np.errstate(invalid="ignore"):
            host = -host if host.dtype.kind in "fc" else ~host
    return np.argsort(host, axis, kind="stable")


def assert_same_bits(got, expected):
    assert got.dtype == expected.dtype
    assert got.get().tobytes() == expected.tobytes()


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "i8", "u8", "f2", "f4", "f8"])
def test_short_rows(dtype, descending):
    host = awkward((3, 300), dtype)
    order = stable_order(host, descending)
    assert_same(cupola.argsort(cupola.asarray(host), descending=descending), order)
    got = cupola.sort(cupola.asarray(host), descending=descending)
    assert_same_bits(got, np.take_along_axis(host, order, -1))


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize(
    ("dtype", "positions"), [("i1", True), ("f2", True), ("f4", True), ("f4", False), ("i8", False)]
)
def test_long_rows(dtype, positions, descending):
    host = awkward((2, 20_011), dtype)
    device, order = cupola.asarray(host), stable_order(host, descending)
    if positions:
        assert_same(cupola.argsort(device, descending=descending), order)
    else:
        got = cupola.sort(device, descending=descending)
        assert_same_bits(got, np.take_along_axis(host, order, -1))
    assert_same_bits(device, host)


@pytest.mark.parametrize("length", [0, 1, 2, 3, 2047, 2048, 2049, 8192, 8193, 150_000])
def test_every_length(length):
    host = np.random.default_rng(length).standard_normal(length, np.float32)
    assert_same(cupola.sort(cupola.asarray(host)), np.sort(host))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_axis(layout):
    host = sample((5, 130, 7), np.float32, high=4)
    for axis in range(3):
        assert_same(cupola.argsort(layout(host), axis), stable_order(host, False, axis))


def complex_with_nans(size):
    parts = np.random.default_rng(0).choice(np.float32([-1, 0, 1, 2, np.nan]), 2 * size)
    return parts.view(np.complex64)


def test_complex_numbers_follow_numpy():
    host = complex_with_nans(200)
    order = stable_order(host, False)
    assert_same(cupola.argsort(cupola.asarray(host)), order)
    assert_same_bits(cupola.sort(cupola.asarray(host)), host[order])
    got = cupola.searchsorted(cupola.asarray(host[order]), cupola.asarray(host))
    assert_same(got, np.searchsorted(host[order], host))


def test_what_cannot_be_sorted():
    with pytest.raises(np.exceptions.AxisError):
        cupola.sort(cupola.asarray(1.0))
    with pytest.raises(TypeError, match="needs numbers.*f0"):
        cupola.sort(cupola.asarray(np.zeros(3, "i4,i4")))


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(side):
    table, values = awkward(500, "f4"), awkward((30, 20), "f4")
    order = stable_order(table, False)
    expected = np.searchsorted(table[order], values, side)
    assert_same(cupola.searchsorted(strided(table[order]), strided(values), side), expected)
    assert_same(cupola.searchsorted(table, values, side, sorter=order), expected)
    assert_same(cupola.searchsorted(table[:0], values, side), 0 * expected)


@pytest.mark.parametrize("shape", [(), (0,), (1,), (40, 3), (5000,)])
def test_unique(shape):
    host = sample(shape, np.float32, high=20)
    values, indices, inverse, counts = np.unique(host, True, True, True)
    expected = values, indices, inverse.reshape(shape), counts
    for got, wanted in zip(cupola.unique_all(cupola.asarray(host)), expected, strict=True):
        assert_same(got, wanted)
    assert_same(cupola.unique_counts(cupola.asarray(host)).counts, counts)


def test_every_nan_is_unique_and_zeros_are_one():
    values, counts = cupola.unique_counts(np.float32([np.nan, 0.0, np.nan, -0.0]))
    assert_same(values, np.float32([0, np.nan, np.nan]))
    assert_same(counts, [2, 1, 1])


def test_isin():
    host, candidates = awkward((20, 9), "f4"), awkward(900, "f4")[-100:]
    with np.errstate(invalid="ignore"):
        expected = (host[..., None] == candidates).any(-1)
    assert_same(cupola.isin(host, candidates), expected)
    assert_same(cupola.isin(host, candidates[:0], invert=True), np.ones_like(expected))
    signed, unsigned = (
        np.array([2**60 + 1, 2**60 + 2, -1]),
        np.uint64([2**60, 2**60 + 1, 2**64 - 1]),
    )
    assert_same(cupola.isin(signed, unsigned), [True, False, False])
