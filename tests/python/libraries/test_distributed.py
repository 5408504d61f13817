"""Device chunks on a cluster of two worker processes, which is reached by 127.0.0.1 only."""

import os

import numpy as np
import pytest
from library_cases import REALS, assert_equal_on_device

import cupola

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

HOST = REALS.reshape(24, 12)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    settings = {
        "distributed.worker.multiprocessing-method": "spawn",  # a device does not survive a fork
        "temporary-directory": str(tmp_path_factory.mktemp("dask")),
    }
    environment = dict(os.environ)
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            processes=True,
            host="127.0.0.1",
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client
    # Starting a worker sets variables such as OMP_NUM_THREADS in this process.
    os.environ.clear()
    os.environ.update(environment)


@pytest.fixture(scope="module")
def x(client):
    """An array whose halves are held by different workers, so that chunks must travel."""
    halves = [
        client.submit(cupola.asarray, half, workers=[worker])
        for half, worker in zip(np.split(HOST, 2), client.nthreads(), strict=True)
    ]
    distributed.wait(halves)
    assert len({holders[0] for holders in client.who_has(halves).values()}) == 2
    like = cupola.empty((0, 0))
    return da.concatenate([da.from_delayed(half, (12, 12), meta=like) for half in halves])


@pytest.mark.parametrize(
    "expression",
    [
        "x.sum(), x.mean(axis=0), x.std(axis=0), x.min(axis=1), x.argmax(axis=0)",
        "np.cumsum(x, axis=0), np.nanmax(x), x[x > 0], x.T @ x, x - x[::-1]",
    ],
)
def test_equals_numpy(client, x, expression):
    got = client.gather(client.compute(list(eval(expression, {"np": np, "x": x}))))
    assert_equal_on_device(got, eval(expression, {"np": np, "x": HOST}))


def test_overlaps_cross_between_workers(client, x):
    got = x.map_overlap(lambda b: b + np.roll(b, 1, 0), depth=(1, 0), boundary="periodic")
    assert_equal_on_device(client.compute(got).result(), HOST + np.roll(HOST, 1, 0))


def test_workers_register_our_arrays_by_themselves(client, x):
    wanted = da.percentile(da.from_array(HOST[:, 0], chunks=12), [25, 50])
    assert_equal_on_device(client.compute(da.percentile(x[:, 0], [25, 50])).result(), wanted)


def test_arrays_of_the_client_reach_the_workers(client):
    whole = cupola.asarray(HOST)
    got = client.compute(da.from_array(whole, chunks=8) * whole[0])
    assert_equal_on_device(got.result(), HOST * HOST[0])


@pytest.mark.parametrize("dtype", ["bool", "float16", "complex64"])
def test_a_view_passes_from_worker_to_worker(client, dtype):
    host = HOST.astype(dtype)
    first, second = client.nthreads()
    view = client.submit(lambda h: cupola.asarray(h).T[::-2], host, workers=[first])
    got = client.submit(cupola.copy, view, workers=[second]).result()
    assert type(got) is cupola.Array and got.dtype == host.dtype
    assert got.tobytes() == host.T[::-2].tobytes()


def test_workers_count_device_bytes_and_agree_on_tokens(client):
    future = client.submit(cupola.arange, 1 << 17)
    token = client.submit(dask.base.tokenize, future).result()
    assert token == dask.base.tokenize(cupola.arange(1 << 17))
    assert 1 << 20 <= client.nbytes([future.key], summary=False)[future.key] < (1 << 20) + 1000


def test_a_spilled_chunk_comes_back_to_the_device(client):
    def spill(dask_worker):
        while dask_worker.data.fast:
            dask_worker.data.evict()
        return list(dask_worker.data.slow)

    future = client.submit(cupola.asarray, REALS)
    distributed.wait(future)
    assert any(future.key in keys for keys in client.run(spill).values())
    assert_equal_on_device(client.submit(np.negative, future).result(), -REALS)
