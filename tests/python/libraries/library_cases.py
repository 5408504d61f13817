"""Runs one expression on NumPy's arrays and on ours, under a library that wraps both."""

import numpy as np

import cupola

_rng = np.random.default_rng(0)
REALS = _rng.normal(size=(12, 4, 6))
GAPS = np.where(_rng.random(REALS.shape) < 0.1, np.nan, _rng.normal(size=REALS.shape))
COUNTS = _rng.integers(0, 9, REALS.shape)


def computed(result):
    """The plain arrays in what Dask or xarray returned."""
    if isinstance(result, tuple | list):
        return [array for part in result for array in computed(part)]
    if hasattr(result, "compute"):
        result = result.compute()
    if hasattr(result, "data_vars"):
        return [variable.data for variable in result.data_vars.values()]
    return [result.data if hasattr(result, "dims") else result]


def assert_equal_on_device(got, wanted):
    for ours, theirs in zip(computed(got), computed(wanted), strict=True):
        assert type(ours) is cupola.Array
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        np.testing.assert_allclose(ours.get(), theirs, 1e-9, 1e-11)


def check(expression, names):
    """`names(xp)` gives the expression's variables, made with NumPy or Cupola."""
    assert_equal_on_device(eval(expression, names(cupola)), eval(expression, names(np)))


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]
