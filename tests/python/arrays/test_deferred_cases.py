"""Deferring costs no memory, loses no result, and holds up no other thread.

Each case runs in a process of its own, on a device that it may fill.
"""

import os
import sys
import textwrap

import pytest

from fusion_programs.memory import may_fill_device

PRELUDE = """
import contextlib, gc, random, sys, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np, pytest, cupola, pycuda.driver as drv
from pycuda import cumath, gpuarray, tools
from fusion_programs.interrupts import Interrupter
from fusion_programs.memory import ALLOWANCE, MIB, small_device

ON_GPU = not cupola.current_device().is_cpu
UNIT = 256 * MIB if ON_GPU else 2 * MIB
if sys.argv[1] == "cupola":
    upload, empty, sin, wait = cupola.asarray, cupola.empty, cupola.sin, cupola.synchronize
else:
    import pycuda.autoprimaryctx
    upload, empty, sin, wait = gpuarray.to_gpu, gpuarray.empty, cumath.sin, drv.Context.synchronize
variants = sys.argv[2:]
pool = cupola.default_pool()

def stored(value, size=UNIT):
    x = empty(size // 8, np.float64)
    x.fill(value)
    wait()
    return x

anchor = stored(0, 8)  # keeps the block that small arrays share

def holds(x, value):
    return bool((x.get() == value).all())

@contextlib.contextmanager
def peak_of_at_most(size, label):
    wait()
    pool.trim()
    before = pool.active_bytes
    yield
    wait()
    peak = pool.peak_active_bytes - before
    assert peak <= size, f"{label}: {peak // MIB} MiB, not {size // MIB}"
"""

# The general kernel is slow on the CPU device, where arrays must outweigh the allowance.
COMPILED = {"CUPOLA_KERNELS": "generated"}


@pytest.fixture(params=["cupola", "pycuda"])
def case(request, run_python, on_gpu):
    def run(source, *variants, **env):
        if "small_device" in source and not may_fill_device(on_gpu):
            pytest.skip("needs the GPU to itself")
        usual = dict.fromkeys(["CUPOLA_FUSE", "CUPOLA_BATCH", "CUPOLA_KERNELS"])
        usual |= {"PYTHONPATH": os.pathsep.join(sys.path), "CUPOLA_CPU_MEMORY": "512M"}
        run_python(PRELUDE + textwrap.dedent(source), request.param, *variants, env=usual | env)

    return run


def test_a_loop_over_most_of_the_device_fits(case):
    case(
        """
        for body in variants:
            with small_device(int(UNIT / 0.22)):
                device = {"x": stored(1), "v": stored(2), "g": stored(0.5)}
                host = {"x": np.full(2, 1.0), "v": np.full(2, 2.0), "g": np.full(2, 0.5)}
                for names in device, host:
                    exec(f"for _ in range(3): {body}", names)
                assert all(holds(device[name], host[name][0]) for name in "xvg"), body
                device.clear()
        """,
        "v = v - x; x = x + v",
        "v -= x; x = x * g; x += v",
        "v = v - x[::-1]; x = x[::-1] + v",
        "x, v = v, x + v",
        "v = v - x.max(); x = x + v",
    )


def test_replacing_many_arrays_peaks_as_with_fusion_off(case, on_gpu):
    case(
        """
        size = 256 * MIB if ON_GPU else 16 * MIB
        for body in variants:
            with peak_of_at_most(10 * size + ALLOWANCE, body):
                v, g = [stored(i, size) for i in range(8)], stored(3, size)
                for i in range(8):
                    exec(body)
            assert [float(x[-1]) for x in v] == [3 * i for i in range(8)], body
            del v, g
        """,
        "v[i] = v[i] * g",
        "v[i] = v[i][::-1] * g",
        "v[i] = v[i] * g[0]",
        **({} if on_gpu else COMPILED),
    )


def test_small_results_keep_few_large_inputs_alive(case):
    case(
        """
        host, rows = np.zeros((1024, 1024)), cupola.asarray([5, 6])
        for part in variants:
            kept = []
            with peak_of_at_most(ALLOWANCE + 3 * host.nbytes, part):
                for number in range(100 if ON_GPU else 24):
                    host[5] = number
                    frame = upload(host)
                    kept.append(eval(part))
            assert [x.get().max() for x in kept] == list(range(len(kept))), part
        """,
        "frame[5, :16].copy()",
        "frame[5] * 1",
        "frame[:8, :16].sum(axis=0)",
        "cupola.take(frame[:, 0], rows)",
        "cupola.concat([frame[5, :4], frame[6, :4]])",
    )


def test_trimming_runs_the_work_that_keeps_memory_alive(case):
    case("""
        before = pool.active_bytes
        kept = [upload(np.full(MIB, float(i)))[:16] + 1 for i in range(4)]
        pool.trim()
        assert pool.active_bytes - before < 8 * MIB
        assert all(holds(x, i + 1) for i, x in enumerate(kept))
    """)


def test_every_allocation_runs_the_work_that_keeps_memory_alive(case):
    case(
        """
        size = 56 * MIB
        (upload(np.ones(MIB))[:16] + 1).get()  # loads the kernels while there is room
        for allocation in variants:
            with small_device(80 * MIB):
                kept = [upload(np.full(MIB, float(i)))[:16] + 1 for i in range(6)]
                block = eval(allocation)
                assert all(holds(x, i + 1) for i, x in enumerate(kept)), allocation
                del block
        """,
        "upload(np.zeros(size, np.uint8))",
        "empty(size, np.uint8).ptr",
        "drv.mem_alloc(size)",
        "drv.mem_alloc_pitch(4096, size // 4096, 4)",
        "tools.DeviceMemoryPool().allocate(size)",
    )


def test_a_result_takes_the_memory_of_its_dead_input(case):
    case(
        """
        for expression in variants:
            with small_device(UNIT * 3 // 2):
                x = stored(1)
                x = eval(expression)
                wait()
                assert holds(x, 2), expression
                del x
        """,
        "x + 1",
        "(x * 3 + x) / 2",
        "abs(-2 * x)",
        "(x + 1).astype(np.int64)",
    )


def test_a_result_that_does_not_fit_waits_for_memory(case):
    case(
        """
        uses = [lambda: y.get(), lambda: float(y[0]), lambda: float(y.sum()), lambda: y.ptr]
        for expression in variants:
            with small_device(UNIT * 5 // 2):
                x, obstacle, small = stored(1), stored(0), stored(5, 64)
                y = eval(expression)
                later = small + 1
                with pytest.raises(MemoryError):
                    wait()
                wait()
                for use in uses * 2:
                    with pytest.raises(MemoryError):
                        use()
                assert holds(x, 1) and holds(later, 6) and holds(small * 2, 10), expression
                del obstacle
                assert holds(y, 2) and holds(x, 1), expression
                wait()
                del x, y
        """,
        "x + 1",
        "x[::-1] * x + x",
        "cupola.roll(x, 1) * 2",
        "x + x.max()",
        "cupola.concat([x[:5], x[5:]]) * 2",
    )


def test_a_result_that_waits_for_memory_keeps_the_values_of_its_inputs(case):
    case("""
        with small_device(UNIT * 5 // 2):
            x, obstacle = stored(1), stored(0)
            y = x + 1
            with pytest.raises(MemoryError):
                wait()
            wanted = 1
            with contextlib.suppress(MemoryError):
                x += 10
                wanted = 11
                wait()
            del obstacle
            assert holds(y, 2) and holds(x, wanted)
    """)


def test_dropping_a_result_that_does_not_fit_ends_the_errors(case):
    case("""
        with small_device(UNIT * 3 // 2):
            x = stored(1)
            try:
                y = x + 1
                wait()
            except MemoryError:
                y = None
                x += 1
            assert y is None and holds(x, 2)
            wait()
    """)


def test_memory_that_only_garbage_holds_is_collected(case):
    case(
        """
        gc.set_threshold(0)  # no collection but one that is asked for
        for use in variants:
            with small_device(UNIT * 5 // 2):
                x, cycle = stored(1), [stored(0)]
                cycle.append(cycle)
                del cycle
                y = x + 1
                exec(use)
                assert holds(y, 2) and holds(x, 1), use
                del x, y
        """,
        "wait()",
        "y.get()",
        "float(y[0])",
        "y.ptr",
        "cupola.fusion.flush()",
        "cupola.Event().record()",
    )


@pytest.mark.parametrize("kernels", ["auto", "generated"])
def test_ctrl_c_leaves_arrays_whole(case, kernels):
    case(
        """
        def loop():
            global turns
            while True:
                exec(code, globals())
                turns += 1

        with Interrupter(0) as interrupter:
            for size in 100, (1 << 22 if ON_GPU else 5000):
                for body in variants:
                    x, turns, code = stored(0, 8 * size), 0, compile(body, "<turn>", "exec")
                    for _ in range(10):
                        assert not interrupter.completes(loop, longest=0.1)
                        # The turn that was under way has happened entirely, or not at all.
                        assert holds(x, turns) or holds(x, turns := turns + 1), (body, size)
        """,
        "x = x + sin(x) * 0 + 1; float(x[0])",
        "x = x[::-1] + 1",
        "x += 1; wait()",
        "x = x * 0 + x.max() + 1; x.get()",
        CUPOLA_KERNELS=kernels,
    )


@pytest.mark.parametrize("stream", ["contextlib.nullcontext()", "cupola.Stream()"])
def test_a_result_that_does_not_fit_troubles_only_its_own_thread(case, stream):
    case(
        """
        def other_work():
            with eval(variants[0]):
                mine = upload(np.ones(8)) + x[:8]
                assert holds(mine, 2) and float(mine.sum()) == 16
                wait()

        with ThreadPoolExecutor(1) as other, small_device(UNIT * 5 // 2):
            x, obstacle = stored(1), stored(0)
            y = x + 1
            other.submit(other_work).result()
            with pytest.raises(MemoryError):
                wait()
            other.submit(other_work).result()
            with pytest.raises(MemoryError):
                other.submit(y.get).result()
            del obstacle
            assert other.submit(holds, y, 2).result()
        """,
        stream,
    )


def test_others_compute_while_a_thread_waits_for_its_kernel(case):
    case(
        """
        x, small = stored(0.5, 1 << 16), stored(1, 64)
        compiling, counts = threading.Event(), []

        def step():
            assert holds(small + small, 2)
            counts.append(cupola.fusion.kernel_count())

        def compile_anew():
            y = x
            for _ in range(24):  # unseeded, so that no cache has the kernel
                y = random.choice([sin, cupola.cos, cupola.tanh, cupola.arctan])(y)
            compiling.set()
            y.get()

        for _ in range(3):
            step()
        before = cupola.fusion.kernel_count()
        counts.clear()
        # With no forced switches, the other thread keeps the GIL until it waits for the compiler.
        sys.setswitchinterval(1000)
        with ThreadPoolExecutor(1) as other:
            compiled = other.submit(compile_anew)
            compiling.wait()
            while not compiled.done():
                step()
            compiled.result()
        assert cupola.fusion.kernel_count() > before
        assert counts.count(before) >= 5, counts
        """,
        **COMPILED,
    )


def test_programs_that_never_repeat_do_not_wait_for_the_compiler(case, tmp_path):
    case(
        """
        rng, waited = random.Random(0), 0
        host = np.linspace(0, 1, 1 << 22 if ON_GPU else 1 << 12, dtype=np.float32)
        start = upload(host)
        for _ in range(20):
            steps = rng.choices([lambda x: x * 0.75, lambda x: x + 1], k=10)
            x, wanted = start, host
            launches, kernels = cupola.launch_count(), cupola.fusion.kernel_count()
            for step in steps:
                x, wanted = step(x), step(wanted)
            assert holds(x, wanted)
            # New steps can only leave as one new kernel if the call has waited for it.
            is_fused = cupola.launch_count() == launches + 1
            waited += is_fused and cupola.fusion.kernel_count() > kernels
        assert waited <= 2, waited
        """,
        CUPOLA_CACHE_DIR=tmp_path,
    )
