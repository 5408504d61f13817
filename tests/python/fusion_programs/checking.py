"""Compares the runs of a program, and reports a failure as a short script."""

import dataclasses
import time

import numpy as np

from .modes import OFF
from .oracle import InvalidProgramError, run_beside_numpy
from .running import run


def bits(values):
    """NaNs differ only in a payload that no operation promises."""
    values = np.ravel(values)
    if values.dtype.kind == "c":
        values = values.view(values.real.dtype)
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), values.dtype.type("nan"), values)
    return values.view(f"u{values.itemsize}")


def assert_same_bits(got, wanted):
    assert got.keys() == wanted.keys()
    for name, value in got.items():
        other = wanted[name]
        assert (value.shape, value.dtype) == (other.shape, other.dtype), f"{name} has another type"
        if not np.array_equal(bits(value), bits(other)):
            per_element = 2 if value.dtype.kind == "c" else 1
            wrong = np.unique(np.flatnonzero(bits(value) != bits(other)) // per_element)
            raise AssertionError(
                f"{name} has other bits than with fusion off in {wrong.size} of {value.size} "
                f"elements: at {wrong[:5]}, {value.flat[wrong[:5]].tolist()} "
                f"should be {other.flat[wrong[:5]].tolist()}"
            )


def first_failure(program, modes):
    """The mode that fails and its error, or None."""
    mode = OFF
    try:
        with OFF.active():
            wanted = run_beside_numpy(program)
        for mode in modes:
            with mode.active():
                assert_same_bits(run(program), wanted)
    except InvalidProgramError:
        raise
    except Exception as error:
        return mode, error.with_traceback(None)
    return None


def shrink(program, mode, error, seconds):
    """Leaves out ever shorter runs of steps, for as long as the same kind of error remains."""
    deadline, length = time.monotonic() + seconds, len(program.steps)
    while length > 1:
        length = (length + 1) // 2
        for first in reversed(range(0, len(program.steps), length)):
            if time.monotonic() >= deadline:
                return program, error
            steps = program.steps[:first] + program.steps[first + length :]
            shorter = dataclasses.replace(program, steps=steps)
            try:
                failure = first_failure(shorter, [mode])
            except InvalidProgramError:
                continue
            if failure and failure[0] == mode and type(failure[1]) is type(error):
                program, error = shorter, failure[1]
    return program, error


def report(program, mode, error):
    return (
        f"seed {program.seed}, with {program.setting}, in mode '{mode.name}': "
        f"{type(error).__name__}: {error}\n\n{program.source()}\n"
    )


def check(program, modes, shrink_seconds=10):
    """Asserts that fusion off gives NumPy's values, and that each mode gives the same bits."""
    if failure := first_failure(program, modes):
        mode, error = failure
        program, error = shrink(program, mode, error, shrink_seconds)
        raise AssertionError(report(program, mode, error))
