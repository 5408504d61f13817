"""Programs under CUPOLA_CPU_DELAY. tests/c/test_cpu_delay.c holds the rules of each driver call."""

import pytest

pytestmark = pytest.mark.cpu

HAND_OVER = """
    import sys
    import numpy as np
    import pycuda.autoinit
    import pycuda.driver as drv
    from pycuda.compiler import SourceModule

    add = SourceModule("__global__ void add(int *to, int *x) { *to = *x + 1; }").get_function("add")
    writer, reader = drv.Stream(), drv.Stream()
    x, y, seen = drv.mem_alloc(4), drv.mem_alloc(4), np.zeros(1, np.int32)
    for turn in range(20):
        drv.memset_d32(x, 0, 1)
        add(x, x, block=(1, 1, 1), stream=writer)
        if sys.argv[1] == "waits":
            reader.wait_for_event(drv.Event().record(writer))
        add(y, x, block=(1, 1, 1), stream=reader)
        reader.synchronize()
        drv.memcpy_dtoh(seen, y)
        print(seen[0], end="")
"""


def delayed(seed):
    return {"CUPOLA_CPU_DELAY": seed, "CUPOLA_CHECK": None}


def test_a_missing_wait_reads_stale_data(run_python):
    assert run_python(HAND_OVER, "hurries", env=delayed(None)).stdout == "2" * 20
    assert run_python(HAND_OVER, "hurries", env=delayed(1)).stdout == "1" * 20
    assert set(run_python(HAND_OVER, "hurries", env=delayed(2)).stdout) == {"1", "2"}


@pytest.mark.parametrize("seed", range(4))
def test_the_wait_mends_it(run_python, seed):
    assert run_python(HAND_OVER, "waits", env=delayed(seed)).stdout == "2" * 20


def test_output_and_faults_come_at_the_wait(run_python):
    source = """
        import cupola

        module = cupola.Module('''
            __global__ void greet() { printf("kernel\\\\n"); }
            __global__ void spill(int *x) { x[4] = 1; }''')
        x = cupola.zeros(4, dtype="i4")
        module.greet(block=1)
        module.spill(x, block=1)
        print("launched", flush=True)
        try:
            cupola.synchronize()
        except cupola.KernelError as error:
            print(error)
        print(x.get())
    """
    lines = run_python(source, env=delayed(1)).stdout.splitlines()
    assert lines[:2] == ["launched", "kernel"]
    assert "out-of-bounds write of 4 bytes in kernel 'spill'" in lines[2]
    assert lines[-1] == "[0 0 0 0]"


def test_a_seed_is_a_number(run_python):
    done = run_python("import cupola; cupola.zeros(1)", env=delayed("yes"), status=1)
    assert "CUPOLA_CPU_DELAY is 'yes'" in done.stderr
