"""Every public function and method that NumPy also has takes NumPy's parameters."""

import inspect

import numpy as np
import pytest

import cupola

Parameter = inspect.Parameter
SPACES = {
    "": (cupola, np),
    "fft.": (cupola.fft, np.fft),
    "linalg.": (cupola.linalg, np.linalg),
    "random.": (cupola.random, np.random),
    "Generator.": (cupola.random.Generator, np.random.Generator),
    "ndarray.": (cupola.ndarray, np.ndarray),
    "ufunc.": (cupola.ufunc, np.ufunc),
    "RandomState.": (cupola.random.RandomState, np.random.RandomState),
    "stride_tricks.": (cupola.lib.stride_tricks, np.lib.stride_tricks),
}

# By function, the parameters that may differ, and why.
EXCEPTIONS = {
    "can_cast": ("from_ to", "the array API standard takes them only by position"),
    "clip": ("a_min a_max", "the standard calls these positions min and max; both names work"),
    "einsum_path": ("einsum_call", "it is private to NumPy"),
    "matmul": ("axis keepdims", "NumPy lists them for all ufuncs with core axes, and refuses them"),
}
# NumPy has since removed or renamed these.
FORMER = {"fix_imports", "interpolation", "newshape"}


def shared_callables():
    for prefix, (ours, theirs) in SPACES.items():
        for name in dir(ours):
            own, original = getattr(ours, name, None), getattr(theirs, name, None)
            if name.startswith("_") or own is original or isinstance(original, type):
                continue
            if callable(own) and callable(original):
                yield pytest.param(prefix + name, own, original, id=prefix + name)


def parameters_of(name, function):
    parameters = list(inspect.signature(function).parameters.values())
    is_method = name.startswith(("ndarray.", "ufunc.", "Generator.", "RandomState."))
    return parameters[is_method:]


def differences(ours, theirs, forwards):
    """Yields the names of those of NumPy's parameters that a call could not pass as it does."""
    kinds = {parameter.kind for parameter in ours}
    positions = [p for p in ours if p.kind <= Parameter.POSITIONAL_OR_KEYWORD]
    keywords = {
        p.name: p
        for p in ours
        if p.kind in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    }
    for place, wanted in enumerate(theirs):
        by_place = positions[place] if place < len(positions) else None
        by_name = keywords.get(wanted.name)
        if wanted.kind == Parameter.VAR_KEYWORD:
            continue
        if wanted.kind == Parameter.VAR_POSITIONAL:
            fits = Parameter.VAR_POSITIONAL in kinds or by_place is not None
        elif wanted.kind == Parameter.POSITIONAL_ONLY:
            fits = by_place is not None or Parameter.VAR_POSITIONAL in kinds
        elif wanted.kind == Parameter.KEYWORD_ONLY:
            fits = by_name is not None or (forwards and Parameter.VAR_KEYWORD in kinds)
        elif by_place is None and forwards:
            fits = {Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD} <= kinds
        else:
            fits = by_name is not None and by_name is by_place
        own = by_place if wanted.kind == Parameter.POSITIONAL_ONLY else by_name
        is_required = own is not None and own.default is Parameter.empty
        if not fits or (is_required and wanted.default is not Parameter.empty):
            yield wanted.name


@pytest.mark.parametrize(("name", "own", "original"), list(shared_callables()))
def test_names_and_positions_are_numpys(name, own, original):
    try:
        theirs = parameters_of(name, original)
    except ValueError:
        pytest.skip("this NumPy does not describe the function")
    # Only ufuncs may leave keywords to **options, since test_numpy_forms.py tries those on each.
    forwards = isinstance(original, np.ufunc)
    allowed = FORMER | set(EXCEPTIONS.get(name, ("",))[0].split())
    assert set(differences(parameters_of(name, own), theirs, forwards)) <= allowed


@pytest.mark.parametrize(
    ("ours", "different"),
    [
        (lambda a, axis=0, out=None, *, where=True, stream=None: 0, []),
        (lambda x, /, axis=0, out=None, *, where=True: 0, ["a"]),
        (lambda a, out=None, axis=0, *, where=True: 0, ["axis", "out"]),
        (lambda a, axis, *, out=None, **options: 0, ["axis", "out", "where"]),
    ],
)
def test_the_comparison_finds_differences(ours, different):
    theirs = parameters_of("", lambda a, axis=0, out=None, *, where=True: 0)
    assert list(differences(parameters_of("", ours), theirs, False)) == different
