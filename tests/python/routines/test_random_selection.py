"""Samples and random orders, the global RandomState, and the lives of generators."""

import copy
import itertools
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import cupola
from cupola import random
from cupola.random import RandomState, default_rng
from samples import assert_same, strided

LEVEL = 1e-4
P = np.array([0, 0.6, 0.1, 0, 0.3, 0])


@pytest.mark.parametrize("p", [P, P.astype(np.float32), "device"], ids=["f8", "f4", "device"])
def test_choice_follows_p(p):
    p = cupola.asarray(7 * P) if isinstance(p, str) else p
    seen = np.bincount(default_rng(0).choice(6, 10_000, p=p).get(), minlength=6)
    assert stats.chisquare(seen[P > 0], 10_000 * P[P > 0]).pvalue > LEVEL


def test_choice_without_replacement_draws_one_by_one():
    rng, pairs = default_rng(1), list(itertools.permutations([1, 2, 4], 2))
    seen = Counter(tuple(rng.choice(6, 2, False, P).tolist()) for _ in range(300))
    expected = [300 * P[i] * P[j] / (1 - P[i]) for i, j in pairs]
    assert stats.chisquare([seen[pair] for pair in pairs], expected).pvalue > LEVEL


@pytest.mark.parametrize("population", [900, 31_000, 10**18])
def test_choice_without_replacement_is_distinct_uniform_and_unordered(population):
    picks = default_rng(2).choice(population, 900, replace=False).get()
    assert np.unique(picks).size == 900
    for part in (picks[:300], picks[-300:]):
        assert stats.kstest(part / population, "uniform").pvalue > LEVEL


@pytest.mark.parametrize("size", [None, 0, 2, (1, 2)])
@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize("p", [None, [0.2, 0.3, 0.5]])
def test_choice_along_an_axis(size, replace, p):
    table = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    picks = default_rng(3).choice(3, size, replace, p).get()
    assert picks.shape == np.shape(np.random.default_rng(3).choice(3, size, replace, p))
    assert_same(default_rng(3).choice(table, size, replace, p, axis=-2), table.take(picks, 1))


@pytest.mark.parametrize(
    "arguments",
    [(0,), ([],), (2.5,), (3, 4, False), (3, -1), (2, 1, True, [1]), (2, 1, True, [0.5, 0.6]),
     (2, 1, True, [1.5, -0.5]), (2, 1, True, [np.nan, 1]), (2, 2, False, [1, 0])],
    ids=str,
)  # fmt: skip
def test_bad_choices_raise_as_in_numpy(arguments):
    for rng in (np.random.default_rng(0), default_rng(0)):
        with pytest.raises(ValueError):
            rng.choice(*arguments)


@pytest.mark.parametrize("p", [[0, 0, 0], [np.nan, -1, 1], [np.inf, 1, np.inf]])
def test_bad_weights_on_the_device_still_pick_items(p):
    for replace in (True, False):
        picks = default_rng(0).choice([4, 5, 6], 3, replace, cupola.asarray(p, float))
        assert set(picks.tolist()) <= {4, 5, 6}


def test_shuffle_is_permutation_in_place():
    table = np.arange(30).reshape(3, 10)
    expected = default_rng(4).permutation(table, 1).get()
    device, host, items = strided(table), table.copy(), list(range(10))
    for x, axis in ((device, 1), (host, -1), (items, 0)):
        assert default_rng(4).shuffle(x, axis) is None
    assert_same(device, expected)
    assert host.tolist() == expected.tolist() and items == expected[0].tolist()
    for bad in ((1, 2), cupola.asarray(1)):
        with pytest.raises(TypeError, match="shuffle"):
            default_rng(4).shuffle(bad)


def test_permuted_gives_every_order_equally_often():
    rows = cupola.asarray(np.tile([0, 1, 2], (600, 1)))
    assert default_rng(5).permuted(rows, axis=1, out=rows) is rows
    seen = Counter(map(tuple, rows.tolist()))
    assert set(seen) == set(itertools.permutations(range(3)))
    assert stats.chisquare(list(seen.values())).pvalue > LEVEL
    mixed = default_rng(5).permuted(np.arange(12).reshape(3, 4))
    assert_same(mixed, default_rng(5).permutation(12).get().reshape(3, 4))


def test_bytes():
    data = default_rng(6).bytes(5001)
    assert len(data) == 5001 and default_rng(6).bytes(0) == b""
    assert stats.chisquare(np.bincount(list(data), minlength=256)).pvalue > LEVEL


def test_children_are_new_and_repeatable():
    rng = default_rng(7)
    children = rng.spawn(2)
    twins = copy.copy(rng), pickle.loads(pickle.dumps(rng))
    children += rng.spawn(1) + children[0].spawn(2)
    assert all(repr(twin.spawn(1)[0]) == repr(children[2]) for twin in twins)
    assert repr(rng) == repr(default_rng(7))
    assert len({float(each.random()) for each in (rng, *children)}) == 6


def test_the_global_functions_follow_the_seed():
    def draws(source):
        return [
            source.rand(2, 3, dtype=np.float32),
            source.randn(),
            source.randint(5, size=4, dtype=np.int16),
            source.random_sample(2),
            source.choice([1.5, 2.5], 3),
            source.permutation(5),
            source.poisson(3, 2),
        ]

    random.seed(8)
    saved, got = random.get_state(), draws(random)
    assert [x.shape for x in got] == [(2, 3), (), (4,), (2,), (3,), (5,), (2,)]
    assert [x.dtype.str[1:] for x in got] == ["f4", "f8", "i2", "f8", "f8", "i8", "i8"]
    assert_same(got[0], default_rng(8).random((2, 3), np.float32).get())
    random.set_state(saved)
    for source in (random, RandomState(8), pickle.loads(pickle.dumps(RandomState(8)))):
        for again, first in zip(draws(source), got, strict=True):
            assert_same(again, first.get())
    assert 1 <= float(random.uniform(2, 1)) <= 2
    with pytest.raises(ValueError, match="get_state"):
        random.set_state(np.random.get_state())


def test_every_method_has_a_global_function():
    assert {name for name in dir(RandomState) if name[0] != "_"} < set(random.__all__)


def test_threads_share_out_one_stream():
    rng = default_rng(9)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda _: rng.standard_gamma(2, 10).get(), range(40)))
    assert sorted(np.concatenate(parts)) == sorted(default_rng(9).standard_gamma(2, 400).tolist())


def test_a_fork_parts_from_its_parent_unless_seeded(run_python):
    run_python("""
import os, warnings
from cupola import random

warnings.simplefilter("ignore", DeprecationWarning)  # BLAS has started threads

def child_has_the_same_state():
    state = random.get_state()
    if os.fork() == 0:
        os._exit(random.get_state() == state)
    return os.wait()[1] != 0

assert not child_has_the_same_state()
random.seed(1)
assert child_has_the_same_state()
""")
