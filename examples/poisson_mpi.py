"""Conjugate gradients across MPI ranks: mpiexec -n 4 python poisson_mpi.py

A rank holds its own rows of the matrix and of every vector. The solver needs two things to join
them: an operator that fetches the neighbours' values, and a sum over the ranks.
"""

import numpy as np
from scipy import sparse

import cupola
import cupola.mpi

ROWS, COLUMNS = 24, 20


def second_difference(size: int) -> sparse.dia_array:
    return sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(size, size))


def band_of_matrix(rows: int) -> sparse.csr_array:
    """Poisson's equation for `rows` rows of the grid, with columns for one more at each end."""
    padded = sparse.kronsum(second_difference(COLUMNS), second_difference(rows + 2), format="csr")
    return padded[COLUMNS:-COLUMNS]


def main() -> None:
    cupola.mpi.select_device()
    comm = cupola.mpi.Communicator()
    sources = np.random.default_rng(0).random((ROWS, COLUMNS))
    mine = np.array_split(sources, comm.size)[comm.rank]
    matrix = cupola.sparse.SparseMatrix(band_of_matrix(len(mine)))
    padded = cupola.zeros((len(mine) + 2, COLUMNS))

    def multiply(x: cupola.Array) -> cupola.Array:
        padded[1:-1] = x.reshape(mine.shape)
        comm.exchange_halos(padded)
        return matrix @ padded.reshape(-1)

    solution = cupola.sparse.cg(
        multiply, mine.ravel(), rtol=1e-8, all_reduce=lambda sums: comm.allreduce(sums, out=sums)
    )
    x = comm.gather(solution.x)

    if comm.rank == 0:
        whole = band_of_matrix(ROWS)[:, COLUMNS:-COLUMNS]
        np.testing.assert_allclose(x.get(), sparse.linalg.spsolve(whole, sources.ravel()), 1e-6)
        print(f"{comm.size} ranks agree with SciPy after {solution.iterations} iterations")


if __name__ == "__main__":
    main()
