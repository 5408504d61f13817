"""Arrays under threads, fork, exit and a lost context."""

import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import cupola

# Leaves one of everything in `held`, with work still deferred.
POPULATE = """
import os, random, sys, threading, warnings, numpy as np, cupola
from pycuda import driver, gpuarray

def populate():
    x = cupola.asarray(np.arange(32, dtype=np.float32))
    scale = cupola.ElementwiseKernel("float a, float *y", "y[i] *= a")
    y, exported = x + 1, x + 2
    scale(2, y)
    with cupola.capture() as graph:
        y += x
    held = [exported.__dlpack__(), cupola.from_dlpack(exported), cupola.pinned_empty(8, "int8")]
    held += [x, scale, graph, cupola.Stream(), y.gpudata, iter(y), gpuarray.to_gpu(x.get()) + 1]
    pending = x * 2
    return [*held, pending, (pending + 1)[::2]]

held = populate()
"""


def test_exit_is_quiet_while_threads_still_compute(run_python):
    program = """
def compute(started):
    while True:
        x = cupola.asarray(np.arange(32, dtype=np.float32))
        float((x + 1).sum())
        started.set()

for _ in range(4):
    started = threading.Event()
    threading.Thread(target=compute, args=[started], daemon=True).start()
    started.wait()
held.append(held)
sys.exit(7)
"""
    assert run_python(POPULATE + program, status=7, timeout=60).stderr == ""


@pytest.mark.no_memcheck("under the sanitizer, the exit of a forked child can hang its parent")
def test_a_forked_child_drops_its_arrays_and_exits(run_python):
    program = """
warnings.simplefilter("ignore", DeprecationWarning)
view = held[-1]
if os.fork() == 0:
    for call in (view.get, view.sum, view.__dlpack__, lambda: view + 1, lambda: cupola.ones(1)):
        try:
            call()
        except cupola.Error as error:
            print(error)
    del held[::2]
    sys.exit(0)
assert os.wait()[1] == 0
assert view.get()[1] == 5
"""
    done = run_python(POPULATE + program)
    assert ["spawn" in line for line in done.stdout.splitlines()] == [True] * 5
    assert done.stderr == ""


@pytest.mark.cpu
def test_threads_drop_everything_after_a_detach(run_python):
    program = """
random.seed(1)
cupola.synchronize()
before = driver.mem_get_info()
for _ in range(20):
    context = driver.Device(0).make_context()
    doomed = populate()
    random.shuffle(doomed)
    context.detach()
    threads = [threading.Thread(target=doomed.pop) for _ in doomed]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
assert driver.mem_get_info() == before and before[0] <= before[1] and held[-1].get()[1] == 5
"""
    assert run_python(POPULATE + program).stderr == ""


@pytest.mark.gpu
@pytest.mark.no_memcheck("its kernel faults on purpose")
def test_a_fault_on_a_gpu_is_reported_once_and_exit_is_quiet(run_python):
    program = """
fault = cupola.Module("__global__ void fault(size_t at) { *(int *)at = 1; }").fault
fault(8, block=1)
held += [held[3] + 1, held]
held[-2].get()
"""
    report = run_python(POPULATE + program, status=1).stderr
    assert report.startswith("Traceback") and report.count("Traceback") == 1
    assert report.count("the context is lost") == 1
    assert "KernelError" in report.splitlines()[-1] and "CUPOLA_CHECK=1" in report.splitlines()[-1]
    report = run_python(POPULATE + program, status=1, env={"CUPOLA_CHECK": 1}).stderr
    assert report.count("Traceback") == 1
    assert "fault(8, block=1)" in report and "'fault'" in report.splitlines()[-1]


def test_many_threads_compute_and_free_each_others_arrays():
    left_over = [None]

    def work(seed):
        host = np.random.default_rng(seed).integers(0, 100, 50, dtype=np.int32)
        with cupola.Stream(non_blocking=True):
            for turn in range(20):
                x = cupola.asarray(host)
                left_over[0] = y = x + turn
                x += 1
                assert np.array_equal(cupola.sort(y).get(), np.sort(host) + turn)
                assert int(x.sum()) == host.sum() + host.size

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))


def test_others_compute_during_a_compile():
    x, compiling, steps = cupola.ones(8), threading.Event(), []
    float(x.sum())

    def compile_anew():
        before = len(steps)
        cupola.Module(f"__global__ void k{uuid.uuid4().hex}(double *x) {{ *x = pow(*x, *x); }}")
        return len(steps) - before

    # One compile is short enough to fit in a pause, such as the garbage collector's.
    def sees_steps():
        compiling.set()
        return any(compile_anew() for _ in range(5))

    # With no forced switches, the steps can only be taken while the compile lets go of the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with ThreadPoolExecutor(1) as pool:
            seen = pool.submit(sees_steps)
            compiling.wait()
            while not seen.done():
                steps.append(float(x.sum()))
    finally:
        sys.setswitchinterval(interval)
    assert seen.result() and set(steps) == {8}


def test_others_run_during_a_wait(run_python):
    """The kernel ends only when another thread says so, so a wait that held the GIL would hang."""
    run_python(
        """
        import threading, time, cupola
        hold = cupola.Module("__global__ void hold(volatile int *go) { while (!*go); }").hold
        go, x = cupola.pinned_empty(1, "int32"), cupola.ones(8)
        waits = cupola.synchronize, x.get, lambda: float(x.sum())
        [wait() for wait in waits]
        for wait in *waits, lambda: cupola.Event().record().synchronize():
            go[0] = 0
            threading.Timer(0.05, go.fill, [1]).start()
            hold(go, block=1)
            wait()
            assert go[0] == 1
        """,
        timeout=60,
    )


@pytest.mark.cpu
def test_a_short_soak(run_command):
    soak = Path(__file__).parents[2] / "soak.py"
    sizes = ["--operations", 50_000, "--contexts", 18, "--programs", 0, "--turns", 0]
    done = run_command(sys.executable, soak, *sizes)
    assert "memory is flat" in done.stdout
