"""Every call of cupola.mpi, on each rank of a job. The arguments are the routes to take."""

import sys

import numpy as np
import pytest
from mpi4py import MPI
from numpy.testing import assert_array_equal

import cupola
import cupola.mpi
from cupola.mpi import _routes
from pycuda import driver, gpuarray

# Small pieces, so that small arrays fill the pipeline.
_routes.STAGE_BYTES = _routes.Direct.piece_bytes = 256


def values(rank, shape=(9, 40), dtype=np.float32):
    return np.random.default_rng(rank).integers(0, 4, shape).astype(dtype)


def ring(comm):
    after, before = (comm.rank + 1) % comm.size, (comm.rank - 1) % comm.size
    for shape in [(), (0, 3), (64,), (9, 40)]:
        got = comm.sendrecv(cupola.asarray(values(comm.rank, shape)), after, None, before)
        assert_array_equal(got.get(), values(before, shape), strict=True)
    # Lengths that differ from rank to rank, from a pending expression.
    mine = cupola.asarray(values(comm.rank, 100 + 150 * comm.rank)) * 2
    got = comm.sendrecv(mine, after, None, before)
    assert_array_equal(got.get(), values(before, 100 + 150 * before) * 2)
    # A view goes out while an overlapping one is filled.
    both, expected = gpuarray.to_gpu(values(comm.rank)), values(comm.rank)
    comm.sendrecv(both[::-1, 1::2], after, both[:, :20], before)
    expected[:, :20] = values(before)[::-1, 1::2]
    assert_array_equal(both.get(), expected)


def send_and_receive(comm):
    if comm.rank > 0:
        for tag in (5, 6):
            comm.send(cupola.asarray(values(tag)), 0, tag)
    for source in range(1, comm.size if comm.rank == 0 else 0):
        with pytest.raises(ValueError, match=r"shape \(9, 40\).*shape \(3,\)"):
            comm.recv(cupola.zeros(3), source, tag=5)
        assert_array_equal(comm.recv(tag=6).get(), values(6))
    if comm.rank > 0:
        comm.send(cupola.asarray(values(comm.rank)), 0, 10 + comm.rank)
    for source in range(1, comm.size if comm.rank == 0 else 0):
        assert_array_equal(comm.recv(None, source, MPI.ANY_TAG).get(), values(source))
    got = comm.sendrecv(cupola.asarray(values(7)), comm.rank, None, comm.rank, MPI.ANY_TAG)
    assert_array_equal(got.get(), values(7))
    with pytest.raises(ValueError, match="ANY_TAG"):
        comm.send(got, 0, MPI.ANY_TAG)
    with pytest.raises(TypeError, match="ndarray"):
        comm.send(values(0), 0)


def follows_streams(comm):
    stream, array = cupola.Stream(non_blocking=True), gpuarray.zeros(500, np.int32)
    cupola.synchronize()
    array.fill(comm.rank + 1, stream=stream)
    assert_array_equal(comm.allreduce(array).get(), comm.size * (comm.size + 1) // 2)


def allreduce(comm):
    for dtype, op in [
        ("float32", "sum"),
        ("float64", "max"),
        ("int64", "prod"),
        ("uint8", "min"),
        ("float16", "sum"),
        ("complex64", "sum"),
        ("bool", "max"),
    ]:
        expected = getattr(np, op)([values(r, dtype=dtype) for r in range(comm.size)], axis=0)
        array = cupola.asarray(values(comm.rank, dtype=dtype))
        assert_array_equal(comm.allreduce(array, op).get(), expected, strict=True)
    array = cupola.asarray(values(comm.rank))
    assert comm.allreduce(array, out=array) is array
    assert_array_equal(array.get(), sum(values(rank) for rank in range(comm.size)))
    with pytest.raises(ValueError, match="rank 1 gave"):
        comm.allreduce(cupola.zeros(1 + comm.rank))


def broadcast_and_gather(comm):
    view = cupola.asarray(values(comm.rank)).T
    assert_array_equal(comm.broadcast(view if comm.rank == 0 else None).get(), values(0).T)
    comm.broadcast(view, root=1)
    assert_array_equal(view.get(), values(1).T)
    whole = comm.gather(cupola.asarray(values(comm.rank, (3 * comm.rank, 50))), root=1)
    if comm.rank == 1:
        parts = [values(rank, (3 * rank, 50)) for rank in range(comm.size)]
        assert_array_equal(whole.get(), np.concatenate(parts))
    else:
        assert whole is None


def check_halos(comm, before, after, **options):
    array, expected = cupola.asarray(values(comm.rank)), values(comm.rank)
    comm.exchange_halos(array, 2, axis=1, **options)
    if before in range(comm.size):
        expected[:, :2] = values(before)[:, -4:-2]
    if after in range(comm.size):
        expected[:, -2:] = values(after)[:, 2:4]
    assert_array_equal(array.get(), expected)


def halos(comm):
    check_halos(comm, comm.rank - 1, comm.rank + 1)
    check_halos(comm, (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size, periodic=True)
    grid = MPI.COMM_WORLD.Create_cart((comm.size // 2, 2))
    on_grid = cupola.mpi.Communicator(grid, cuda_aware=comm.cuda_aware)
    check_halos(on_grid, *grid.Shift(1, 1))
    on_grid.close()


def under_the_checker(comm):
    after, before = (comm.rank + 1) % comm.size, (comm.rank - 1) % comm.size
    with cupola.checking():
        received = comm.sendrecv(cupola.asarray(values(comm.rank)), after, None, before)
        assert_array_equal((received + 1).get(), values(before) + 1)


def plain_mpi4py(comm):
    memory = driver.to_device(values(comm.rank))
    driver.Context.synchronize()
    MPI.COMM_WORLD.Bcast([memory.as_buffer(160, offset=160), MPI.FLOAT])
    expected = values(comm.rank)
    expected[1] = values(0)[1]
    assert_array_equal(driver.from_device_like(memory, expected), expected)


cupola.mpi.select_device()
for route in sys.argv[1:]:
    communicator = cupola.mpi.Communicator(cuda_aware=route == "direct")
    checks = [ring, send_and_receive, follows_streams, allreduce, broadcast_and_gather, halos]
    for check in [*checks, under_the_checker] + [plain_mpi4py] * communicator.cuda_aware:
        check(communicator)
    if communicator.rank == 0:
        print(route, "passed")
