import numpy as np
import pytest

import cupola
from array_cases import assert_same, needs_numpy_2

pytestmark = needs_numpy_2

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(0, 20, (40, 50))


def assert_all_same(got, wanted, ulps=0):
    assert isinstance(got, tuple) == isinstance(wanted, tuple)
    for device, host in zip(got, wanted, strict=True) if type(got) is tuple else [(got, wanted)]:
        assert_same(device, host, ulps)


@pytest.mark.parametrize("name", ["mgrid", "ogrid"])
@pytest.mark.parametrize(
    "key",
    [
        np.s_[:5],
        np.s_[1:2:0.3],
        np.s_[-1:1:5j],
        np.s_[2:3:1j],
        np.s_[0:3,],
        np.s_[0:3, 2:9:3],
        np.s_[5:0:-2, :0],
        np.s_[0:1:0.3, -1:1:4j, :2],
        np.s_[np.float32(0.1) : np.float32(1) : np.float32(0.2), :2],
    ],
    ids=str,
)
def test_grids(name, key):
    assert_all_same(getattr(cupola, name)[key], getattr(np, name)[key])


@pytest.mark.parametrize("key", [3, np.s_[1:], np.s_[:2, 1]], ids=str)
def test_a_grid_needs_slices_that_stop(key):
    with pytest.raises(TypeError, match="slices that have a stop"):
        cupola.mgrid[key]


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("shape", "dtype"), [((2, 3, 4), int), ((3, 0), "f4"), ((), "u1")])
def test_indices(shape, dtype, sparse):
    assert_all_same(cupola.indices(shape, dtype, sparse), np.indices(shape, dtype, sparse))


def test_ndarray_makes_and_names_arrays():
    made = cupola.ndarray((2, 3), dtype=np.int16)
    assert (made.shape, made.dtype, cupola.ndarray(4).dtype) == ((2, 3), np.int16, np.float64)
    assert isinstance(made + 1, cupola.ndarray)


@pytest.mark.parametrize("dtype", ["i1", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bins": 1},
        {"bins": 7, "range": (-10, 11)},
        {"bins": 3, "range": (4, 4)},
        {"bins": [-30, 0, 0, 2.5, 12, 12]},
        {"bins": [0, 1, 5, 20], "density": True},
    ],
    ids=str,
)
def test_histograms(dtype, options):
    host = (abs(VALUES) if dtype == "u8" else VALUES).astype(dtype)
    assert_all_same(
        cupola.histogram(cupola.asarray(host).T, **options), np.histogram(host, **options)
    )


@pytest.mark.parametrize("dtype", ["i4", "f4", "f8", "c16"])
def test_weights(dtype):
    weights = RANDOM.integers(-9, 9, VALUES.shape).astype(dtype) * (1 + 2j if dtype == "c16" else 1)
    got = np.histogram(cupola.asarray(VALUES), 12, weights=cupola.asarray(weights))
    assert_all_same(got, np.histogram(VALUES, 12, weights=weights))


@pytest.mark.parametrize(
    ("values", "options"),
    [([], {}), ([3.0], {}), ([np.nan, 1, np.inf, 2], {"range": (0, 2)}), ([1, 2], {"bins": [1]})],
)
def test_few_and_odd_values(values, options):
    assert_all_same(cupola.histogram(values, **options), np.histogram(values, **options))
    assert_same(
        cupola.histogram_bin_edges(values, **options), np.histogram_bin_edges(values, **options)
    )


@pytest.mark.parametrize(
    ("values", "options", "error"),
    [
        ([1, np.nan], {}, ValueError),
        ([1], {"bins": 0}, ValueError),
        ([1], {"bins": 2.5}, TypeError),
        ([1], {"bins": [2, 1]}, ValueError),
        ([1], {"range": (2, 1)}, ValueError),
        ([1], {"weights": [1, 2]}, ValueError),
        ([1], {"bins": "automatic"}, ValueError),
        ([1j], {}, TypeError),
    ],
)
def test_bad_histograms(values, options, error):
    with pytest.raises(error):
        cupola.histogram(values, **options)
