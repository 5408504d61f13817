"""Seeded inputs in awkward layouts, and comparison with NumPy, for the tests of the algorithms."""

import numpy as np

import cupola


def sample(shape, dtype, seed=0, high=100):
    """Whole numbers, so that sums are exact in any order, and with ties."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    values = rng.integers(
        0 if dtype.kind in "bu" else -high, 2 if dtype.kind == "b" else high, shape
    )
    if dtype.kind == "c":
        values = values + 1j * rng.integers(-high, high, shape)
    return np.asarray(values).astype(dtype)


def strided(host):
    """The same values on the device, backwards, with gaps and in Fortran order."""
    room = np.zeros([2 * extent for extent in host.shape], host.dtype, order="F")
    every_other = (..., *(slice(None, None, -2) for _ in host.shape))
    room[every_other] = host
    return cupola.asarray(room)[every_other]


def shifted(host):
    """The same values, contiguous, from the second element of an allocation on."""
    return cupola.asarray(np.concatenate([host.ravel()[:1], host.ravel()]))[1:].reshape(host.shape)


LAYOUTS = [cupola.asarray, strided, shifted]


def assert_same(got, expected):
    np.testing.assert_array_equal(got.get(), np.asarray(expected), strict=True)


def assert_close(got, expected, rtol):
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(got.get(), expected, rtol)
