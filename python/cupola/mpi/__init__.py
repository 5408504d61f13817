"""Device arrays between the ranks of an MPI job. Needs mpi4py: pip install "cupola[mpi]"."""

try:
    import mpi4py  # noqa: F401
except ImportError as error:
    raise ImportError(
        'cupola.mpi needs mpi4py: pip install "cupola[mpi]", and pip install mpich if the '
        "machine has no MPI"
    ) from error

from cupola.mpi._communicator import Communicator
from cupola.mpi._setup import is_cuda_aware, select_device

__all__ = ["Communicator", "is_cuda_aware", "select_device"]
