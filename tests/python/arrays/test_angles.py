"""deg2rad, rad2deg and sinc agree with NumPy."""

import numpy as np
import pytest

import cupola
from array_cases import COMPLEXES, DTYPES, assert_same, needs_numpy_2, random_values
from pycuda import gpuarray

pytestmark = [needs_numpy_2, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

CONVERSIONS = ["deg2rad", "rad2deg", "radians", "degrees"]


def values_of(dtype):
    values = random_values(np.random.default_rng(dtype.num), 50, dtype)
    special = {"f": [0, -0.0, 1, 1e-4, 180, np.inf, -np.inf, np.nan], "c": [0, 1, 1j, 1e-4j]}
    return np.append(values, np.array(special.get(dtype.kind, [0, 1, 127]), dtype))


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype.kind != "c"], ids=str)
def test_conversions(dtype):
    host = values_of(dtype)
    for name in CONVERSIONS:
        for module in (cupola, np):
            assert_same(getattr(module, name)(cupola.asarray(host)), getattr(np, name)(host), 1)


@pytest.mark.parametrize("name", CONVERSIONS)
def test_conversions_refuse_complex_numbers(name):
    for dtype in COMPLEXES:
        with pytest.raises(TypeError, match="not defined for complex"):
            getattr(cupola, name)(cupola.empty(3, dtype))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_sinc(dtype):
    host = values_of(dtype)
    # NumPy rounds pi * x to float16, and so is off by a unit of 1 near the zeros.
    ulps, scale = (2, 1) if dtype == np.float16 else (16, 0)
    for module in (cupola, np):
        assert_same(module.sinc(cupola.asarray(host)), np.sinc(host), ulps, scale)


def test_numpy_keeps_the_class_of_a_gpuarray():
    array = gpuarray.zeros(3, np.float32)
    assert type(np.sinc(array)) is type(np.deg2rad(array)) is gpuarray.GPUArray


def test_they_fuse(run_python):
    run_python(
        """
        import cupola, numpy as np
        cupola.fusion.set_threshold(0)
        host = np.linspace(-1, 1, 101)
        x = cupola.asarray(host)
        before = cupola.launch_count()
        got = np.sinc(np.deg2rad(np.rad2deg(x) + 1)).get()
        assert cupola.launch_count() == before + 1
        np.testing.assert_allclose(got, np.sinc(np.deg2rad(np.rad2deg(host) + 1)), 1e-12)
        """,
        env={"CUPOLA_FUSE": None},
    )
