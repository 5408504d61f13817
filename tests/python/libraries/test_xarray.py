"""xarray gives the same on device arrays as on NumPy's, directly and through Dask."""

import functools

import numpy as np
import pytest
from library_cases import COUNTS, GAPS, REALS, assert_equal_on_device, check, lines

import cupola

xr = pytest.importorskip("xarray")

COORDINATES = {
    "t": np.datetime64("2020-01-01", "ns") + np.arange(12) * np.timedelta64(10, "D"),
    "y": [1.0, 2.0, 4.0, 8.0],
    "x": np.arange(6),
}
REDUCTIONS = [
    f"{operand}.{name}({dimensions})"
    for name in ("sum", "prod", "mean", "std", "var", "min", "max", "count")
    for operand, dimensions in (("a", ""), ("a", "'t'"), ("i", "['x', 'y']"))
]
EVERYDAY = lines("""
    a.median('t'), a.quantile([0.3, 0.6], 'x'), b.quantile(0.3, 'x', skipna=False)
    a.argmax('t'), a.sum('t', min_count=11), (a > 0).any('t'), (a > 0).all()
    a.cumsum('t'), a.cumprod('x')
    a.shift(t=2), i.shift(x=-2), i.shift(x=-2, fill_value=0), a.roll(t=2)
    a.rolling(t=3).mean(), a.rolling(t=3, center=True, min_periods=1).sum()
    a.rolling(t=3).std(), a.rolling(t=3, x=2).max(), i.rolling(t=3).min()
    a.rolling(t=3).count(), a.rolling(t=3).construct('window')
    a.sel(y=[1, 8], t=slice('2020-01-10', '2020-03-01')), a.sel(y=3.3, method='nearest')
    a.isel(x=[0, 3], y=[1, 2]), a.isel(t=0, x=0, y=1), a.sortby('y', ascending=False)
    a.where(a > 0), a.where(a.x > 2, drop=True), xr.where(a > 0, 1.0, b), a.fillna(0)
    a.groupby('t.month').sum(), a.resample(t='MS').mean(), a.groupby_bins('y', [0, 3, 9]).mean()
    a.groupby('t.month') - a.groupby('t.month').mean()
    a.weighted(w).mean('y'), a.weighted(w).std('y'), a.weighted(np.cos(a.y / 9)).mean('y')
    a.coarsen(t=3).mean(), a.coarsen(t=5, boundary='pad').max()
    a.diff('t'), a.differentiate('y'), a.integrate('y')
    xr.concat([a, b], 't'), xr.concat([a, b], 'run'), a.pad(x=2)
    xr.dot(b, b, dim='x'), b @ w, xr.corr(a, b, 't')
    a + b.isel(x=slice(2, 5)), a - a.mean('t'), a * a.y, np.exp(a), a.clip(0, 1)
    xr.align(a[..., :4], b[..., 2:], join='outer'), a.reindex(x=[0, 2, 9]), a.combine_first(b)
    a.transpose('x', 't', 'y'), a.stack(z=('y', 'x')).unstack(), i.isin([1, 2])
    both.mean('t'), both.rolling(t=2).mean(), both.to_dataarray()
    xr.apply_ufunc(xp.tanh, a, dask='parallelized')
""")


def names(xp, chunked=False):
    def labelled(values, dimensions=("t", "y", "x")):
        array = xr.DataArray(xp.asarray(values), {d: COORDINATES[d] for d in dimensions})
        return array.chunk({dimensions[0]: 5}) if chunked else array

    a, b, i = map(labelled, (GAPS, REALS, COUNTS))
    w, both = labelled([1.0, 2.0, 3.0, 4.0], ["y"]), xr.Dataset({"a": a, "b": b})
    return {"a": a, "b": b, "i": i, "w": w, "both": both, "np": np, "xp": xp, "xr": xr}


@pytest.mark.parametrize("chunked", [False, True], ids=["whole", "dask"])
@pytest.mark.parametrize("expression", REDUCTIONS + EVERYDAY)
def test_equals_numpy(expression, chunked):
    if chunked:
        pytest.importorskip("dask.array")
    check(expression, functools.partial(names, chunked=chunked))


def test_windows_equal_numpys_own_arithmetic():
    b = names(cupola)["b"]
    assert_equal_on_device(b.shift(t=1)[1:], REALS[:-1])
    assert_equal_on_device(b.rolling(t=2).mean()[1:], (REALS[1:] + REALS[:-1]) / 2)


def test_printing_shows_the_values():
    assert f"{GAPS[0, 0, 0]:.3f}"[:-1] in repr(names(cupola)["both"].a[0, 0])
    assert "float64" in repr(names(cupola)["both"])


def test_only_a_request_copies_to_the_host():
    a = names(cupola)["a"]
    with pytest.raises(TypeError, match="copy it to the host"):
        _ = a.values
    assert type(a.as_numpy().data) is np.ndarray
    xr.testing.assert_identical(a.as_numpy(), names(np)["a"])
    check("a.dropna('t')", names)
