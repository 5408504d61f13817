"""Every family of built-in kernels compiles for old and new GPUs, whichever one is present."""

import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cupola import _core

KERNELS = Path(__file__).parents[3] / "kernels"
HAS_CUDA12 = any(Path(entry, "nvidia/cuda_nvrtc").is_dir() for entry in sys.path)
needs_cuda12 = pytest.mark.skipif(not HAS_CUDA12, reason="needs CUDA 12's wheels")

# Warning 177 is of unused constants, which generated source is free to have.
OPTIONS = {
    "flags": ["--fmad=false", "-diag-suppress=177"],
    "format": "cubin",
    "nvcc": "/no/such/nvcc",
}

pytestmark = [pytest.mark.cpu, pytest.mark.no_memcheck("it only compiles")]


def files_reached(source):
    reached, texts = set(), [source]
    while texts:
        for name in set(re.findall(r'#include "(.+\.cuh)"', texts.pop())) - reached:
            reached.add(name)
            texts.append((KERNELS / name).read_text())
    return reached


@pytest.fixture(scope="module")
def sources(run_command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    program = Path(__file__).parents[1] / "programs/every_kernel.py"
    run_command(sys.executable, program, env={"CUPOLA_DUMP_DIR": folder})
    general = '#include "cupola/general.cuh"\n'  # which is shipped, so no program compiles it
    # Only cuFFT's transforms use this one.
    fft = '#include "cupola/types.cuh"\nusing T = cupola::c64;\n#include "algo/fft_ends.cuh"\n'
    return [general, fft, *sorted({path.read_text() for path in folder.iterdir()})]


def test_no_family_is_missed(sources):
    """A new file under kernels/ needs a line in programs/every_kernel.py."""
    files = {str(path.relative_to(KERNELS)) for path in KERNELS.rglob("*.cuh")}
    assert set().union(*map(files_reached, sources)) == files


@pytest.mark.parametrize(
    "architecture",
    [pytest.param(61, marks=needs_cuda12), pytest.param(70, marks=needs_cuda12), 75, 86, 90, 120],
)
def test_every_family_compiles(sources, architecture):
    def compile_cubin(source):
        image, log = _core.compile(source, architecture=architecture, **OPTIONS)
        # The architecture is a byte of the header's flags, which moved in version 8 of the format.
        return image[48 + (image[8] >= 8)], log

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        assert set(pool.map(compile_cubin, sources)) == {(architecture, "")}
