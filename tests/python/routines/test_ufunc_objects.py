import collections
import copy
import inspect
import pickle
import types

import numpy as np
import pytest

import cupola
from array_cases import Pair, assert_same, needs_numpy_2, random_values
from cupola._arrays import numpy_protocols
from pycuda import gpuarray

pytestmark = needs_numpy_2

UFUNCS = [name for name in cupola.__all__ if isinstance(getattr(cupola, name), cupola.ufunc)]
VALUES = np.random.default_rng(0).integers(-99, 99, (3, 70, 4)).astype("i4")


def test_attributes_are_those_of_numpy():
    assert {"add", "arctan2", "erf", "invert"} <= set(UFUNCS)
    for name in set(UFUNCS) & set(dir(np)):
        ours, theirs = getattr(cupola, name), getattr(np, name)
        for attribute in ("nin", "nout", "nargs", "identity"):
            assert repr(getattr(ours, attribute)) == repr(getattr(theirs, attribute)), name


def test_a_ufunc_describes_itself():
    assert (repr(cupola.add), cupola.add.__name__) == ("<cupola.ufunc 'add'>", "add")
    assert cupola.add.__doc__ == "Return x1 + x2, element by element."
    assert str(inspect.signature(cupola.sqrt)).startswith("(x, /, out=None, *, where=True")
    assert "initial" in inspect.signature(cupola.add.reduce).parameters
    with pytest.raises(TypeError):
        cupola.ufunc()


def test_a_ufunc_is_pickled_by_name():
    assert pickle.dumps(cupola.add, 0).startswith(b"ccupola\nadd\n")
    for ufunc in (getattr(cupola, name) for name in UFUNCS):
        assert pickle.loads(pickle.dumps(ufunc)) is copy.deepcopy(ufunc) is ufunc
    assert pickle.loads(b"ccupola._core.arrays\nadd\n.") is cupola.add


def check(call, host, ulps=0):
    """Runs a call of NumPy's on both sides."""
    with np.errstate(all="ignore"):
        wanted = eval(f"np.{call}", {"np": np, "x": host})
    got = eval(f"np.{call}", {"np": np, "x": cupola.asarray(host)})
    assert_same(got, wanted, ulps, scale=1)


@pytest.mark.parametrize(
    "call",
    [
        "add.reduce(x, None, initial=5)",
        "add.reduce(x, (0, 2), 'i1', keepdims=True, where=x > 0)",
        "add.reduce(x[:0])",
        "multiply.reduce(x[0, 0, 0])",
        "maximum.reduce(x, 1, initial=-50, where=x[0] < 0)",
        "minimum.reduce(x, 1, 'i1', initial=None)",
        "minimum.reduce(x[:0], initial=3)",
        "logical_and.reduce(x, 2)",
        "logical_xor.reduce(x > 0, (1, 2))",
        "bitwise_xor.reduce(x, None)",
        "bitwise_xor.reduce(x, (2, 0), initial=7, keepdims=True)",
        "bitwise_xor.reduce(x, (), initial=7)",
        "bitwise_xor.reduce(x.T, -2, where=x.T > 0)",
        "bitwise_and.reduce(x[:, :0], 1)",
        "subtract.reduce(x, 1)",
        "subtract.reduce(x, 1, initial=3, where=x > 0)",
        "divide.reduce(x, 2)",
        "equal.reduce(x > 0, 1)",
        "add.accumulate(x, 1)",
        "logical_or.accumulate(x > 90, 1)",
        "bitwise_xor.accumulate(x, 1)",
        "bitwise_xor.accumulate(x.reshape(-1, 1).repeat(3, 1))",
        "bitwise_xor.accumulate(x[:0].ravel())",
        "subtract.accumulate(x, -1, dtype='f2')",
        "add.reduceat(x, [0, 5, 5, 3, 69], 1)",
        "add.reduceat(x.ravel(), [800, 2, 3])",
        "add.reduceat(x, [])",
        "subtract.reduceat(x, [1, 40], axis=1)",
        "subtract.outer(x[0, :3], [1.5, 2])",
    ],
)
def test_methods(call):
    check(call, VALUES)


@pytest.mark.parametrize("method", ["reduce", "accumulate"])
@pytest.mark.parametrize("case", ["fmax f4", "fmin c8", "hypot f2", "logaddexp f8"])
def test_floats(method, case):
    name, dtype = case.split()
    host = random_values(np.random.default_rng(0), (2, 90), dtype)
    if name in ("fmax", "fmin"):
        host[0], host[1, ::3] = np.nan, np.nan
    check(f"{name}.{method}(x, 1)", host, ulps=16)


def test_a_scan_of_several_tiles():
    check("bitwise_xor.accumulate(x)", np.random.default_rng(0).integers(0, 1 << 60, 20_001))


@pytest.mark.gpu
@pytest.mark.parametrize(
    "shape", [(1, 5_000_001, 1), (3, 300_001, 5), (20_000, 300, 1), (1, 600, 9000)]
)
def test_many_blocks(shape):
    host = np.random.default_rng(0).integers(0, 1 << 30, shape, "i4")
    check("bitwise_xor.reduce(x, 1)", host)
    check("bitwise_xor.accumulate(x, 1)", host)
    check("add.reduceat(x, [0, 7, 7, 290], 1)", host)


@pytest.mark.parametrize("seed", range(3))
def test_views_and_out(seed):
    rng = np.random.default_rng(seed)
    x, out = Pair(rng, (5, 40), "i4"), Pair(rng, (5,), "i4", repeats=False)
    assert cupola.bitwise_xor.reduce(x.device, 1, out=(out.device,)) is out.device
    np.bitwise_xor.reduce(x.host, 1, out=out.host)
    out.assert_same_bytes()


def test_out_may_be_the_input():
    x = cupola.asarray(VALUES)
    cupola.bitwise_xor.accumulate(x, 1, out=x)
    assert_same(x, np.bitwise_xor.accumulate(VALUES, 1))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("sqrt.reduce(x)", ValueError),
        ("sqrt.outer(x, x)", ValueError),
        ("subtract.reduce(x, None)", ValueError),
        ("subtract.reduce(x[:0])", ValueError),
        ("fmax.reduce(x, where=x > 0)", ValueError),
        ("add.reduce(x[:0], initial=None)", ValueError),
        ("add.reduce(x, initial=[1, 2])", TypeError),
        ("add.reduce(x, where=x)", TypeError),
        ("add.reduce(x, (0, 0))", ValueError),
        ("add.reduce(x, 3)", np.exceptions.AxisError),
        ("add.reduce(x, 3, initial=None)", np.exceptions.AxisError),
        ("bitwise_or.reduce(x, initial=1 << 40)", OverflowError),
        ("bitwise_or.reduce(x, out=x)", ValueError),
        ("bitwise_or.reduce(x / 2)", TypeError),
        ("less.reduce(x)", TypeError),
        ("hypot.reduce(x, dtype=int)", TypeError),
        ("add.accumulate(x, None)", ValueError),
        ("add.accumulate(x[0, 0, 0])", TypeError),
        ("add.reduceat(x, [3])", IndexError),
        ("add.reduceat(x, [-1])", IndexError),
        ("add.reduceat(x, [[0]])", ValueError),
    ],
)
def test_bad_calls(call, error):
    for xp in (np, cupola):
        with pytest.raises(error):
            eval(f"xp.{call}", {"xp": xp, "x": xp.asarray(VALUES)})


def test_a_bad_start_on_the_device_is_reported():
    sums = cupola.add.reduceat(cupola.asarray(VALUES[0, 0]), cupola.asarray([1, 9]))
    with pytest.raises(IndexError, match="index 9"):
        sums.get()
    assert sums.tolist() == [VALUES[0, 0, 1:].sum(), 0]


def test_in_a_graph():
    x = cupola.zeros(VALUES.size, "i4")
    with cupola.capture() as graph:
        total, running = cupola.bitwise_xor.reduce(x), cupola.bitwise_xor.accumulate(x)
    x.set(VALUES.ravel())
    graph.replay()
    assert_same(running, np.bitwise_xor.accumulate(VALUES.ravel()))
    assert total == running[-1]


def test_numpy_reaches_submodules_and_keeps_the_forms_of_results(monkeypatch):
    Spectrum = collections.namedtuple("Spectrum", "values parts")
    fft = types.SimpleNamespace(
        __all__=["fft"], fft=lambda x: Spectrum(cupola.copy(x), [cupola.copy(x)])
    )
    monkeypatch.setattr(cupola, "fft", fft, raising=False)
    monkeypatch.setattr(numpy_protocols, "_find", numpy_protocols._find.__wrapped__)
    x = gpuarray.to_gpu(VALUES)
    result = np.fft.fft(x)
    assert (type(result), type(result.parts)) == (Spectrum, list)
    assert type(result.values) is type(result.parts[0]) is type(np.add.reduce(x)) is type(x)
    with pytest.raises(TypeError, match="does not run on the device"):
        np.fft.ifft(x)
