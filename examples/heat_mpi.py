"""The heat equation across MPI ranks, each with a band of rows: mpiexec -n 4 python heat_mpi.py"""

import numpy as np

import cupola
import cupola.mpi

ROWS, COLUMNS, STEPS, RATE = 130, 96, 30, 0.2


def step(u: cupola.Array) -> None:
    middle = u[1:-1, 1:-1]
    middle += RATE * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * middle)


def main() -> None:
    cupola.mpi.select_device()
    comm = cupola.mpi.Communicator()
    plate = np.random.default_rng(0).random((ROWS, COLUMNS))

    # A band has one more row at each end: the plate's edge, or a copy of a neighbour's row.
    rows = np.array_split(np.arange(1, ROWS - 1), comm.size)[comm.rank]
    band = cupola.asarray(plate[rows[0] - 1 : rows[-1] + 2])
    for _ in range(STEPS):
        step(band)
        comm.exchange_halos(band)
    heat = comm.allreduce(cupola.sum(band[1:-1]))
    joined = comm.gather(band[1:-1])

    if comm.rank == 0:
        whole = cupola.asarray(plate)
        for _ in range(STEPS):
            step(whole)
            step(plate)
        np.testing.assert_array_equal(joined.get(), whole[1:-1].get())
        np.testing.assert_allclose(whole.get(), plate)
        np.testing.assert_allclose(heat.get(), plate[1:-1].sum())
        print(f"{comm.size} ranks give the same bits as one, and agree with NumPy")


if __name__ == "__main__":
    main()
