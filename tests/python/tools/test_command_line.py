import json
import os
import shutil
import sys

import pytest

from cupola import _core

PROGRAM = """
import sys, numpy as np, pycuda.driver as drv
from pycuda.compiler import SourceModule
count = SourceModule('''
__global__ void count(int *x) {
    x[threadIdx.x] = threadIdx.x;
}''').get_function("count")
x = drv.mem_alloc(16)
count(x, block=(int(sys.argv[1]), 1, 1))
print(__name__, sys.argv[2:], drv.from_device(x, 4, np.int32))
sys.exit(3)
"""


@pytest.fixture
def command(run_command, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(*words, **options):
        return run_command(sys.executable, "-m", "cupola", *words, cwd=tmp_path, **options)

    return run


@pytest.fixture
def other_pycuda(tmp_path):
    folder = tmp_path / "site" / "pycuda"
    folder.mkdir(parents=True)
    (folder / "__init__.py").write_text("raise ImportError('the other one')")
    return {"PYTHONPATH": os.pathsep.join([str(folder.parent), *sys.path])}


@pytest.mark.parametrize("program", [["program.py"], ["-m", "program"]])
def test_run_picks_our_pycuda_and_passes_everything_on(command, other_pycuda, program):
    done = command("run", *program, 4, "--check", "-h", env=other_pycuda, status=3)
    assert done.stdout == "__main__ ['--check', '-h'] [0 1 2 3]\n"


def test_a_missing_program_is_named(command):
    assert "absent.py" in command("run", "absent.py", status=2).stderr


@pytest.mark.cpu
def test_check_names_the_python_line_and_the_kernel_line(command):
    report = command("run", "--check", "program.py", 5, status=1).stderr
    assert report.splitlines()[1].strip() == 'File "program.py", line 9, in <module>'
    assert "x[threadIdx.x] = threadIdx.x;" in report


def test_profile_prints_a_table_and_writes_a_trace(command, tmp_path):
    done = command("run", "--profile", "program.py", 4, status=3)
    assert "count" in done.stderr
    assert "count" in json.dumps(json.loads((tmp_path / "cupola-trace.json").read_text()))


def test_info_reports_a_working_installation(command, tmp_path):
    report = command("info", env={"CUPOLA_CACHE_DIR": tmp_path / "cache"}).stdout
    for fact in (
        "Cupola's",
        "NVRTC 1",
        "compute capability",
        "shipped for device 0",
        str(tmp_path / "cache"),
        "right result",
    ):
        assert fact in report


@pytest.mark.no_memcheck("the sanitizer drops empty variables")
def test_info_gives_cures(command, other_pycuda):
    hidden = {"CUPOLA_DEVICE": "gpu", "CUDA_VISIBLE_DEVICES": "", **other_pycuda}
    report = command("info", env=hidden, status=1).stdout
    for cure in ("PROBLEM", "unset it", "pip uninstall pycuda"):
        assert cure in report


@pytest.mark.skipif(not shutil.which("nm"), reason="needs binutils")
def test_the_extension_exports_only_its_own_names(run_command):
    listing = run_command("nm", "--dynamic", "--defined-only", _core.__file__).stdout
    names = {line.split()[-1] for line in listing.splitlines()}
    assert {name for name in names if not name.startswith("cupola_")} == {"PyInit__core"}
