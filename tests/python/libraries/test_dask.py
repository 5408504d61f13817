"""dask.array gives the same on device chunks as on NumPy's, and keeps them on the device."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from library_cases import COUNTS, GAPS, REALS, assert_equal_on_device, check, lines

import cupola

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
tokenize, sizeof = dask.base.tokenize, pytest.importorskip("dask.sizeof").sizeof

EXAMPLE = Path(__file__).parents[3] / "examples/terrain_dask.py"

REDUCTIONS = [
    f"da.{name}(a), da.{name}(a, axis=0), da.nan{name}(n), da.nan{name}(n, axis=1)"
    for name in ("sum", "prod", "mean", "std", "var", "min", "max", "argmin", "argmax")
]
OVERLAPS = [
    f"a.map_overlap(lambda b: b + np.roll(b, 1, (0, 1)), depth=1, boundary={boundary!r})"
    for boundary in ("reflect", "periodic", "nearest", "none", 0)
]
EVERYDAY = lines("""
    i.mean(), (a > 0).any(axis=1), (a > 0).all(), da.count_nonzero(i), a[:0].sum(axis=0)
    da.median(a, axis=0), da.quantile(a, 0.3, axis=0), da.average(a, axis=0, weights=v)
    a.cumsum(axis=0), a.cumsum(axis=1, method='blelloch'), da.nancumsum(n, 1), a.cumprod(axis=1)
    a.map_blocks(xp.exp), da.from_array(host, chunks=8).map_blocks(xp.asarray)
    a.rechunk((5, 12)), a.T.reshape(-1), a.persist() + 1, a.astype('float32')
    a[3:20:2, ::-1], a[3, 4], a[[1, 20, 3]], a[i[:, 0]], a.vindex[[1, 20], [3, 9]]
    a[a > 0], a[v > 0], a[host[:, 0] > 0], da.where(a > 0, a, 0)
    a + whole, whole + a, np.add(whole, a), np.where(whole > 0, a, whole), a + host
    da.concatenate([a, a]), da.stack([a, a]), da.pad(a, 2), da.roll(a, 3, 0), da.diff(a)
    a @ a.T, a @ whole[0], da.dot(a.T, v), da.tensordot(a, a, (0, 0)), da.cov(a.T)
    da.einsum('ij,ik->jk', a, a), da.outer(v, v)
    da.histogram(a, bins=5, range=(-2, 2))[0], da.bincount(i[:, 0], minlength=9)
    da.percentile(v, [25, 50]), da.topk(v, 3), da.isin(i, xp.asarray([1, 2]))
    [abs(factor) for factor in da.linalg.qr(tall)], da.linalg.svd(tall), da.linalg.norm(a)
    da.fft.rfft(tall)
    da.ones_like(a), da.arange(10, like=whole, chunks=4), da.asarray(host, like=whole)
""")


def names(xp):
    def chunked(values):
        return da.from_array(xp.asarray(values.reshape(24, 12)), chunks=(8, 6))

    a, n, i = map(chunked, (REALS, GAPS, COUNTS))
    host = REALS.reshape(24, 12)
    arrays = {"a": a, "n": n, "i": i, "v": a[:, 0], "tall": a[:, :5], "host": host}
    return {**arrays, "whole": xp.asarray(host), "da": da, "np": np, "xp": xp}


@pytest.mark.parametrize("expression", REDUCTIONS + OVERLAPS + EVERYDAY)
def test_equals_numpy(expression):
    check(expression, names)


def test_the_backend_makes_chunks_on_the_device():
    def create():
        made = da.ones(5, chunks=2), da.zeros((2, 3), dtype="int8"), da.full(5, 2.5, chunks=2)
        return *made, da.arange(2, 9, chunks=3), da.empty((0, 3))

    wanted = create()
    on_host = da.from_array(REALS, chunks=5)
    assert_equal_on_device(on_host.to_backend("cupola"), REALS)
    with dask.config.set({"array.backend": "cupola"}):
        assert_equal_on_device(create(), wanted)
    back = on_host.to_backend("cupola").to_backend("numpy").compute()
    assert type(back) is np.ndarray
    np.testing.assert_array_equal(back, REALS)


@pytest.mark.parametrize("generator", ["default_rng", "RandomState"])
def test_random_chunks_are_seeded_and_independent(generator):
    with dask.config.set({"array.backend": "cupola"}):
        first, again, other = (
            getattr(da.random, generator)(seed).normal(3, 2, size=4000, chunks=1000).compute()
            for seed in (1, 1, 2)
        )
    assert_equal_on_device(first, again.get())
    assert np.unique([first.get(), other.get()]).size == 8000
    assert abs(first.mean() - 3) < 0.2 and abs(first.std() - 2) < 0.2


THREADS = """
    import dask, dask.array as da, numpy as np
    import cupola

    def on_own_stream(chunk):
        with cupola.Stream():
            return chunk * 2

    host = np.random.default_rng(0).integers(0, 99, (256, 256))
    for step in (lambda chunk: chunk * 2, on_own_stream):
        x = da.from_array(cupola.asarray(host), chunks=64).map_blocks(step)
        y = (x + x.T).cumsum(axis=0).rechunk((256, 32)) - x.max(axis=0)
        got = y.compute(scheduler="threads", num_workers=8)
        wanted = (2 * (host + host.T)).cumsum(axis=0) - 2 * host.max(axis=0)
        np.testing.assert_array_equal(got.get(), wanted)
"""


def test_threads_read_each_others_chunks(run_python):
    # The CPU device then holds work back, so that a missing wait gives wrong values.
    run_python(THREADS, env={"CUPOLA_CPU_DELAY": 1})


@pytest.mark.parametrize("order", ["dask.array, cupola.ones(1)", "cupola.ones(1), dask.array"])
def test_either_library_may_load_first(run_python, order):
    steps = [f"import {step}" if "dask" in step else step for step in order.split(", ")]
    run_python(f"""
        import sys, warnings
        import cupola
        warnings.simplefilter("error", UserWarning)
        {steps[0]}
        assert ("dask" in sys.modules) != ("cupola._arrays.array" in sys.modules)
        {steps[1]}
        assert type(dask.array.__loader__) is type(dask.__loader__)
        assert (dask.array.ones(3) + cupola.ones(3)).sum().compute().get() == 6
    """)


def test_size_is_that_of_the_elements_on_the_device():
    x = cupola.zeros((1000, 100))
    views = [(x, 800_000), (x[::2], 400_000), (cupola.broadcast_to(x[0], x.shape), 800), (x[:0], 0)]
    for view, size in views:
        assert size <= sizeof(view) < size + 1000


@pytest.mark.parametrize("side", [6, 300], ids=["on the host", "on the device"])
@pytest.mark.parametrize("dtype", ["uint8", "complex128"])
def test_tokens_follow_the_contents(side, dtype):
    x = cupola.asarray(np.random.default_rng(0).integers(0, 200, (side, side)).astype(dtype))
    changed = x.copy()
    changed[-1, -1] += 1
    others = [changed, x.T, x[::-1], x.reshape(-1), x.view("int8"), x[:0], x[0, 0]]
    with dask.config.set({"tokenize.ensure-deterministic": True}):
        equal = [x, x.copy(), cupola.asfortranarray(x), pickle.loads(pickle.dumps(x))]
        assert len(set(map(tokenize, equal))) == 1
        assert len(set(map(tokenize, [x, *others]))) == 1 + len(others)


def test_a_large_array_gets_its_token_without_a_download(monkeypatch):
    monkeypatch.setattr("cupola._dask.tokens._BLOCK_WORDS", 1 << 14)
    monkeypatch.setattr(cupola.Array, "get", None, raising=False)
    x = cupola.arange(1 << 15)
    assert tokenize(x) == tokenize(x + 0) != tokenize(cupola.roll(x, 1 << 14))


@pytest.mark.cpu
def test_the_example_handles_twice_the_devices_memory(run_command):
    done = run_command(sys.executable, EXAMPLE, env={"CUPOLA_CPU_MEMORY": "4M"})
    assert " 8 MiB" in done.stdout and "agree with NumPy" in done.stdout


def test_the_example_runs_on_workers_with_a_device_each(run_command):
    pytest.importorskip("distributed")
    command = sys.executable, EXAMPLE, "--side=24", "--workers=2"
    printed = run_command(*command, env={"CUPOLA_CPU_DEVICES": 2}).stdout
    assert "mean slope 0.3177, steepest 0.3989" in printed and "agree with NumPy" in printed
