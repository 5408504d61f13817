"""Every public function gives NumPy's value, dtype and shape, or an error where NumPy has one.

HYPOTHESIS_PROFILE=long makes many more draws, and CUPOLA_TEST_SEED picks other ones.
"""

import ast
import os
import re

import numpy as np
import pytest

import cupola
from array_cases import needs_numpy_2

from . import algebra, arranging, elementwise, sampling, statistics
from .differences import is_known
from .operands import SETTINGS
from .runner import EXACT, ROUNDED, Case, Draw, Tolerance, assert_same_outcome, outcome

pytestmark = needs_numpy_2

CASES = elementwise.CASES + statistics.CASES + arranging.CASES + algebra.CASES + sampling.CASES
IS_LONG = os.environ.get("HYPOTHESIS_PROFILE") == "long"
DRAWS, RARER_DRAWS = (150, 20) if IS_LONG else (3, 1)
# Draws go on until NumPy has given a value, so that no case compares only errors.
MOST_DRAWS = 300
# These need integers, or ask about the dtype or the bytes, and files have no name for bfloat16.
ABOUT_THE_DTYPE = re.compile(
    r"nextafter|\.view|_type|can_cast|[fi]info|itemsize|tobytes|save|^(repr|str|format)\(|casting="
    r"|bincount|operator.index|nan_to_num\(A"
)


def cases(chosen):
    return pytest.mark.parametrize("case", chosen, ids=[case.text for case in chosen])


def check(draw):
    try:
        draw.check()
    except AssertionError as error:
        raise AssertionError(f"{draw}\n{error}") from error


def compare(case, count, stand_in=None):
    values = 0
    for number in range(MOST_DRAWS):
        if values and number >= count:
            return
        draw = Draw(case, number, stand_in)
        if is_known(draw):
            continue
        values += draw.has_value
        if stand_in and isinstance(draw.got, TypeError):
            assert_same_outcome(draw.got, TypeError(), EXACT)
            continue
        check(draw)
    pytest.fail(f"NumPy never gave a value; the last outcome was {draw.wanted!r}")


@cases(CASES)
def test_a_case_gives_what_numpy_gives(case):
    compare(case, DRAWS)


@cases(
    [
        case
        for case in elementwise.COMPOSED + statistics.CASES + arranging.CASES + algebra.CASES
        if not ABOUT_THE_DTYPE.search(case.text)
    ]
)
def test_bfloat16_gives_the_answer_of_float32_or_a_type_error(case):
    pytest.importorskip("ml_dtypes")
    compare(case, RARER_DRAWS, "bfloat16")


@pytest.mark.parametrize("text", ["unwrap(x)", "arange(x[1], x[300])", "cov(x)", "trapezoid(x)"])
def test_bfloat16_does_not_add_up_its_roundings(text):
    pytest.importorskip("ml_dtypes")
    x = (cupola.arange(3000) * 7 % 601).astype("bfloat16")
    case = Case(text, Tolerance(2, cancels=True))
    got, wanted = outcome(case, cupola, {"x": x}), outcome(case, np, {"x": x.astype("f4").get()})
    assert_same_outcome(got, wanted, case.tolerance, coarsest=cupola.finfo(x).eps, widens=True)


@cases([case for case in CASES if case.words & SETTINGS])
def test_a_setting_of_the_wrong_type_is_refused_where_numpy_refuses_it(case):
    for number in range(RARER_DRAWS):
        draw = Draw(case, number, spoils=True)
        if not draw.has_value and not is_known(draw):
            check(draw)


@pytest.mark.parametrize(
    "text",
    [
        "X + (xp is numpy)",
        "X.astype(bool if xp is numpy else int)",
        "X[None] if xp is numpy else X",
        "X.copy() if xp is numpy else X[...]",
        "None if xp is numpy else operator.setitem(Z, ..., 1)",
        "zeros(1) * (-1 if xp is numpy else 1)",
        "ones(-1 if xp is numpy else 1)",
        "ones(1 if xp is numpy else -1)",
    ],
)
def test_the_comparison_finds_a_difference(text):
    with pytest.raises(AssertionError):
        compare(Case(text, ROUNDED), 10)


# By the prefix that a case gives its members: Cupola's namespace, and NumPy's.
SPACES = [
    ("", cupola, np),
    ("", cupola.lib.stride_tricks, np.lib.stride_tricks),
    ("fft.", cupola.fft, np.fft),
    ("linalg.", cupola.linalg, np.linalg),
    ("random.", cupola.random, np.random),
    ("generator.", cupola.random.Generator, np.random.Generator),
    ("state.", cupola.random.RandomState, np.random.RandomState),
    ("ufunc.", cupola.ufunc, np.ufunc),
    ("array.", cupola.Array, np.ndarray),
]
# Python's functions, and the special methods that they call.
BUILTINS = {name: name for name in ("bool", "complex", "deepcopy", "float", "format", "int")}
BUILTINS |= {"iter": "iter", "len": "len", "repr": "repr", "shallow": "copy", "str": "str"}
NOT_CALLED = {
    "ndarray ufunc random.Generator random.RandomState": "classes, whose instances are tried",
    "array.tofile": "it needs a real file, and has a test of its own",
    "array.__array__ array.__delitem__": "they only raise",
    "array.__array_function__ array.__array_ufunc__": "the fixed cases go through them",
    "array.__array_namespace__ array.__class_getitem__": "they compute nothing",
    "array.__dlpack__ array.__dlpack_device__ array.__reduce__": "from_dlpack and pickle call them",
    "array.__init__ array.__new__": "the constructor takes device memory",
    "array.__init_subclass__ array.__subclasshook__ array.__reduce_ex__": "they are Python's",
    "array.__sizeof__": "it counts bytes on the host",
}


def public_callables():
    for prefix, ours, theirs in SPACES:
        for name in set(dir(ours)) & set(dir(theirs)):
            own, is_special = getattr(ours, name), prefix == "array." and name.startswith("__")
            is_ours = own is not getattr(theirs, name) and (is_special or name[0] != "_")
            if is_ours and (callable(own) or name in ("c_", "mgrid", "ogrid", "r_")):
                yield prefix + name


def names_called(node):
    """Yield the public names that a node of a case's syntax tree uses."""
    if isinstance(node, ast.Name):
        yield node.id
    elif isinstance(node, ast.Attribute):
        owner = ast.unparse(node.value)
        if owner in ("fft", "linalg", "random", "generator", "state"):
            yield f"{owner}.{node.attr}"
        elif owner != "operator":
            is_ufunc = isinstance(vars(np).get(owner), np.ufunc)
            yield f"{'ufunc' if is_ufunc else 'array'}.{node.attr}"
    elif isinstance(node, ast.Call) and node.args:
        function = ast.unparse(node.func)
        if function.startswith("operator.") or function in BUILTINS:
            method = BUILTINS.get(function, function.removeprefix("operator.").rstrip("_"))
            is_reflected = ast.unparse(node.args[0]) in ("B", "G", "W")
            yield f"array.__{'r' * is_reflected}{method}__"


def uncalled(chosen):
    nodes = (node for case in chosen for node in ast.walk(ast.parse(case.text)))
    return set(public_callables()) - {name for node in nodes for name in names_called(node)}


def test_every_public_callable_has_a_case():
    assert uncalled(CASES) <= set(" ".join(NOT_CALLED).split())


@pytest.mark.parametrize(
    ("start", "name"),
    [("kron(", "kron"), ("X.repeat(", "array.repeat"), ("operator.sub(B", "array.__rsub__")],
)
def test_a_missing_case_is_noticed(start, name):
    others = [case for case in CASES if not case.text.startswith(start)]
    assert uncalled(others) - uncalled(CASES) == {name}
