import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import cupola


@dataclass
class Result:
    """`ulps` is the error that CUDA documents, and `absolute` any more that it allows."""

    got: np.ndarray
    expected: np.ndarray
    ulps: float = 0
    absolute: float = 0


CASES: dict[str, Callable[[], Result]] = {}


def case(function):
    CASES[function.__name__] = function
    return function


@functools.cache
def module(name):
    source = Path(__file__).with_name(f"{name}.cu")
    return cupola.Module(source.read_text(), file_name=source.name, relocatable=name == "children")


def launch(kernel, out, *arguments, **shape):
    """Runs "file.kernel" on copies of its arrays, and returns the first as the kernel left it."""
    file, name = kernel.split(".")
    result = cupola.asarray(out)
    copies = [cupola.asarray(a) if isinstance(a, np.ndarray) else a for a in arguments]
    module(file).kernel(name)(result, *copies, **shape)
    return result.get()


def generator():
    return np.random.default_rng(7)


def assert_close(got, expected, ulps, absolute):
    if got.dtype.kind != "f" or not (ulps or absolute):
        np.testing.assert_array_equal(got, expected)
        return
    with np.errstate(all="ignore"):
        rounded = np.asarray(expected).astype(got.dtype)
        allowed = ulps * np.spacing(np.abs(rounded)).astype(float) + absolute
        close = np.abs(got.astype(float) - rounded) <= allowed
    wrong = ~(close | (got == rounded) | (np.isnan(got) & np.isnan(rounded)))
    assert not wrong.any(), f"at {np.argwhere(wrong)[:4]}: {got[wrong][:4]}, {rounded[wrong][:4]}"
