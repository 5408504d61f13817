import numpy as np
import pytest

import cupola
from array_cases import pick, seeds


@seeds(6)
@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
def test_padding_equals_numpys(mode, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 7, rng.integers(1, 4))
    host = rng.integers(0, 99, shape).astype(pick(rng, ["u1", "i4", "f2", "f8", "c8"]))
    pairs = rng.integers(0, pick(rng, [3, 12]), (host.ndim, 2))
    options = {"constant_values": (7, 2.5)} if mode == "constant" else {}
    for width in (pairs, 2, (0, 1), 0):
        got = cupola.pad(cupola.asarray(host), width, mode, **options)
        np.testing.assert_array_equal(got.get(), np.pad(host, width, mode, **options), strict=True)


def test_numpy_finds_it_and_widths_may_be_given_by_axis():
    x = cupola.ones((2, 3))
    np.testing.assert_array_equal(np.pad(x, 1).get(), np.pad(x.get(), 1))
    assert cupola.pad(x, {-1: (1, 2)}, "empty").shape == (2, 6)


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((-1,), {}, ValueError, "negative"),
        ((1.5,), {}, TypeError, "integral"),
        (([1, 2, 3],), {}, ValueError, "each of the 2 axes"),
        ((1, "middle"), {}, ValueError, "use one of"),
        ((1, "edge"), {"constant_values": 1}, ValueError, "constant_values"),
        ((1, "wrap"), {}, ValueError, "empty axis 1"),
    ],
)
def test_bad_padding_is_refused(arguments, options, error, message):
    with pytest.raises(error, match=message):
        cupola.pad(cupola.ones((2, 0)), *arguments, **options)
