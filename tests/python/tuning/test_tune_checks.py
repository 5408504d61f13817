"""How cupola.tune judges results, and puts the arrays back."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cupola
from cupola.timing import _stopwatch
from cupola.tuning import _checking, _outputs
from tuning.cases import SOURCE, N, statuses, tune_add


def test_without_a_reference_a_disagreement_is_warned_of(x, y):
    assert "first variant" in str(tune_add(y, x, block=[32, 64]))
    with pytest.warns(cupola.CupolaWarning, match="may be the wrong one"):
        tune_add(y, x, defines={"MODE": [2, 0]})


def test_outputs_that_are_right_beforehand_are_warned_of(x, y):
    with pytest.warns(cupola.CupolaWarning, match="writes nothing would pass"):
        tune_add(y, x, defines={"MODE": [1]}, reference=y)


def in_place(y, x, n):
    y += x


@pytest.mark.parametrize(
    "options",
    [
        {"reference": np.arange(N) + 1},
        {"reference": {"y": np.arange(N) + 1.0}},
        {"reference": {0: list(range(1, N + 1))}},
        {"reference": lambda y, x, n: y + x},
        {"reference": in_place},
        {"check": lambda y, x, n: (y == x + 1).all()},
        {"check": lambda y, x, n: np.testing.assert_array_equal(y.get(), x.get() + 1)},
    ],
)
def test_each_kind_of_reference(x, y, options):
    tuned = tune_add(y, x, defines={"MODE": [2, 0, 1]}, **options)
    assert statuses(tuned) == {(0,): "ok", (1,): "wrong", (2,): "wrong"}
    assert y.tolist() == [1] * N


@pytest.mark.parametrize("options", [{"check": False}, {"atol": 1}, {"rtol": 0.2}])
def test_checks_can_be_loosened(x, y, options):
    assert set(statuses(tune_add(y, x, defines={"MODE": [0, 2]}, **options)).values()) == {"ok"}


class Foreign:
    def __init__(self, array):
        self.shape, self.dtype = array.shape, array.dtype
        self.__cuda_array_interface__ = array.__cuda_array_interface__


@pytest.mark.parametrize("kind", ["managed", "pinned", "pointer", "foreign", "fortran"])
def test_every_kind_of_memory_is_checked_and_restored(x, y, kind):
    if kind in ("managed", "pinned"):
        y = passed = getattr(cupola, f"{kind}_empty")(N, "float32")
        y[...] = 1
    else:
        passed = {"pointer": cupola.pointer, "foreign": Foreign}.get(
            kind, lambda y: y.reshape(4, 25).T
        )(y)
    with pytest.warns(cupola.CupolaWarning, match="disagree"):
        tuned = tune_add(passed, x, defines={"MODE": [0, 1]}, block=[32, 64])
    assert [trial.status for trial in tuned.trials] == ["ok", "ok", "wrong", "wrong"]
    assert y.tolist() == [1] * N


def test_arrays_behind_other_arguments_are_outputs(x, y):
    types = ["const CUtensorMap", "const float *", "const float *const*", "const float **"]
    kernel = SimpleNamespace(parameters=list(zip(types, "abcd", strict=True)))
    outputs = _outputs.Outputs(kernel, [SimpleNamespace(array=y[::2]), x, x, x], [y[1:2]])
    assert list(outputs.arrays) == ["a", "d", "restore[0]"]
    y[...] = 5
    outputs.restore()
    assert y[:5].tolist() == [1, 1, 1, 5, 1]


def test_every_launch_starts_from_the_same_values():
    out, count = cupola.zeros(64 * 20, "int32"), cupola.zeros(1, "int32")
    seen = cupola.zeros(1, "int32")
    measure = _stopwatch.Stopwatch.measure

    def watching(self, *arguments):
        measured = measure(self, *arguments)
        seen[...] = count
        return measured

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_stopwatch.Stopwatch, "measure", watching)
        stream = cupola.Stream(non_blocking=True)
        cupola.tune(SOURCE, "compact", (out, count), block=64, stream=stream, cache=False)
    assert int(seen[0]) == 64 and int(count[0]) == 0 and not out.any()


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError, cupola.LogicError])
@pytest.mark.parametrize("keyword", ["check", "reference"])
def test_arrays_are_restored_after_an_error(x, y, error, keyword):
    def failing(y, x, n):
        y += 1
        raise error

    with pytest.raises(error):
        tune_add(y, x, **{keyword: failing})
    assert y.tolist() == [1] * N and cupola.fusion.kernels() == "auto"


@pytest.mark.parametrize("size", [100, 70_000])
@pytest.mark.parametrize(
    ("dtype", "near", "far"),
    [
        ("float64", 1e-12, 1e-8),
        ("float32", 1e-5, 1e-3),
        ("complex64", 1e-5, 1e-3),
        ("float16", 2**-10, 2**-5),
        ("bfloat16", 2**-7, 2**-3),
        ("int32", 0, 1 / 64),
    ],
)
def test_tolerances_suit_the_dtype(monkeypatch, size, dtype, near, far):
    monkeypatch.setattr(_checking, "_is_for_numpy", lambda array: size == 100)
    if dtype == "bfloat16":
        dtype = pytest.importorskip("ml_dtypes").bfloat16
    wanted = np.full(size, 64.0)
    if dtype != "int32":
        wanted[:3] = np.nan, np.inf, 0

    def compare(place, value):
        found = wanted.copy()
        found[place] = value
        pair = [cupola.asarray(values.astype(dtype)) for values in (found, wanted)]
        return _checking.difference("y", *pair, None, None)

    assert not compare(-1, 64 * (1 + near))
    assert f"1 of {size} elements differ; y[{size - 1}]" in compare(-1, 64 * (1 + far))
    assert compare(0, 1) and compare(1, 1) and compare(2, 16)


@given(st.integers(-20, 20), st.integers(0, 9))
def test_a_huge_element_hides_no_error_at_any_scale(exponent, place):
    wanted = np.float32([*np.linspace(1, 2, 10) * 10.0**exponent, 3e38])
    found = wanted.copy()
    found[place] *= 1.01
    assert f"y[{place}]" in _checking.difference("y", found, wanted, None, None)


@pytest.mark.parametrize(("found", "wanted"), [(1 + 1e-9, 1.0), (10**12 + 1, 10**12)])
@pytest.mark.parametrize("on_host", [False, True])
def test_a_message_shows_the_digits_that_differ(monkeypatch, found, wanted, on_host):
    monkeypatch.setattr(_checking, "_is_for_numpy", lambda array: on_host)
    pair = cupola.asarray([found]), cupola.asarray([wanted])
    assert _checking.difference("y", *pair, None, None).endswith(f"is {found}, not {wanted}")


def test_records_are_compared_by_field():
    wanted = np.ones(4, [("index", "i4"), ("position", "f4", 3)])
    found = wanted.copy()
    found["position"][1, 2] += 1e-6
    assert not _checking.difference("y", cupola.asarray(found), cupola.asarray(wanted), None, None)
    found["index"][3] = 2
    assert "y.index[3] is 2" in _checking.difference("y", found, wanted, None, None)
