"""Programs on large arrays: deferring must need little more memory, and fit wherever they fit."""

import contextlib
import gc
import os
import random

import numpy as np
import pycuda.driver as drv

import cupola

from .checking import assert_same_bits, report
from .modes import OFF_GENERATED
from .oracle import results
from .prelude import device_names, numpy_names
from .program import Program, Step

MIB = 1 << 20
ALLOWANCE = 64 * MIB
COLUMNS = 256

# Results that share an input tempt the planner to hold all old and new arrays at once.
SHARING = ["{x} = {x} * common", "{x} = common - {x}[::-1]", "{x} = {x} * 0.5 + common"]
# All are exact, so NumPy's values need no tolerance. x is written, and y and z are read.
FORMS = [
    *SHARING,
    "{x} = {x} * 0.5 + {y}",
    "{x} = {x} * 0.75",
    "{x} = {y} - {z}",
    "{x} = {x}[::-1] * 0.5",
    "{x} = xp.full({shape}, {n}.0) - {y}",
    "{x} = xp.roll({y}, 1, 0) * 0.5 + xp.roll({y}, -1, 1)",
    "{x} = {y} - xp.max({y}, axis=1, keepdims=True)",
    "{x} = {y}[distinct({n}, {rows}, {rows})]",
    "{x} = xp.concatenate([{y}[1:], {z}[:1]])",
    "{x} -= {y} * 0.25",
    "{x}[1:] = {x}[:-1] * 0.5",
    "{x}[{y} > 1] = 0.5",
    "{x}, {y} = {y} * 0.5, {x} + 1",
    "seen_{n} = ({y} + {n})[5, :16].copy()",
    "seen_{n} = {x}[3, :16] * 2; {x} = xp.full({shape}, {n}.0)",
    "seen_{n} = xp.min({y} * {z}, axis=0)",
]


def large_program(seed, array_bytes):
    """A loop that takes a few kinds of step over a few arrays."""
    rng = random.Random(seed)
    rows = array_bytes // 8 // COLUMNS
    names = [f"a{i}" for i in range(rng.randint(6, 9))]
    lines = [
        f"{name} = data({i}, ({rows}, 1), 'f8') + data({seed}, {COLUMNS}, 'f8')"
        for i, name in enumerate([*names, "common"])
    ]
    lines += ["wait()"] * rng.randrange(2)
    forms = rng.sample(FORMS if seed % 3 else SHARING, rng.randint(1, 3))
    for n in range(rng.randint(12, 24)):
        x = names[n % len(names)]
        y, z = rng.sample([name for name in names if name != x], 2)
        lines.append(rng.choice(forms).format(x=x, y=y, z=z, n=n, rows=rows, shape=(rows, COLUMNS)))
    lines.append("wait()")
    lines += [f"{name} = read({name}[::37, ::5])" for name in [*names, "common"]]
    return Program(seed, tuple(map(Step, lines)))


def _run(program, names):
    for step in program.steps:
        exec(step.code, names)
    return results(names)


def _emptied_pool():
    gc.collect()
    cupola.synchronize()
    pool = cupola.default_pool()
    pool.trim()
    return pool


def _measure(program, mode):
    with mode.active():
        pool = _emptied_pool()
        before = pool.active_bytes
        values = _run(program, device_names())
        return values, pool.peak_active_bytes - before


def may_fill_device(on_gpu):
    """Tests that run side by side share a GPU, but each has a CPU device of its own."""
    return not on_gpu or not {"PYTEST_XDIST_WORKER", "CUPOLA_TEST_SHARED_GPU"} & os.environ.keys()


@contextlib.contextmanager
def small_device(room):
    """Takes all of the device's memory but `room` bytes. No other process may be using it."""
    _emptied_pool()
    ballast = []
    try:
        # A GPU refuses one allocation of all that it reports as free.
        while (excess := drv.mem_get_info()[0] - room) >= 2 * MIB:
            ballast.append(drv.mem_alloc(max(excess // 2 // (2 * MIB), 1) * 2 * MIB))
        if excess > 0 and cupola.current_device().is_cpu:
            ballast.append(drv.mem_alloc(excess))
        yield
    finally:
        for block in ballast:
            block.free()


@contextlib.contextmanager
def _reporting(program, mode):
    try:
        yield
    except Exception as error:
        raise AssertionError(report(program, mode, error)) from None


def check_peak(program, modes):
    with _reporting(program, OFF_GENERATED):
        wanted, eager_peak = _measure(program, OFF_GENERATED)
        for name, value in _run(program, numpy_names()).items():
            np.testing.assert_array_equal(wanted[name], value, name)
    for mode in modes:
        with _reporting(program, mode):
            got, peak = _measure(program, mode)
            assert_same_bits(got, wanted)
            assert peak <= eager_peak + ALLOWANCE, (
                f"a peak of {peak // MIB} MiB, against {eager_peak // MIB} with fusion off"
            )


def _fits(program, room):
    with OFF_GENERATED.active(), small_device(room):
        try:
            _run(program, device_names())
        except MemoryError:
            return False
    return True


def check_on_small_device(program, modes):
    """Runs in about the least memory that suffices with fusion off."""
    spare = 0 if cupola.current_device().is_cpu else 16 * MIB  # for the code of new kernels
    wanted, room = _measure(program, OFF_GENERATED)
    while not _fits(program, room):
        room += max(room // 32, 2 * MIB)
    for mode in modes:
        with _reporting(program, mode), mode.active(), small_device(room + spare):
            assert_same_bits(_run(program, device_names()), wanted)
