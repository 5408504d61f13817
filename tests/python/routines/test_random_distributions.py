"""Each distribution against SciPy's, and against NumPy's treatment of its parameters."""

import inspect
import zlib

import numpy as np
import pytest
from scipy import special, stats

import cupola
from cupola.random import Generator, RandomState, default_rng
from samples import assert_same, strided

COUNT = 20_000
LEVEL = 1e-4

REALS = [
    ("standard_exponential", (), stats.expon()),
    ("exponential", (2.5,), stats.expon(0, 2.5)),
    ("lognormal", (1, 0.5), stats.lognorm(0.5, 0, np.e)),
    *[("standard_gamma", (a,), stats.gamma(a)) for a in (0.02, 0.7, 1, 1.5, 30, 400)],
    ("standard_gamma", (1e22,), stats.norm(1e22, 1e11)),
    ("gamma", (3, 2), stats.gamma(3, 0, 2)),
    ("beta", (0.3, 4), stats.beta(0.3, 4)),
    ("beta", (900, 2), stats.beta(900, 2)),
    ("chisquare", (3,), stats.chi2(3)),
    ("f", (3, 7), stats.f(3, 7)),
    ("standard_t", (2.5,), stats.t(2.5)),
    ("standard_cauchy", (), stats.cauchy()),
    ("laplace", (1, 2), stats.laplace(1, 2)),
    ("logistic", (1, 2), stats.logistic(1, 2)),
    ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
    ("rayleigh", (2,), stats.rayleigh(0, 2)),
    ("weibull", (1.7,), stats.weibull_min(1.7)),
    ("pareto", (3,), stats.lomax(3)),
    ("power", (3,), stats.powerlaw(3)),
    ("triangular", (-1, 0, 3), stats.triang(0.25, -1, 4)),
]
COUNTS = [
    *[("poisson", (mean,), stats.poisson(mean)) for mean in (0.01, 3, 9.99, 10, 45, 3000)],
    *[
        ("binomial", (n, p), stats.binom(n, p))
        for n, p in [(1, 0.3), (19, 0.5), (20, 0.5), (60, 0.9), (200, 0.8), (10**5, 0.3)]
    ],
    ("binomial", (10**18, 4e-18), stats.poisson(4)),
    ("binomial", (10**18, 4e-17), stats.poisson(40)),
    ("geometric", (0.3,), stats.geom(0.3)),
    ("geometric", (1e-9,), stats.geom(1e-9)),
    ("negative_binomial", (2.5, 0.1), stats.nbinom(2.5, 0.1)),
    ("integers", (np.array([-3]), 9), stats.randint(-3, 9)),
]


def label(value):
    return str(value) if isinstance(value, str | tuple) else ""


def fit(values, law):
    """The p-value of a chi-square test, whose cells get finer towards both tails."""
    levels = special.ndtr(np.linspace(-3, 3, 41))
    edges = np.unique(law.ppf(levels))
    edges = edges[law.sf(edges) > 1e-3]
    expected = np.diff([0, *law.cdf(edges), 1]) * values.size
    seen = np.bincount(np.searchsorted(edges, values), minlength=expected.size)
    return stats.chisquare(seen, expected).pvalue


@pytest.mark.parametrize("count", [COUNT, pytest.param(4_000_000, marks=pytest.mark.gpu)])
@pytest.mark.parametrize(("name", "parameters", "law"), REALS + COUNTS, ids=label)
def test_values_fit(name, parameters, law, count):
    values = getattr(default_rng(1), name)(*parameters, count).get()
    assert values.dtype == getattr(np.random.default_rng(), name)(*parameters, 1).dtype
    assert fit(values, law) > LEVEL


@pytest.mark.parametrize(
    ("name", "parameters", "mean", "variance"),
    [("poisson", (9e18,), 9 * 10**18, 9e18), ("binomial", (2**63 - 1, 0.75), 3 * 2**61, 3 * 2**59)],
)
def test_huge_counts_are_normal_and_skip_no_integers(name, parameters, mean, variance):
    values = getattr(default_rng(2), name)(*parameters, COUNT).get()
    assert fit((values - mean) / variance**0.5, stats.norm()) > LEVEL
    assert stats.chisquare(np.bincount(values % 16, minlength=16)).pvalue > LEVEL


def test_tiny_shapes_do_not_underflow_to_nan():
    rng = default_rng(3)
    for a in (1e-5, 1e-200):
        ones = rng.beta(a, 3 * a, 4000).get(), rng.dirichlet([a, 2 * a, a], 4000).get()[:, 0]
        assert all(abs(values.mean() - 0.25) < 0.03 for values in ones)


def test_rejection_gives_the_same_bits_on_every_device():
    rng = default_rng(4)
    draws = rng.standard_gamma(2.5, 3000), rng.poisson(77.7, 3000), rng.binomial(500, 0.3, 3000)
    assert [zlib.crc32(x.get()) for x in draws] == [0x2914B32F, 0xA2A4BBA3, 0x1A21DECE]


@pytest.mark.parametrize(
    ("name", "first", "rest"),
    [("gamma", [0.5, 2, 70], (2,)), ("poisson", [0.5, 20, 70], ()), ("integers", [1, -9, 5], (11,)),
     ("binomial", [0, 9, 700], (0.4,)), ("weibull", [0, 1, 3], ())],
)  # fmt: skip
def test_an_element_depends_only_on_its_place_and_parameters(name, first, rest):
    def draw(parameter):
        return getattr(default_rng(5), name)(parameter, *rest, size=(50, 3))

    expected = np.stack([draw(value).get()[:, i] for i, value in enumerate(first)], 1)
    for given in (first, strided(np.array(first)), cupola.asarray(np.tile(first, (50, 1)))):
        assert_same(draw(given), expected)


EDGES = [
    ("exponential", 0), ("gamma", 0), ("gamma", np.inf), ("gamma", np.nan), ("weibull", 0),
    ("laplace", 3, 0), ("beta", np.nan, 1), ("poisson", 0), ("binomial", 0, 0.5),
    ("binomial", 50, 0), ("binomial", 50, 1), ("geometric", 1), ("geometric", 1e-300),
    ("negative_binomial", 3, 1), ("multinomial", 7, [0, 1, 0]), ("multinomial", 7, [0.5]),
    ("multinomial", [[1], [2]], [[1, 0], [0, 0], [0, 1]]), ("dirichlet", [0, 0]),
    ("integers", [3, 4], [4, 5]), ("integers", 0, 0, 0), ("poisson", []),
    ("integers", np.uint64([2**64 - 1]), 2**64, None, np.uint64),
    ("uniform", 2, [2, 2]),
    ("integers", np.int8([-128, 127]), [-127, 128], None, np.int8), ("normal", [True], 0),
    ("integers", [0, 1], [1, 2], None, bool), ("multinomial", 3, [0.5, 0.5], 0),
    ("dirichlet", [1, 2], (0, 3)), ("multivariate_normal", [1, 2], np.zeros((2, 2)), 3),
]  # fmt: skip


@pytest.mark.parametrize("case", EDGES, ids=str)
def test_degenerate_draws_are_numpys(case):
    name, *arguments = case
    expected = getattr(np.random.default_rng(0), name)(*arguments)
    assert_same(getattr(default_rng(0), name)(*arguments), expected)


OUT_OF_RANGE = [
    ("exponential", -1), ("lognormal", 0, -1), ("standard_gamma", -1), ("gamma", 1, -1),
    ("beta", 0, 1), ("chisquare", 0), ("f", 1, 0), ("standard_t", -1), ("laplace", 0, -1),
    ("logistic", 0, -1), ("gumbel", 0, -1), ("rayleigh", -1), ("weibull", -1), ("pareto", 0),
    ("power", 0), ("triangular", 1, 0, 2), ("triangular", 0, 3, 2), ("triangular", 1, 1, 1),
    ("poisson", -1), ("poisson", np.nan), ("poisson", 1e19), ("binomial", -1, 0.5),
    ("binomial", 3, 1.5), ("binomial", 3, np.nan), ("geometric", 0), ("geometric", np.nan),
    ("negative_binomial", 0, 0.5), ("negative_binomial", 1, 0), ("negative_binomial", 1e18, 1e-3),
    ("multinomial", -1, [0.5, 0.5]), ("multinomial", 3, [np.nan, 0.5]), ("dirichlet", [-1, 1]),
]  # fmt: skip
MALFORMED = [
    ("uniform", 2, 1),
    ("integers", [0, 5], 5), ("integers", [0], 257, None, np.uint8), ("gamma", [1, 2], 1, 3),
    ("integers", -1, 2, None, np.uint8), ("normal", [[0], [1]], 1, 3), ("gamma", np.array([1j])),
    ("poisson", 1, -1), ("poisson", 1, 2.5), ("binomial", np.array([1.5]), 0.5),
    ("dirichlet", [[1]]),
    ("multinomial", 3, [0.8, 0.8, 0]), ("multinomial", 3, []), ("standard_gamma", 1, 2, int),
    ("multivariate_normal", [0, 0], np.eye(3)), ("multivariate_normal", [0], [[-1]], 1, "raise"),
]  # fmt: skip


@pytest.mark.parametrize("case", OUT_OF_RANGE + MALFORMED, ids=str)
def test_bad_parameters_on_the_host_raise_as_in_numpy(case):
    name, *arguments = case
    with pytest.raises((ValueError, TypeError, OverflowError)) as expected:
        getattr(np.random.default_rng(0), name)(*arguments)
    rng = default_rng(0)
    with pytest.raises(expected.type):
        getattr(rng, name)(*arguments)
    assert "position 0" in repr(rng)


@pytest.mark.parametrize("case", OUT_OF_RANGE, ids=str)
def test_bad_parameters_on_the_device_mark_the_result(case):
    name, *arguments = case
    values = getattr(default_rng(0), name)(*map(cupola.asarray, arguments), size=3).get()
    assert (np.isnan(values) if values.dtype.kind == "f" else values == -1).all()


def test_float_bounds_are_truncated():
    assert_same(default_rng(0).integers(2.0, 3.5, 2), [2, 2])


def test_bounds_on_the_device_are_clipped():
    low, high = cupola.asarray([-500, 5, 127, 9]), cupola.asarray([-127, 5, 900, -(2**63)])
    assert_same(default_rng(0).integers(low, high, dtype=np.int8), np.int8([-128, 5, 127, 9]))
    assert_same(default_rng(0).integers(cupola.zeros(2, np.uint64), dtype=np.int8), np.int8([0, 0]))


def test_dtype_and_out():
    expected = default_rng(6).standard_gamma([1, 2, 3], (4, 3)).get().astype(np.float32)
    out = strided(np.tile(np.float32([1, 2, 3]), (4, 1)))
    assert default_rng(6).standard_gamma(out, out=out) is out
    assert_same(out, expected)
    expected = default_rng(6).normal(expected, 1.0, dtype=np.float32).get()
    assert_same(default_rng(6).normal(out, 1.0, out=out), expected)
    narrow = default_rng(6).gumbel(size=COUNT, dtype=np.float32).get()
    assert narrow.dtype == np.float32 and fit(narrow, stats.gumbel_r()) > LEVEL
    assert_same(default_rng(6).poisson(1000, 2, np.int8), np.int8([127, 127]))


@pytest.mark.parametrize("place", [np.asarray, cupola.asarray])
def test_vectors(place):
    rng, p = default_rng(7), np.array([0.1, 0.4, 0, 0.2, 0.3])
    counts = rng.multinomial(90, place(p), 4000).get()
    assert (counts.sum(1) == 90).all() and not counts[:, 2].any()
    assert all(fit(counts[:, i], stats.binom(90, p[i])) > LEVEL for i in (0, 1, 3, 4))
    shares = rng.dirichlet(place([0.5, 2, 4]), 4000).get()
    np.testing.assert_allclose(shares.sum(1), 1)
    assert fit(shares[:, 0], stats.beta(0.5, 6)) > LEVEL
    mean, cov = np.array([1.0, -2]), np.array([[2, -1.2], [-1.2, 1]])
    for method in ("svd", "eigh", "cholesky"):
        points = rng.multivariate_normal(mean, place(cov), 4000, method=method).get() - mean
        assert fit((points @ np.linalg.inv(cov) * points).sum(1), stats.chi2(2)) > LEVEL
    with pytest.warns(RuntimeWarning, match="semidefinite"):
        assert rng.multivariate_normal(mean, place(-cov)).shape == (2,)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="no signatures")
@pytest.mark.parametrize("ours", [Generator, RandomState])
def test_signatures_start_as_numpys(ours):
    for name, method in inspect.getmembers(ours, inspect.isfunction):
        if not name.startswith("_"):
            expected = inspect.signature(getattr(getattr(np.random, ours.__name__), name))
            names = list(inspect.signature(method).parameters)
            assert names[: len(expected.parameters)] == list(expected.parameters)


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [("normal", 0, [1, -1]), ("uniform", [2], 1), ("uniform", 0, [np.inf])],
)
def test_bad_arrays_that_were_always_taken_only_warn(name, first, second):
    with pytest.warns(cupola.CupolaWarning, match="NumPy would refuse"):
        assert getattr(cupola.random.default_rng(0), name)(first, second).ndim == 1
