"""Programs work under NVIDIA's compute-sanitizer, and it sees their faults."""

import shutil
import sys

import pytest

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer"),
    pytest.mark.no_memcheck("it starts the sanitizer itself"),
]

OVERRUN = """
import cupola
put = cupola.Module("__global__ void put(float *x, int i) { x[i] = 1; }").put
arrays = [cupola.zeros(100, "float32") for _ in range(3)]
put(arrays[1], 100, block=1)
"""

PRINT = """
import cupola
say = cupola.Module('__global__ void say() { printf("last words"); }').say
say(block=1)
"""

THREADS = """
from concurrent.futures import ThreadPoolExecutor
import cupola

with ThreadPoolExecutor(4) as pool:
    totals = list(pool.map(lambda length: cupola.ones(length, "int32").sum(), range(1, 5)))
print([int(total) for total in totals])
"""


@pytest.fixture
def sanitize(run_command):
    def run(program):
        command = ("compute-sanitizer", sys.executable, "-c", program)
        return run_command(*command, status=None, timeout=30).stdout

    return run


@pytest.mark.parametrize("ending", ["cupola.synchronize()", "pass"])
def test_an_overrun_of_a_pooled_array_is_seen_and_the_program_ends(sanitize, ending):
    report = sanitize(OVERRUN + ending)
    assert "Invalid __global__ write of size 4" in report
    assert "of size 400 bytes" in report and "ERROR SUMMARY" in report


def test_the_last_kernel_still_prints(sanitize):
    report = sanitize(PRINT)
    assert "last words" in report and "ERROR SUMMARY: 0 errors" in report


def test_a_thread_with_no_context_is_not_reported(sanitize):
    report = sanitize(THREADS)
    assert "[1, 2, 3, 4]" in report and "ERROR SUMMARY: 0 errors" in report
