"""A 256 MiB device array from one MPI rank to another: mpiexec -n 2 python -m bench.messages

Compares cupola.mpi with `.get()`, Send, Recv and `.set()`. The target is half of that time.
"""

import statistics
import time

import numpy as np
from mpi4py import MPI

import cupola
import cupola.mpi
from bench.libraries import Library

ELEMENTS, SAMPLES = 2**26, 5
WORLD = MPI.COMM_WORLD


def by_hand(array, landing=None):
    if WORLD.rank == 0:
        WORLD.Send(array.get(), 1)
    else:
        host = np.empty(array.shape, array.dtype) if landing is None else landing
        WORLD.Recv(host, 0)
        array.set(host)


def through(comm):
    return lambda array: comm.send(array, 1) if comm.rank == 0 else comm.recv(array, 0)


def milliseconds(move, array):
    cupola.synchronize()
    WORLD.Barrier()
    start = time.perf_counter()
    move(array)
    cupola.synchronize()
    WORLD.Barrier()
    return 1e3 * (time.perf_counter() - start)


def main():
    cupola.mpi.select_device()
    landing = np.ones(ELEMENTS, np.float32)
    ways = {
        "by hand": by_hand,
        "by hand, into a kept array": lambda array: by_hand(array, landing),
        "staged": through(cupola.mpi.Communicator(cuda_aware=False)),
    }
    if cupola.mpi.is_cuda_aware():
        ways["direct"] = through(cupola.mpi.Communicator())
    expected = cupola.asarray(Library().random(ELEMENTS))
    for name, move in ways.items():
        array = expected * (WORLD.rank == 0)
        move(array)
        assert cupola.all(array == expected), name
    samples = [{name: milliseconds(ways[name], array) for name in ways} for _ in range(SAMPLES)]
    medians = {name: statistics.median(sample[name] for sample in samples) for name in ways}
    if WORLD.rank == 0:
        for name, median in medians.items():
            print(f"{name:<28}{median:8.1f} ms{median / medians['by hand']:8.2f} x by hand")


if __name__ == "__main__":
    main()
