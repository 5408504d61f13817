import numpy as np
import pytest

import cupola
from samples import assert_close, assert_same, sample, strided

# Each runs with `xp` as NumPy and as Cupola, on arrays of three axes.
EXACT = {
    "flip": lambda xp, a: xp.flip(a, (0, -1)),
    "flip all": lambda xp, a: xp.flip(a),
    "expand and squeeze": lambda xp, a: xp.squeeze(xp.expand_dims(a, (0, -1, 2)), (2, 0)),
    "moveaxis": lambda xp, a: xp.moveaxis(a, (0, -1), (-2, 0)),
    "stack": lambda xp, a: xp.stack([a, a[::-1]], -2),
    "roll": lambda xp, a: xp.roll(a, (-7, 1, 2), (2, 0, 2)),
    "roll all": lambda xp, a: xp.roll(a, 7),
    "roll all by several": lambda xp, a: xp.roll(a, [7, -2]),
    "repeat": lambda xp, a: xp.repeat(a, 3, 1),
    "repeat each": lambda xp, a: xp.repeat(a, xp.asarray([2, 0, 1, 0, 3]), -1),
    "repeat never": lambda xp, a: xp.repeat(a, 0),
    "tile": lambda xp, a: xp.tile(a, (2, 1, 3, 2)),
    "tril": lambda xp, a: xp.tril(a, k=-1),
    "triu": lambda xp, a: xp.triu(a, k=2),
    "diff": lambda xp, a: xp.diff(a, 2, -1),
    "diff past the end": lambda xp, a: xp.diff(a, 9, 0),
    "diff with ends": lambda xp, a: xp.diff(a, 1, 0, xp.asarray(np.float32(1)), a),
}


@pytest.mark.parametrize("shape", [(3, 4, 5), (2, 0, 5)])
@pytest.mark.parametrize("name", EXACT)
def test_equals_numpy(name, shape):
    host = sample(shape, np.float32)
    assert_same(EXACT[name](cupola, strided(host)), EXACT[name](np, host))


def test_concat_promotes_and_skips_empty_parts():
    parts = [sample((2, n), dtype) for n, dtype in [(3, "i1"), (0, "u1"), (2, "f2")]]
    for axis in (1, None):
        assert_same(cupola.concat(map(cupola.asarray, parts), axis), np.concatenate(parts, axis))


def test_concat_may_write_over_its_parts():
    host = sample(10, np.float32)
    device = cupola.asarray(host)
    cupola.concat([device[6:], device[:6]], out=device)
    assert_same(device, np.roll(host, 4))


def test_a_flat_roll_adds_up_shifts_of_any_shape():
    assert cupola.roll(cupola.arange(4), [[1, 2], [3, -5]]).tolist() == [3, 0, 1, 2]


def test_results_do_not_share_memory_with_inputs():
    device = cupola.asarray(np.ones(3, np.float32))
    for result in (cupola.roll(device, 0), cupola.tile(device, 1), cupola.diff(device, 0)):
        result[...] = 0
    assert_same(device, np.ones(3, np.float32))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: cupola.concat([a, a.T]), r"\(2, 3\).*\(3, 2\)"),
        (lambda a: cupola.stack([a, a[0]]), r"\(2, 3\).*\(3,\)"),
        (lambda a: cupola.concat([a[0, 0]]), "zero-dimensional"),
        (lambda a: cupola.concat([]), "at least one"),
        (lambda a: cupola.squeeze(a, 0), "length is 2"),
        (lambda a: cupola.repeat(a, -1), "negative"),
        (lambda a: cupola.repeat(a, cupola.asarray([3, -1]), 0), "negative"),
        (lambda a: cupola.repeat(a, cupola.asarray([2**62, 2**62]), 0), "fit int64"),
        (lambda a: cupola.repeat(a, cupola.asarray([1, 2]), 1), r"\(2,\).*length 3"),
        (lambda a: cupola.tile(a, 2**62), "too large"),
        (lambda a: cupola.diff(a, -1), "negative"),
        (lambda a: cupola.linspace(0, 1, -1), "negative"),
    ],
)
def test_bad_requests_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(cupola.asarray(np.ones((2, 3))))


@pytest.mark.parametrize("k", [0, 1, -2, 4, -3, 2**62])
def test_eye(k):
    assert_same(cupola.eye(3, 4, k=k), np.eye(3, 4, k))


@pytest.mark.parametrize("endpoint", [True, False])
@pytest.mark.parametrize("count", [0, 1, 7])
def test_linspace(count, endpoint):
    for start, stop, dtype in [(0.1, -3, "f8"), (-7, 2, "i4"), (1j, 2, "c8")]:
        got = cupola.linspace(start, stop, count, dtype=dtype, endpoint=endpoint)
        assert_same(got, np.linspace(start, stop, count, endpoint, dtype=dtype))


@pytest.mark.parametrize(("dtype", "rtol"), [("i2", 1e-14), ("f4", 1e-6), ("c8", 1e-6)])
def test_variance(dtype, rtol):
    host = sample((6, 5, 4), dtype)
    assert_close(cupola.var(cupola.asarray(host)), host.var(), rtol)
    got = cupola.std(cupola.asarray(host), (0, 2), correction=1, keepdims=True)
    assert_close(got, host.std((0, 2), ddof=1, keepdims=True), rtol)


def test_variance_survives_a_large_mean():
    host = np.float32(1e6) + sample(1000, np.float32)
    assert_close(cupola.var(cupola.asarray(host)), np.float32(host.var(dtype=np.float64)), 1e-5)
    assert np.isnan(cupola.var(cupola.asarray(host[:0])).get())
