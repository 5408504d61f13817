"""Calls that have kernels of their own are deferred with the work around them."""

import threading

import numpy as np
import pytest

import cupola

HOST = np.random.default_rng(0).integers(-9, 9, (4096, 3, 3)).astype("f4")
CALLS = {
    "sort": lambda xp, x: xp.sort(x.reshape(64, -1)),
    "median": lambda xp, x: xp.median(x, axis=1),
    "slogdet": lambda xp, x: xp.linalg.slogdet(x + 40 * xp.eye(3, dtype="f4")).logabsdet,
    "matmul": lambda xp, x: x.reshape(192, 192).astype("i4") @ x.reshape(192, 192).astype("i4"),
    "fft": lambda xp, x: xp.fft.ifft(xp.fft.fft(x, axis=0), axis=0).real,
}
each_call = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.gpu] * (name == "fft")) for name in CALLS]
)


def explained(function):
    cupola.synchronize()
    with cupola.fusion.explain() as report:
        result = function()
    return result, str(report)


@each_call
def test_a_dropped_result_is_never_computed(name):
    x = cupola.asarray(HOST)
    assert "launch 1" in explained(lambda: CALLS[name](cupola, x))[1]
    assert "launch 1" not in explained(lambda: CALLS[name](cupola, x).shape)[1]


@each_call
def test_it_sees_its_operand_as_it_was(name):
    x = cupola.asarray(HOST) * 1
    result = CALLS[name](cupola, x)
    x += 100
    np.testing.assert_allclose(result.get(), CALLS[name](np, HOST), 1e-5, 1e-4)
    np.testing.assert_array_equal(x.get(), HOST + 100)


@each_call
def test_it_leaves_another_threads_work_pending(name):
    x, y, results = cupola.asarray(HOST), cupola.asarray(HOST), []

    def work():
        temporary = cupola.tanh(y)
        other = threading.Thread(target=lambda: results.append(CALLS[name](cupola, x).get()))
        other.start()
        other.join()
        return temporary.shape

    assert "tanh" not in explained(work)[1]
    np.testing.assert_allclose(results[0], CALLS[name](np, HOST), 1e-5, 1e-4)
