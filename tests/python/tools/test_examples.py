"""The examples check their own answers. CTest runs the one in C."""

import ctypes.util
import shutil
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"


def on_gpu_with(example, present, name):
    marks = [pytest.mark.gpu, pytest.mark.skipif(not present, reason=f"needs {name}")]
    return pytest.param(example, None, marks=marks)


@pytest.mark.parametrize(
    ("example", "picture"),
    [
        ("heat.py", "heat.png"),
        ("mandelbrot.py", "mandelbrot.png"),
        ("turbulence.py", "turbulence.png"),
        on_gpu_with("camera/invert.py", shutil.which("nvcc"), "nvcc"),
        on_gpu_with("fft_overlap.py", ctypes.util.find_library("cufft"), "cuFFT"),
    ],
)
def test_example(run_command, tmp_path, example, picture):
    done = run_command(sys.executable, EXAMPLES / example, cwd=tmp_path)
    assert "with NumPy" in done.stdout
    assert done.stderr == ""
    if picture:
        assert (tmp_path / picture).read_bytes().startswith(b"\x89PNG")
