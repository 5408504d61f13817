import sys
from pathlib import Path

import numpy as np
import pytest

from corpus import CASES
from corpus.model import assert_close


@pytest.mark.parametrize("name", CASES)
def test_kernel_agrees_with_its_oracle(name):
    result = CASES[name]()
    assert_close(result.got, result.expected, result.ulps, result.absolute)


@pytest.mark.cpu
def test_checker_and_portable_code_change_no_result(run_command, tmp_path):
    """A false report from the checker would fail the run."""
    saved = tmp_path / "results.npz"
    settings = {"CUPOLA_CHECK": "1", "CUPOLA_CPU_AVX2": "0", "CUPOLA_CPU_THREADS": "3"}
    run_command(sys.executable, "-m", "corpus", saved, env=settings, cwd=Path(__file__).parents[1])
    with np.load(saved) as results:
        for name, run in CASES.items():
            np.testing.assert_array_equal(results[name], run().got, name)


def test_printf_formats_as_c_does(run_command):
    source = """if True:
        import numpy as np
        from corpus.model import launch
        assert launch("memory.print", np.ones(1, np.int32), block=1) > 0
    """
    done = run_command(sys.executable, "-c", source, cwd=Path(__file__).parents[1])
    assert done.stdout == "-3| 2.50|one |10000000000|z|%|+1.000000e+10|7|  9\n"
