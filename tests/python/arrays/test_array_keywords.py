"""NumPy's keywords, drawn at random, give NumPy's result or raise where NumPy does."""

import numpy as np
import pytest

import cupola
from array_cases import (
    DTYPES,
    SCALE,
    Pair,
    assert_same,
    either_byte_order,
    needs_numpy_2,
    pick,
    random_values,
    seeds,
)

pytestmark = [needs_numpy_2, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

UFUNCS = sorted(name for name in cupola.__all__ if isinstance(getattr(np, name, None), np.ufunc))
ELEMENTWISE = [name for name in UFUNCS if getattr(np, name).signature is None]
# These give the same bits as NumPy's on whole numbers.
EXACT = "add subtract multiply maximum less equal negative square floor logical_xor rint".split()  # noqa: SIM905
CASTINGS = ["no", "equiv", "safe", "same_kind", "unsafe", "unsafe"]
REFUSALS = (TypeError, OverflowError, ValueError)


def counts(rng, shape, dtype=None):
    """Whole numbers from 0 to 3, which every conversion keeps."""
    pair = Pair(rng, shape, pick(rng, DTYPES) if dtype is None else dtype, repeats=False)
    pair.host[...] = rng.integers(0, 4, shape)
    pair.upload()
    return pair


def sides(value):
    """(host, device) for pairs and lists of them. Anything else is the same on both sides."""
    if isinstance(value, list):
        return tuple(map(list, zip(*map(sides, value), strict=True)))
    return (value.host, value.device) if isinstance(value, Pair) else (value, value)


def agree(rng, name, *arguments, ulps=0, **keywords):
    """Calls the function through NumPy or cupola. Returns both results, or None if both raise."""
    hosts, devices = sides(list(arguments))
    host_keywords, device_keywords = (
        {key: sides(value)[side] for key, value in keywords.items()} for side in (0, 1)
    )
    ours = getattr(pick(rng, [np, cupola]) if hasattr(cupola, name) else np, name)
    try:
        wanted = getattr(np, name)(*hosts, **host_keywords)
    except REFUSALS as refusal:
        with pytest.raises(next(kind for kind in REFUSALS if isinstance(refusal, kind))):
            ours(*devices, **device_keywords)
        return None
    got = ours(*devices, **device_keywords)
    if "out" in keywords:
        assert got is device_keywords["out"]
    if wanted is not None:
        for pair in zip(got, wanted, strict=True) if type(wanted) is tuple else [(got, wanted)]:
            assert_same(*pair, ulps, scale=1)
    return got, wanted


def draw_keywords(rng, shape, names):
    choices = {
        "dtype": lambda: pick(rng, DTYPES),
        "casting": lambda: pick(rng, CASTINGS),
        "order": lambda: pick(rng, "CFAK"),
        "out": lambda: counts(rng, shape),
    }
    return {name: choices[name]() for name in names if rng.random() < 0.5}


def with_rule(keywords):
    """Joins and products check a dtype only if they are given a rule. A promise's test has that."""
    return {"casting": "same_kind", **keywords} if "dtype" in keywords else keywords


def draw_operand(rng, shape):
    form = rng.random()
    if form < 0.25:
        return pick(rng, [True, 2, 3.0, np.float32(2), np.uint8(3)])
    pair = counts(rng, shape)
    return either_byte_order(rng, pair.host) if form < 0.4 else pair


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_ufuncs_choose_and_refuse_the_types_that_numpy_does(name):
    """Empty arrays compile nothing, so many cases fit."""
    ufunc, rng = getattr(np, name), np.random.default_rng(list(name.encode()))
    for _ in range(round(40 * SCALE)):
        operands = [counts(rng, (0,))]
        if ufunc.nin == 2:
            other = pick(rng, [draw_operand(rng, (0,))] * 4 + [-1, 300, 0.5])
            operands.insert(rng.integers(2), other)
        if ufunc is np.power and operands[1] is other and np.isscalar(other) and other < 0:
            continue  # NumPy looks at the exponent only if there is an element
        names = ["dtype", "casting"] + ["out"] * (ufunc.nout == 1)
        keywords = draw_keywords(rng, (0,), names) or {"casting": "same_kind"}
        agree(rng, name, *operands, **keywords)


@seeds(30)
def test_ufunc_values(seed):
    rng = np.random.default_rng([1, seed])
    name, shape = pick(rng, EXACT), (3, 5)
    operands = [counts(rng, shape), draw_operand(rng, shape)][: getattr(np, name).nin]
    keywords = draw_keywords(rng, shape, ["dtype", "order", "out"])
    if name in ("subtract", "negative"):
        keywords["dtype"] = pick(rng, ["i1", "i8"])  # a negative float is no unsigned integer
    results = agree(rng, name, *operands, casting=pick(rng, CASTINGS[3:]), **keywords)
    if results and "out" not in keywords and keywords.get("order", "K") != "K":
        assert results[0].strides == results[1].strides


@seeds(30)
def test_reductions_and_running_totals(seed):
    rng = np.random.default_rng([2, seed])
    name = pick(rng, ["sum", "prod", "mean", "max", "any", "argmax", "cumsum", "cumprod"])
    # Unlike NumPy's, argmax takes an `out` of any type, as it did in the first release.
    names = ["out"] * (name != "argmax") + ["dtype"] * (name not in ("max", "any", "argmax"))
    keywords = draw_keywords(rng, (4, 3) if name.startswith("cum") else (3,), names)
    agree(rng, name, counts(rng, (4, 3)), axis=0, **keywords)


@seeds(15)
def test_joining_and_copying(seed):
    rng = np.random.default_rng([3, seed])
    parts = [counts(rng, (2, 3)), counts(rng, (2, 3))]
    name, shape = pick(rng, [("concatenate", (4, 3)), ("stack", (2, 2, 3)), ("vstack", None)])
    keywords = draw_keywords(
        rng, shape, ["casting", pick(rng, ["dtype", "out"][: 1 + bool(shape)])]
    )
    agree(rng, name, parts, **with_rule(keywords))
    source = pick(rng, [parts[1], draw_operand(rng, (3,))])
    agree(rng, "copyto", parts[0], source, **draw_keywords(rng, (), ["casting"]))
    parts[0].assert_same_bytes()


@seeds(6)
def test_clipping(seed):
    rng = np.random.default_rng([7, seed])
    keywords = draw_keywords(rng, (5,), ["dtype", "casting", "out"])
    agree(rng, "clip", counts(rng, (5,)), pick(rng, [1, 1.0, None]), counts(rng, (5,)), **keywords)


@seeds(6)
def test_variances(seed):
    rng = np.random.default_rng([8, seed])
    pair, out = counts(rng, (4, 3)), counts(rng, (3,), pick(rng, ["f2", "f4", "f8", "c8", "i4"]))
    agree(rng, pick(rng, ["var", "std"]), pair, axis=0, out=out, ulps=4)


@seeds(8)
def test_products(seed):
    rng = np.random.default_rng([4, seed])
    name, shape = pick(rng, [("matmul", (3, 3)), ("vecdot", (3,))])
    keywords = draw_keywords(rng, shape, ["dtype", "casting", "out"])
    agree(rng, name, counts(rng, (3, 3)), counts(rng, (3, 3)), **with_rule(keywords))


@seeds(15)
def test_rounding(seed):
    rng = np.random.default_rng([5, seed])
    pair = Pair(rng, (40,), pick(rng, DTYPES), repeats=False)
    pair.host[...] = random_values(rng, 40, pair.host.dtype) * pick(rng, [1, 11])
    pair.upload()
    decimals = pick(rng, [-2, -1, 0, 1, 2, np.uint8(2), np.int8(4), 25, 320])
    # NumPy refuses to round bools, and into integers. The first release did not.
    out = {"out": counts(rng, (40,), pick(rng, ["f2", "f4", "f8", "c8"]))}
    agree(rng, "round", pair, decimals, **pick(rng, [out, out if pair.host.dtype == bool else {}]))


@seeds(12)
def test_ranges(seed):
    rng = np.random.default_rng([6, seed])
    for _ in range(10):
        kind = pick(rng, [float, float, np.float32])
        start, stop = (kind(x) for x in rng.uniform(-9, 9, 2).round(rng.integers(4)))
        step = kind(pick(rng, [0.1, 0.3, 0.01, 1, 1.5]) * (np.sign(stop - start) or 1))
        dtype = pick(rng, [None, None, *(np.dtype(code) for code in ("f2", "f4", "c8", "i4"))])
        given = dtype and either_byte_order(rng, dtype)
        assert_same(cupola.arange(start, stop, step, given), np.arange(start, stop, step, dtype))
        stop = pick(rng, [stop, stop, stop, stop + 2.3j, np.array([stop, 1])])
        spacing = {"num": int(rng.integers(30)), "endpoint": bool(rng.integers(2))}
        if np.iscomplexobj(stop):
            dtype = given = None
        wanted = np.linspace(start, stop, dtype=dtype, **spacing)
        assert_same(cupola.linspace(start, stop, dtype=given, **spacing), wanted)
