"""Evaluates a case with both libraries, and compares what comes of it."""

import io
import operator
import pickle
import re
import warnings
import zlib
from copy import copy, deepcopy
from typing import NamedTuple

import numpy as np

import cupola
from array_cases import SEED, assert_same, pick

from .operands import Scene

ERRORS = (
    TypeError, IndexError, ValueError, KeyError, ZeroDivisionError, OverflowError, RuntimeError,
    AttributeError, BufferError,
)  # fmt: skip
INTERNAL = re.compile(
    r"_core|cpl_|cupola_|\b(_\w+|call|run|apply|function|\w+_as_ufunc)\(\)|<locals>|\bstruct\b"
)
SHARED = {name for name in cupola.__all__ if hasattr(np, name)} - {"bool"}
# Sums of float16 are rounded at every step by NumPy, and only at the end by Cupola.
MOST_NARROW_ULPS = 16


class Tolerance(NamedTuple):
    """How many units in the last place of the coarsest float in a call its results may be off."""

    ulps: float
    cancels: bool = False  # small results may be off by as much as the largest, or as 1
    signs_zeros: bool = False  # -0.0 differs from 0.0


# Elements are only moved, compared or converted.
EXACT = Tolerance(0, signs_zeros=True)
# Elements are chosen by their order, in which the two zeros tie.
ORDERED = Tolerance(0)
# CUDA's functions are within 4 units, as NumPy's are, and a few results chain two of them.
ROUNDED = Tolerance(16, signs_zeros=True)
# Up to 37 terms add up in another order, with or without fused multiply-adds.
SUMMED = Tolerance(64, cancels=True)
# Other libraries factor and transform, and the condition of a matrix scales their errors.
FACTORED = Tolerance(2000, cancels=True)
# Only dtypes, shapes and errors are alike.
ANY_VALUES = Tolerance(np.inf)


class Case(NamedTuple):
    """An expression over the library's names, `xp` for the library itself, and operands."""

    text: str
    tolerance: Tolerance

    @property
    def words(self):
        return set(re.findall(r"\w+", self.text))


def table(tolerance, text, **lists):
    """Return the cases between semicolons and line ends.

    One with a `$name` stands for a case for each of the words in `lists[name]`.
    """
    texts = [case for line in text.splitlines() for case in line.split("; ") if case]
    for name, words in lists.items():
        choices = {case: words.split() if f"${name}" in case else [""] for case in texts}
        texts = [case.replace(f"${name}", word) for case in texts for word in choices[case]]
    return [Case(case, tolerance) for case in texts]


def through_file(write, read):
    file = io.BytesIO()
    write(file)
    file.seek(0)
    return read(file)


def outcome(case, library, operands, seed=0):
    """Return the value of a case, or the error that it raises at once or at the next wait."""
    rng, views = np.random.default_rng(seed), library.lib.stride_tricks
    names = {name: getattr(library, name) for name in case.words & SHARED}
    names.update(
        {name: getattr(views, name) for name in cupola.lib.stride_tricks.__all__},
        **{name: getattr(library, name) for name in case.words & {"fft", "linalg", "random"}},
        xp=library, numpy=np, operator=operator, pickle=pickle, shallow=copy, deepcopy=deepcopy,
        through_file=through_file, one=lambda *choices: pick(rng, choices), **operands,
    )  # fmt: skip
    if case.words & {"generator", "state"}:
        names.update(generator=library.random.default_rng(1), state=library.random.RandomState(1))
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            try:
                return eval(case.text, names)
            finally:
                cupola.synchronize()
        except ERRORS as error:
            return error


def epsilon(dtype):
    is_inexact = cupola.isdtype(dtype, ("real floating", "complex floating"))
    return cupola.finfo(dtype).eps if is_inexact else 0.0


def assert_same_array(got, wanted, tolerance, coarsest):
    if tolerance is ANY_VALUES:
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        return
    ulps, scale, own = tolerance.ulps, 0, epsilon(wanted.dtype)
    if own and ulps:
        unit = max(own, coarsest)
        ulps = (min(ulps, MOST_NARROW_ULPS) if unit > 1e-4 else ulps) * unit / own
        if tolerance.cancels:
            scale = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=1))
        if wanted.dtype.kind == "c" and got.shape == wanted.shape:
            # Which parts of a result are NaN and which infinite depends on the formula.
            values = got.get()
            wanted = np.where(np.isfinite(values) | np.isfinite(wanted), wanted, values)
    assert_same(got, wanted, ulps, scale)
    if tolerance.signs_zeros and wanted.dtype.kind == "f":
        zeros = wanted == 0
        np.testing.assert_array_equal(np.signbit(got.get()[zeros]), np.signbit(wanted[zeros]))


def assert_alike(got, wanted, tolerance, coarsest=0.0, widens=False):
    """With `widens`, floats are compared in NumPy's dtype."""
    if isinstance(wanted, tuple | list):
        assert isinstance(got, tuple | list) and len(got) == len(wanted), (got, wanted)
        assert getattr(got, "_fields", type(got)) == getattr(wanted, "_fields", type(wanted))
        for pair in zip(got, wanted, strict=True):
            assert_alike(*pair, tolerance, coarsest, widens)
    elif isinstance(got, cupola.Array):
        wanted = np.asarray(wanted)
        got = got.astype(wanted.dtype) if widens and epsilon(got.dtype) else got
        assert_same_array(got, wanted, tolerance, coarsest)
    elif tolerance is not ANY_VALUES or isinstance(wanted, np.ndarray):
        assert not isinstance(wanted, np.ndarray), f"{got!r} is not on the device"
        assert got == wanted or (got != got and wanted != wanted), (got, wanted)


def assert_same_outcome(got, wanted, tolerance, **options):
    if isinstance(wanted, Exception):
        assert isinstance(got, Exception), f"NumPy raises {wanted!r}, but Cupola gives {got!r}"
        assert not INTERNAL.search(str(got)), got
    elif isinstance(got, Exception):
        raise AssertionError(f"Cupola raises {got!r}, but NumPy gives {wanted!r}") from got
    else:
        assert_alike(got, wanted, tolerance, **options)


def assert_fixed_case(case, arrays, library):
    """Evaluate a case on device copies of `arrays`. An error must be of NumPy's kind."""
    used = {name: arrays[name] for name in case.words & arrays.keys()}
    wanted = outcome(case, np, {name: x.copy() for name, x in used.items()})
    got = outcome(case, library, {name: cupola.asarray(x) for name, x in used.items()})
    coarsest = epsilon("f4") if "f4" in case.words else 0.0
    assert_same_outcome(got, wanted, case.tolerance, coarsest=coarsest)
    if isinstance(wanted, Exception):
        assert isinstance(got, next(kind for kind in ERRORS if isinstance(wanted, kind))), got
    return wanted


class Draw:
    """A case on the operands of one seed, and the two outcomes: `got` and `wanted`."""

    def __init__(self, case, number, stand_in=None, spoils=False):
        seed = [SEED, zlib.crc32(case.text.encode()), number]
        self.case, self.number = case, number
        self.scene = Scene(np.random.default_rng(seed), case.words, stand_in)
        if spoils:
            self.scene.spoil()
        self.operands = deepcopy(self.scene.theirs)
        self.got = outcome(case, cupola, self.scene.ours, [*seed, 1])
        self.wanted = outcome(case, np, self.scene.theirs, [*seed, 1])

    def __str__(self):
        lines = [f"draw {self.number} of {self.case.text}"]
        for name, value in self.operands.items():
            on_device = isinstance(self.scene.ours[name], cupola.Array)
            lines.append(f"{name} = {value!r}{' on the device' * on_device}")
        return "\n".join(lines)

    @property
    def has_value(self):
        return not isinstance(self.wanted, Exception)

    def check(self):
        """Compare the outcomes, what became of the operands, and whether the result is a view."""
        scene, tolerance = self.scene, self.case.tolerance
        dtypes = [x.dtype for x in scene.ours.values() if isinstance(x, cupola.Array)]
        dtypes += [
            x.dtype for x in self.operands.values() if isinstance(x, np.ndarray | np.generic)
        ]
        options = {"coarsest": max(map(epsilon, dtypes), default=0), "widens": bool(scene.stand_in)}
        assert_same_outcome(self.got, self.wanted, tolerance, **options)
        if not self.has_value:
            return
        for name, ours in scene.ours.items():
            if isinstance(ours, cupola.Array):
                assert_alike(ours, scene.theirs[name], tolerance, **options)
                if isinstance(self.wanted, np.ndarray) and not scene.stand_in:
                    is_view = np.may_share_memory(self.wanted, scene.theirs[name])
                    assert cupola.may_share_memory(self.got, ours) == is_view, f"view: {is_view}"
