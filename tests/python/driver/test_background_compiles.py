"""Forks and exits while kernels compile in the background, in processes with an empty cache."""

import textwrap

import pytest

# Asks for several kernels, often enough to have them compiled, and does not wait for any of them.
WORK = """
import os, sys, time, warnings
import numpy as np, cupola

def compilers():
    names = []
    for thread in os.listdir("/proc/self/task"):
        try:
            names.append(open(f"/proc/self/task/{thread}/comm").read())
        except OSError:
            pass
    return names.count("cupola-compile\\n")

def work():
    host = np.linspace(0, 1, 1 << 14, dtype=np.float32)
    x = cupola.asarray(host)
    for _ in range(20):
        for name in ("sin", "exp", "sqrt", "tanh"):
            got = (getattr(cupola, name)(x) * x + 1).get()
            np.testing.assert_allclose(got, getattr(np, name)(host) * host + 1, rtol=1e-5)
        if compilers():
            break
"""


@pytest.fixture
def run_cold(run_python, tmp_path):
    def run(source, **options):
        env = {"CUPOLA_CACHE_DIR": tmp_path, "CUPOLA_COMPILE_DELAY": 1}
        return run_python(WORK + textwrap.dedent(source), env=env, **options)

    return run


@pytest.mark.parametrize("pause", [0, 0.05])
def test_exit_is_quiet_and_keeps_the_status(run_cold, pause):
    done = run_cold(f"work(); time.sleep({pause}); sys.exit(7)", status=7)
    assert done.stderr == ""


def test_exit_is_quiet_when_another_thread_asked_for_the_kernels(run_cold):
    done = run_cold("import threading; threading.Thread(target=work).start()")
    assert done.stderr == ""


def test_a_fork_leaves_no_compiler_thread_and_both_sides_go_on(run_cold):
    done = run_cold(
        """
        warnings.simplefilter("ignore", DeprecationWarning)  # of the device's own threads
        work()
        if os.fork() == 0:
            sys.exit(3)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 3
        assert compilers() == 0
        work()
        """
    )
    assert done.stderr == ""


def test_idle_compiler_threads_end(run_cold):
    done = run_cold(
        """
        work()
        while compilers():
            time.sleep(0.01)
        print("ended")
        """,
        timeout=120,
    )
    assert done.stdout == "ended\n"


@pytest.mark.cpu
def test_a_compile_leaves_the_programs_signal_handlers_alone(run_python, tmp_path):
    """NVRTC would take over Ctrl-C while its front end runs, and drop it."""
    check = """
    import ctypes, signal, threading

    def handlers():
        actions = [(ctypes.c_uint64 * 32)() for _ in range(2)]
        for number, action in zip((signal.SIGINT, signal.SIGTERM), actions):
            assert ctypes.CDLL(None).sigaction(number, None, action) == 0
        return tuple(action[0] for action in actions)

    seen = {handlers()}
    unused = "".join(f"__device__ inline int f{i}() {{ return {i}; }}" for i in range(5000))
    compiling = threading.Thread(target=cupola.Module, args=[unused + "__global__ void k() {}"])
    compiling.start()
    while compiling.is_alive():
        seen.add(handlers())
    assert len(seen) == 1, seen
    """
    run_python(WORK + textwrap.dedent(check), env={"CUPOLA_CACHE_DIR": tmp_path})
