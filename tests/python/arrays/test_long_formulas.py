"""Functions of hundreds of operations on named temporaries, as computer algebra writes them."""

import numpy as np
import pytest

import cupola
from array_cases import seeds
from cupola import fusion

# Large enough not to be steps in a list.
N = 2500


@pytest.fixture(autouse=True)
def generated_kernels():
    was_enabled, usual = fusion.is_enabled(), fusion.kernels()
    fusion.set_enabled(True)
    fusion.set_kernels("generated")
    yield
    fusion.set_kernels(usual)
    fusion.set_enabled(was_enabled)


def formula(xp, inputs, lines, seed=0, results=1):
    """Each line names a temporary, and stays within [-2, 2]. All of them reach a result."""
    rng = np.random.default_rng(seed)
    named = list(inputs)
    for _ in range(lines):
        recent, any_other = named[-1], named[rng.integers(len(named))]
        number = rng.uniform(0.1, 0.5)
        forms = [
            lambda a, b, c: (a + b) * c,
            lambda a, b, c: a * b * c,
            lambda a, b, c: xp.maximum(a, b) * c - c,
            lambda a, b, c: a / (b * b + 1),
        ]
        named.append(forms[rng.integers(len(forms))](recent, any_other, number))
    return [named[-1] + named[-1 - 3 * r] for r in range(results)]


def operands(dtype, shapes=(N, N, N)):
    rng = np.random.default_rng(3)
    host = [rng.uniform(-1, 1, shape).astype(dtype) for shape in shapes]
    return host, [cupola.asarray(x) for x in host]


def test_a_formula_is_one_kernel_wherever_it_falls_in_the_queue():
    host, inputs = operands(np.float64)
    (expected,) = formula(np, host, 100)
    cupola.synchronize()
    kernels, launches = fusion.kernel_count(), cupola.launch_count()
    results = [formula(cupola, inputs, 100)[0] for _ in range(5)]
    fusion.flush()
    assert cupola.launch_count() - launches == 5
    assert fusion.kernel_count() - kernels == 1
    for result in results:
        np.testing.assert_array_equal(result.get(), expected)


def test_its_temporaries_take_no_memory():
    _, inputs = operands(np.float64)
    pool = cupola.default_pool()
    cupola.synchronize()
    pool.trim()
    before = pool.active_bytes
    (result,) = formula(cupola, inputs, 100)
    cupola.synchronize()
    assert pool.peak_active_bytes - before < 2 * result.nbytes


def test_results_that_stay_held_are_all_stored():
    (x, _, _), (a, _, _) = operands(np.float32)
    held = [a * float(i) for i in range(1100)]
    np.testing.assert_array_equal(cupola.stack(held).get(), [x * float(i) for i in range(1100)])


@seeds(3)
def test_any_length_gives_numpys_bits(seed):
    rng = np.random.default_rng(seed)
    shapes = [(N, N, N), ((50, 60), (50, 1), 60), ((3, 20, 50), (20, 50), (3, 1, 1))][seed % 3]
    host, inputs = operands([np.float32, np.float64][rng.integers(2)], shapes)
    size = {"lines": int(rng.integers(60, 450)), "seed": seed, "results": int(rng.integers(1, 6))}
    results = formula(cupola, inputs, **size)
    largest = results[0].max()
    expected = formula(np, host, **size)
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result.get(), wanted)
    assert largest == expected[0].max()
