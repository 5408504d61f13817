import sys
from pathlib import Path

import pytest


def test_estimators_fit_on_device_arrays_as_on_numpys(run_command):
    pytest.importorskip("sklearn")
    program = Path(__file__).parents[1] / "programs/estimators.py"
    assert run_command(sys.executable, program, env={"SCIPY_ARRAY_API": 1}).stdout == "equal\n"
