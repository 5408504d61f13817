"""What a rank finds out before it communicates."""

from __future__ import annotations

import ctypes
import os

from mpi4py import MPI

import cupola
from cupola import _core


def select_device(comm: MPI.Comm | None = None) -> cupola.Device:
    """Give the ranks of each machine its devices in turn, and return this rank's.

    All ranks must call it, before they make any array.
    """
    local = (MPI.COMM_WORLD if comm is None else comm).Split_type(MPI.COMM_TYPE_SHARED)
    ordinal = local.rank % _core.device_count()
    local.Free()
    cupola.set_device(ordinal)
    return cupola.current_device()


def is_cuda_aware() -> bool:
    """Return whether the MPI library says that it takes device addresses."""
    library = ctypes.CDLL(MPI.__file__)
    # Open MPI 4 answers the query by how it was built, though conda's has the support turned off.
    switch = "opal_cuda_support"
    if hasattr(library, switch) and not ctypes.c_bool.in_dll(library, switch):
        return False
    if hasattr(library, "MPIX_Query_cuda_support"):
        return bool(library.MPIX_Query_cuda_support())
    return os.environ.get("MPICH_GPU_SUPPORT_ENABLED") == "1"  # Cray's MPICH
