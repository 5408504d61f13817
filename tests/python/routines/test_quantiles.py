import numpy as np
import pytest

import cupola
from fusion_programs import modes
from samples import LAYOUTS, assert_same, sample, strided

PICKING = ["lower", "higher", "nearest", "inverted_cdf", "closest_observation"]
METHODS = [
    *PICKING, "linear", "midpoint", "averaged_inverted_cdf", "interpolated_inverted_cdf", "hazen",
    "weibull", "median_unbiased", "normal_unbiased",
]  # fmt: skip

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
recent_numpy = pytest.mark.skipif(
    np.quantile(np.float32([1, 2]), 0.5).dtype != np.float32, reason="q is not weak in this NumPy"
)


def check(name, host, *arguments, layout=cupola.asarray, **options):
    got = getattr(cupola, name)(layout(host), *arguments, **options)
    assert_same(got, getattr(np, name)(host, *arguments, **options))


def normal(shape, dtype="f4", nans=0.0):
    rng = np.random.default_rng(1)
    values = rng.normal(size=shape)
    return np.where(rng.random(shape) < nans, np.nan, values).astype(dtype)


def distributions(length, dtype):
    """Rows that between them take every way through a selection."""
    rng, dtype = np.random.default_rng(length), np.dtype(dtype)
    bits = rng.integers(0, 256, length * dtype.itemsize, np.uint8).view(dtype)
    halves = np.arange(length) % 2
    rows = [sample(length, dtype), np.full(length, 7), halves * 100]
    if dtype.kind == "f":
        uniform, bell = rng.random(length), rng.normal(size=length)
        rows += [uniform, np.sort(uniform), bell, 1 + bell * 1e-6, np.where(halves, bell, np.inf)]
        rows += [np.where(bits == bits, bits, -0.0), np.where(uniform < 0.3, -np.nan, bell)]
        rows += [np.full(length, np.nan)]
    elif dtype.kind != "b":
        ends = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
        rows += [bits, np.sort(bits), ends[halves]]
    return np.stack([row.astype(dtype) for row in rows])


@recent_numpy
@pytest.mark.parametrize(
    ("length", "dtype"),
    [
        (1, "f4"), (4, "?"), (7, "u8"), (25, "f4"), (12, "f2"), (40, "i2"),  # in a thread
        (65, "f2"), (256, "i8"), (1000, "f4"), (300, "u1"), (100, "f8"),  # in a warp
        (1025, "i1"), (5000, "f4"), (4000, "f8"), (3000, "u8"), (20_001, "f2"),  # in a block
    ],
)  # fmt: skip
def test_rows_of_each_length(length, dtype):
    host = distributions(length, dtype)
    check("median", host, 1)
    check("quantile", host, 1.0, 1, method="lower")
    if host.dtype.kind == "f":
        check("nanquantile", host, 0.3, 1)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u1"])
def test_rows_that_blocks_share(dtype):
    for row in distributions(40_000, dtype):
        check("median", row)
        check("nanmedian", row[1:])


@pytest.mark.parametrize("shape", [(40, 6), (3, 200), (2, 3000), (1, 50_000)])
@pytest.mark.parametrize("q", [[0.75, 0, 0.25, 0.75, 1], np.linspace(0, 1, 21)])
def test_several_quantiles(shape, q):
    check("quantile", normal(shape, "f8"), q, 1)
    check("nanquantile", normal(shape, "f8", nans=0.2), q, 1)
    check("quantile", normal(shape, "f8", nans=1 / shape[1]), q, 1)


@pytest.mark.parametrize("method", METHODS)
def test_methods(method):
    host = normal((9, 8), "f8")
    host[np.triu_indices(9, 1, 8)] = np.nan
    host[-1, :2] = np.inf
    q = np.concatenate([np.linspace(0, 1, 17), np.linspace(0, 1, 15), [1 / 3, 0.1, 0.3]])
    check("nanquantile", host, q, 1, method=method)
    check("percentile", sample(10, "i4"), 100 * q, method=method)


@recent_numpy
@pytest.mark.parametrize("dtype", ["i1", "f2", "f4"])
@pytest.mark.parametrize("q", [0.3, 1, [0, 1], np.float32([0.25]), [[0.3], [0.6]]])
def test_result_types(dtype, q):
    host = sample(4, dtype, high=50)
    if type(q) is not list or np.quantile(np.float32([1]), [0.5]).dtype == np.float64:
        check("quantile", host, q)


def test_integers_do_not_overflow():
    assert cupola.quantile(cupola.asarray(np.int8([-100, 100])), 0.75).item() == 50


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axis", [None, 0, 1, -1, (0, 2), (2, 1), ()])
def test_axes(layout, axis):
    host = normal((3, 4, 70), "f8")
    check("median", host, axis, layout=layout)
    check("percentile", host, [10, 60], axis, keepdims=True, layout=layout)


def test_unaligned_and_broadcast_elements():
    host = np.zeros(99, [("tag", "u1"), ("value", "f8")])
    host["value"] = normal(99)
    values = cupola.asarray(host)["value"]
    assert_same(cupola.median(values), np.median(host["value"]))
    assert_same(cupola.median(cupola.broadcast_to(values, (3, 99)), 0), host["value"])


def test_no_axes_or_no_elements():
    check("median", np.array(2.5))
    check("median", np.zeros((0, 3), "f4"), 0)
    check("median", np.zeros((0, 3), "i4"), 1)
    check("nanquantile", np.zeros((0, 3), "f4"), 0.5, 0)
    assert cupola.quantile(cupola.ones((2, 3)), [], 0).shape == (0, 3)


@pytest.mark.parametrize("name", ["median", "nanmedian"])
def test_complex_median(name):
    host = sample((3, 6), "c8")
    host[1, 2] = np.nan
    check(name, host, 1)
    check(name, host[::2, 1:], keepdims=True)


@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
def test_weights(name):
    host, weights = normal((4, 9), "f8", nans=0.1), np.abs(sample((4, 9), "f8", high=4))
    for axis, given in [(1, weights), (None, weights), (-1, weights[0])]:
        got = getattr(cupola, name)(
            strided(host), [0, 0.3, 0.5, 1], axis, method="inverted_cdf", weights=given
        )
        given = np.broadcast_to(given, host.shape)
        expected = getattr(np, name)(
            host, [0, 0.3, 0.5, 1], axis, method="inverted_cdf", weights=given
        )
        assert_same(got, expected)


def test_out_and_numpy_dispatch():
    host = normal((4, 4), "f8")
    device = cupola.asarray(host)
    assert_same(np.median(device, overwrite_input=True), np.median(host))
    assert_same(np.quantile(device, 0.2, axis=0), np.quantile(host, 0.2, axis=0))
    assert_same(device, host)
    row = device[0]
    assert cupola.median(device, 1, out=row) is row
    assert_same(row, np.median(host, 1))


def test_q_on_the_device():
    host = normal(4, "f8")
    device = cupola.asarray(host)
    assert_same(cupola.percentile(device, cupola.asarray([20, 70])), np.percentile(host, [20, 70]))
    with pytest.raises(ValueError, match=r"range \[0, 1\].* place 1 "):
        cupola.quantile(device, cupola.asarray([0.5, 1.5])).get()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("quantile(x, 1.5)", ValueError, "range"),
        ("quantile(x, [0.5, np.nan])", ValueError, "range"),
        ("percentile(x, -1)", ValueError, r"\[0, 100\]"),
        ("quantile(x, 1j)", TypeError, "real"),
        ("quantile(x * 1j, 0.5)", TypeError, "real"),
        ("quantile(x > 0, 0.5)", TypeError, "bools"),
        ("quantile(x, 0.5, method='best')", ValueError, "hazen"),
        ("quantile(x[:0], 0.5)", IndexError, "elements"),
        ("median(x, 2)", np.exceptions.AxisError, "axis"),
        ("median(x, (0, 0))", ValueError, "axis"),
        ("median(x, 0, out=x)", ValueError, "shape"),
        ("quantile(x, 0.5, weights=x)", ValueError, "inverted_cdf"),
        ("quantile(x, 0.5, method='inverted_cdf', weights=-x)", ValueError, "negative"),
        ("quantile(x, 0.5, method='inverted_cdf', weights=0 * x)", ValueError, "zero"),
        ("quantile(x, 0.5, method='inverted_cdf', weights=x[0])", TypeError, "axis"),
        ("quantile(x, 0.5, 0, method='inverted_cdf', weights=x[0])", ValueError, "shape"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        eval(f"cupola.{call}", {"cupola": cupola, "np": np, "x": cupola.ones((2, 3))})


def test_selection_and_sorting_are_deferred():
    device = cupola.asarray(normal(40_000))
    with modes.LISTS_AND_GENERATED.active(), cupola.fusion.explain() as report:
        cupola.median(device)
        cupola.sort(device)
        kept = cupola.partition(2 * device + 1, 5)
    assert ": multiply, add\n" in str(report)
    assert ": partition\n" in str(report)
    assert ": median" not in str(report)
    assert ": sort" not in str(report)
    assert_same(kept[5], np.sort(2 * device.get() + 1)[5])


def test_replays_see_new_elements():
    host = normal(40_000, "f8", nans=0.1)
    device = cupola.zeros(host.shape)
    with cupola.capture() as graph:
        middle = cupola.nanmedian(2 * device)
        many = cupola.nanquantile(device, np.linspace(0, 1, 21))
    for elements in (host, host**2):
        device[...] = elements
        graph.replay()
        assert_same(middle, np.nanmedian(2 * elements))
        assert_same(many, np.nanquantile(elements, np.linspace(0, 1, 21)))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i4", "i8"])
def test_long_rows(dtype):
    host = distributions(3_000_002, dtype)
    check("nanmedian", host, 1)
    for row in host:
        check("median", row)
        check("quantile", row, np.linspace(0, 1, 11), method="nearest")


@pytest.mark.gpu
@pytest.mark.parametrize("length", [3, 9, 25, 32, 64, 100, 1024, 4096, 20_000, 40_000])
def test_many_rows(length):
    host = normal((12_000_000 // length, length))
    expected = np.median(host, 1)
    assert_same(cupola.median(cupola.asarray(host), 1), expected)
    assert_same(cupola.median(cupola.asarray(host.T.copy()), 0), expected)


@pytest.mark.gpu
def test_more_elements_than_32_bits_count():
    device = cupola.zeros((1 << 32) + 5, "u1")
    device[1 << 31 :] = 3
    assert cupola.median(device).item() == 3
    assert cupola.median(device[:-5]).item() == 1.5
