"""Real MPI jobs. The CPU device's memory is the host's, so any MPI takes the direct route there."""

import importlib.util
import shutil
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parents[1]
MPIEXEC = shutil.which("mpiexec") or shutil.which("mpiexec", path=Path(sys.executable).parent)
# Tests run in containers, as root and with few cores.
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": 1,
}

pytestmark = pytest.mark.skipif(
    not MPIEXEC or not importlib.util.find_spec("mpi4py"), reason="needs mpi4py and mpiexec"
)


@pytest.fixture
def run_ranks(run_command):
    def run(count, *arguments):
        # Under `-m mpi4py`, an exception on one rank ends the job.
        command = [MPIEXEC, "-n", count, sys.executable, "-m", "mpi4py", *arguments]
        return run_command(*command, env=OPEN_MPI, timeout=120).stdout

    return run


@pytest.mark.parametrize("ranks", [2, 4])
def test_messages_and_collectives(run_ranks, on_gpu, ranks):
    routes = ["staged", "direct"]
    query = "import cupola.mpi; print(cupola.mpi.is_cuda_aware())"
    if on_gpu and "True" not in run_ranks(1, "-c", query):
        routes.remove("direct")
    output = run_ranks(ranks, HERE / "programs/ranks.py", *routes)
    assert output.splitlines() == [f"{route} passed" for route in routes]


@pytest.mark.parametrize("ranks", [2, 4])
def test_the_distributed_solver_equals_the_single_one(run_ranks, ranks):
    output = run_ranks(ranks, HERE.parents[1] / "examples/heat_mpi.py")
    assert f"{ranks} ranks give the same bits as one" in output


def test_conjugate_gradients_across_ranks(run_ranks):
    assert "3 ranks agree with SciPy" in run_ranks(3, HERE.parents[1] / "examples/poisson_mpi.py")
