"""Runs a program on the device and in NumPy, one statement at a time.

After each statement NumPy goes on from the device's values. Rounding errors therefore never add
up, or tip a later comparison, and all but sums and math functions must agree exactly.
"""

import numpy as np

import cupola

from .prelude import device_names, numpy_names


class InvalidProgramError(Exception):
    """NumPy itself refuses the program."""


def download(value):
    return value.get() if isinstance(value, cupola.Array) else np.asarray(value)


def variables(names):
    return sorted(names.keys() - numpy_names().keys() - {"__builtins__"})


def results(names):
    return {name: download(names[name]) for name in variables(names)}


def run_in_numpy(step, names):
    exec(step.numpy_text or step.code, names)
    if step.target:
        names[step.target] = np.asarray(names[step.target])


def _widened(value):
    return np.asarray(value, np.result_type(value, np.float64))


def _estimate(rounding, names):
    """The result in double precision, and the magnitude that errors are relative to."""
    operands = {n: _widened(eval(t, names)) for n, t in zip("pq", rounding.operands, strict=False)}
    value = eval(rounding.form, {"xp": np, **operands})
    if not rounding.magnitude:
        return value, abs(value)
    return value, eval(rounding.magnitude, {"xp": np} | {n: abs(x) for n, x in operands.items()})


def _assert_close(got, value, magnitude, terms):
    limits = np.finfo(got.dtype)
    # Sums are made in float32 at least, and long ones in parts. NumPy's own may be one long chain.
    adding = min(float(limits.eps), 2.0**-23) * min(terms, 4096) / 2 + 2.0**-52 * terms
    tolerance = (8 * float(limits.eps) + adding) * magnitude + float(limits.tiny)
    # Where a partial sum may overflow, the order decides the result.
    wrong = (magnitude < float(limits.max) / 2) & ~(abs(got - value) <= tolerance)
    assert not wrong.any(), f"{got[wrong][:5]} should be {np.asarray(value)[wrong][:5]}"


def _assert_equal(got, wanted):
    if not np.array_equal(got, wanted):
        np.testing.assert_array_equal(got, wanted)


def _compare_step(step, host, device):
    try:
        estimate = step.rounding and _estimate(step.rounding, host)
        run_in_numpy(step, host)
    except Exception as error:
        raise InvalidProgramError(step.text) from error
    exec(step.code, device)
    if not step.target:
        return
    got, wanted = download(device[step.target]), host[step.target]
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), (
        f"{got.shape} {got.dtype} should be {wanted.shape} {wanted.dtype}"
    )
    if estimate and got.dtype.kind in "fc":
        _assert_close(got, *estimate, step.rounding.terms)
    else:
        _assert_equal(got, wanted)
    if wanted.flags.writeable:
        wanted[...] = got


def run_beside_numpy(program):
    """Returns the device's final variables."""
    host, device = numpy_names(), device_names()
    with np.errstate(all="ignore"):
        for step in program.steps:
            try:
                _compare_step(step, host, device)
            except AssertionError as error:
                raise AssertionError(f"`{step.text}` differs from NumPy: {error}") from None
    final = results(device)
    for name, got in final.items():
        if not np.array_equal(got, host[name]):
            np.testing.assert_array_equal(got, host[name], f"{name} differs from NumPy at the end")
    return final
