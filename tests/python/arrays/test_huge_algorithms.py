"""The algorithms on more elements than 32 bits count, and on a device that is full of blocks."""

import numpy as np
import pytest

import cupola
from pycuda import driver
from samples import assert_same

pytestmark = pytest.mark.gpu

SIZE = 2**32 + 1001
MARKS = np.array([5, 2**31 + 1, 2**32 - 1, 2**32 + 7])


@pytest.fixture
def marked():
    """Zeros, but for 1, 2, 3 and 4 at the marks."""
    cupola.default_pool().trim()
    if driver.mem_get_info()[0] < 5 * SIZE:
        pytest.skip("needs 22 GB of free device memory")
    array = cupola.zeros(SIZE, np.uint8)
    array[MARKS] = np.uint8([1, 2, 3, 4])
    return array


def test_masks(marked):
    assert_same(cupola.nonzero(marked)[0], MARKS)
    assert_same(marked[marked > 1], np.uint8([2, 3, 4]))


def test_scans(marked):
    running = cupola.cumsum(marked, dtype=np.uint8)
    assert_same(running[MARKS - 1], np.uint8([0, 1, 3, 6]))
    assert int(running.sum()) == (SIZE - MARKS) @ [1, 2, 3, 4]
    del running
    halves = cupola.cumsum(marked[:-1].reshape(2, -1), 1, np.uint8)
    assert_same(halves[:, -1], np.uint8([3, 7]))


def test_gather(marked):
    flipped = marked[:-1].reshape(-1, 2)[:, [1, 0]]
    assert_same(cupola.nonzero(flipped.reshape(-1))[0], MARKS ^ 1)


def test_sort(marked):
    ordered = cupola.sort(marked)
    assert_same(ordered[-5:], np.uint8([0, 1, 2, 3, 4]))
    assert int(ordered.sum()) == 10


def test_random(marked):
    cupola.random.default_rng(0).integers(256, out=marked)
    rng = cupola.random.default_rng(0)
    rng.integers(256, size=2**32, dtype=np.uint8)
    assert_same(marked[2**32 :], rng.integers(256, size=1001, dtype=np.uint8).get())


def test_contended_sorts_and_scans_are_exact_and_repeatable():
    values = cupola.random.default_rng(1).standard_normal(2**25 + 3, np.float32)
    order, ordered = cupola.argsort(values), cupola.sort(values)
    assert bool((values[order] == ordered).all())
    steps = cupola.diff(ordered)
    assert bool(((steps > 0) | ((steps == 0) & (cupola.diff(order) > 0))).all())
    first = cupola.cumsum(values)
    for _ in range(5):
        assert bool((cupola.cumsum(values) == first).all())
