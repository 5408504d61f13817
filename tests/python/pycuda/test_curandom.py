"""pycuda.curandom, against the distributions' moments and SciPy's Sobol points."""

import numpy as np
import pycuda.driver as drv
import pytest
from pycuda.compiler import SourceModule

from pycuda import curandom, gpuarray

needs_curand = pytest.mark.skipif(not curandom.get_curand_version(), reason="needs cuRAND")

PSEUDO = [curandom.XORWOWRandomNumberGenerator, curandom.MRG32k3aRandomNumberGenerator]
SOBOL = [curandom.Sobol32RandomNumberGenerator, curandom.Sobol64RandomNumberGenerator]
SCRAMBLED = [
    curandom.ScrambledSobol32RandomNumberGenerator,
    curandom.ScrambledSobol64RandomNumberGenerator,
]


def fixed_seeds(count):
    return gpuarray.to_gpu(np.full(count, 7, np.int32))


def count_of(generator):
    return generator.generators_per_block * generator.block_count


def directions(count, name):
    return curandom.generate_direction_vectors(count, curandom.direction_vector_set[name])


@pytest.fixture
def xorwow():
    return curandom.XORWOWRandomNumberGenerator(fixed_seeds)


def assert_moments(values, mean, deviation):
    values = values.astype(np.float64)
    assert abs(values.mean() - mean) < 5 * deviation / np.sqrt(values.size)
    assert abs(values.std() / deviation - 1) < 0.03


def test_rand():
    np.random.seed(1)
    floats, integers = curandom.rand((100, 200)), curandom.rand(20000, np.int32).get()
    assert isinstance(floats, gpuarray.GPUArray)
    assert (floats.shape, floats.dtype) == ((100, 200), np.float32)
    assert 0 <= floats.get().min() <= floats.get().max() < 1
    assert_moments(floats.get(), 0.5, 12**-0.5)
    assert_moments(integers, 0, 2**32 * 12**-0.5)
    assert not np.array_equal(curandom.rand((100, 200)).get(), floats.get())
    np.random.seed(1)
    np.testing.assert_array_equal(curandom.rand((100, 200)).get(), floats.get())


def test_seed_getters():
    same, different = curandom.seed_getter_uniform(50).get(), curandom.seed_getter_unique(50).get()
    assert same.dtype == different.dtype == np.int32
    assert len(set(same)) == 1 < len(set(different))


@needs_curand
def test_distributions(xorwow):
    size = 30001
    assert_moments(xorwow.gen_uniform(size, np.float64).get(), 0.5, 12**-0.5)
    assert_moments(xorwow.gen_uniform(size, np.uint64).get() % 256, 127.5, 256 * 12**-0.5)
    assert_moments(xorwow.gen_normal(size, np.float32).get(), 0, 1)
    assert_moments(np.log(xorwow.gen_log_normal(size, np.float64, 2, 0.5).get()), 2, 0.5)
    assert_moments(xorwow.gen_poisson(size, np.uint32, 9).get(), 9, 3)

    means = gpuarray.to_gpu(np.tile([4, 100, 1e12, 0, -1, np.nan], (size, 1)))
    xorwow.fill_poisson(means)
    counts = means.get()
    for column, mean in enumerate([4, 100, 1e12]):
        assert_moments(counts[:, column], mean, mean**0.5)
    np.testing.assert_array_equal(counts[:, 3:], np.tile([0, np.nan, np.nan], (size, 1)))


@needs_curand
@pytest.mark.parametrize("kind", PSEUDO)
def test_skipping_equals_drawing(kind):
    first = kind(fixed_seeds)
    count = count_of(first)
    rounds = first.gen_uniform((6, count), np.uint32).get()
    assert len(set(rounds[0])) > 0.99 * count

    second = kind(fixed_seeds, offset=1)
    second.call_skip_ahead(2)
    steps = np.arange(count, dtype=np.int32) % 3
    second.call_skip_ahead_array(gpuarray.to_gpu(steps))
    found = second.gen_uniform(count, np.uint32).get()
    np.testing.assert_array_equal(found, rounds[3 + steps, np.arange(count)])

    # Generator i starts i of these strides into its seed's stream.
    third = kind(fixed_seeds)
    (third.call_skip_ahead_sequence if kind is PSEUDO[0] else third.call_skip_ahead_subsequence)(1)
    np.testing.assert_array_equal(third.gen_uniform(count - 1, np.uint32).get(), rounds[0, 1:])


@needs_curand
@pytest.mark.parametrize(("kind", "bits"), list(zip(SOBOL, (32, 64), strict=True)))
def test_sobol_points_are_joe_and_kuos(kind, bits):
    qmc = pytest.importorskip("scipy.stats.qmc")
    generator = kind(directions(5, f"VECTOR_{bits}"), offset=2)
    generator.call_skip_ahead(2)
    points = generator.gen_uniform((60, 5), np.float64).get()
    np.testing.assert_allclose(points, qmc.Sobol(5, scramble=False).random(64)[4:], atol=1e-9)


@needs_curand
@pytest.mark.parametrize("kind", SCRAMBLED)
def test_scrambled_sobol_points_fill_every_dimension_evenly(kind):
    generator = kind()
    points = generator.gen_uniform((16, count_of(generator)), np.uint32).get()
    assert (np.arange(16) == np.sort(points >> 28, axis=0).T).all()
    assert len(set(points[0])) > 0.99 * count_of(generator)


@needs_curand
def test_tables_start_again_after_their_last_dimension():
    rows = curandom.generate_direction_vectors(20002).get()
    assert (rows.shape, rows.dtype) == ((20002, 32), np.uint32)
    np.testing.assert_array_equal(rows[0], 1 << np.arange(31, -1, -1))
    np.testing.assert_array_equal(rows[20000:], rows[:2])
    assert curandom.generate_scramble_constants32(3).dtype == np.uint32
    assert curandom.generate_scramble_constants64(3).dtype == np.uint64


@needs_curand
def test_views_are_filled_and_nothing_else(xorwow):
    array = gpuarray.zeros((4, 6), np.float64)
    xorwow.fill_uniform(array[::-1, 1::2])
    np.testing.assert_array_equal(array.get() > 0, np.tile([False, True], (4, 3)))
    assert xorwow.gen_normal(0, np.float32).shape == (0,)


@needs_curand
def test_user_kernels_share_the_states(xorwow):
    kernel = SourceModule("""
        #include <curand_kernel.h>
        __global__ void peek(const curandState *states, unsigned *out) {
            curandState state = states[threadIdx.x];
            out[threadIdx.x] = curand(&state);
        }""").get_function("peek")
    out = np.zeros(32, np.uint32)
    kernel(xorwow.state, drv.Out(out), block=(32, 1, 1))
    np.testing.assert_array_equal(xorwow.gen_uniform(32, np.uint32).get(), out)


@needs_curand
def test_bad_input(xorwow):
    with pytest.raises(TypeError, match="int32"):
        xorwow.gen_normal(4, np.int32)
    with pytest.raises(TypeError):
        xorwow.fill_uniform(np.zeros(4, np.float32))
    with pytest.raises(ValueError, match="Poisson mean"):
        xorwow.gen_poisson(4, np.uint32, -1)
    with pytest.raises(ValueError, match="there are 3"):
        xorwow.call_skip_ahead_array(gpuarray.zeros(3, np.int32))
    with pytest.raises(OverflowError):
        xorwow.call_skip_ahead(-1)
    with pytest.raises(ValueError, match="gave 3"):
        curandom.XORWOWRandomNumberGenerator(lambda count: fixed_seeds(3))
    with pytest.raises(ValueError, match="uint64"):
        curandom.Sobol64RandomNumberGenerator(directions(2, "VECTOR_32"))


@needs_curand
def test_libcurand_is_opened_only_for_tables(run_python):
    run_python("""
        import numpy as np
        from pycuda import curandom
        opened = lambda: "libcurand" in open("/proc/self/maps").read()
        curandom.get_curand_version()
        curandom.XORWOWRandomNumberGenerator().gen_uniform(8, np.uint32).get()
        assert not opened()
        curandom.generate_direction_vectors(1)
        assert opened()
    """)
