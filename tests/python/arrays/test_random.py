import copy
import pickle
import zlib

import numpy as np
import pytest
from scipy import stats

import cupola
from cupola.random import default_rng
from samples import assert_same, shifted, strided


def philox(seed, count):
    """The first blocks of a stream, as four 32-bit words each."""
    key, sequence = [seed % 2**32, seed % 2**64 >> 32], seed >> 64
    words = [np.arange(count), 0, sequence % 2**32, sequence >> 32]
    words = [np.broadcast_to(word, count).astype(np.uint64) for word in words]
    low, half = np.uint64(2**32 - 1), np.uint64(32)
    for _ in range(10):
        a, b = words[0] * np.uint64(0xD2511F53), words[2] * np.uint64(0xCD9E8D57)
        first, second = map(np.uint64, key)
        words = [b >> half ^ words[1] ^ first, b & low, a >> half ^ words[3] ^ second, a & low]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return np.stack(words, 1).astype(np.uint32)


def test_reference_gives_the_published_block():
    assert philox(0, 1).tolist() == [[0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]]


@pytest.mark.parametrize("seed", [0, 0x0123456789ABCDEF_FEDCBA9876543210])
def test_stream_is_philox(seed):
    blocks, rng = philox(seed, 4000), default_rng(seed)
    assert_same(rng.random(4999, np.float32), np.float32((blocks.ravel()[:4999] >> 8) / 2**24))
    assert_same(
        rng.random(1500), (blocks[1250:2000].view(np.uint64).ravel() >> np.uint64(11)) / 2**53
    )
    wide = [int.from_bytes(block.tobytes(), "little") for block in blocks[2000:]]
    span = 3 * 2**62
    assert_same(
        rng.integers(-(2**63), span - 2**63, 2000), [(w * span >> 128) - 2**63 for w in wide]
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-6), (np.float64, 4e-15)])
def test_normal_values_are_box_muller(dtype, tolerance):
    words, kept = (np.uint32, 24) if dtype == np.float32 else (np.uint64, 53)
    first, second = philox(5, 5000).view(words).reshape(-1, 2).T
    bits = 8 * first.itemsize
    radius = np.sqrt(
        -2 * np.log(((first.astype(dtype) + dtype(0.5)) / dtype(2.0**bits)).astype(float))
    )
    angle = 2 * np.pi * (second >> words(bits - kept)) / 2**kept
    expected = np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).ravel()
    got = default_rng(5).standard_normal(expected.size, dtype).get()
    np.testing.assert_allclose(got, expected, 0, tolerance)


@pytest.mark.parametrize(("dtype", "checksum"), [("f4", 0x6243FCF9), ("f8", 0x59D78F47)])
def test_normal_bits_never_change_with_device_or_release(dtype, checksum):
    assert zlib.crc32(default_rng(1).standard_normal(100_000, dtype).get()) == checksum


@pytest.mark.parametrize(("seed", "checksum"), [(7, 0x506CB72D), ([1, 2], 0x8E16CFF1)])
def test_seeded_values_are_those_of_the_first_release(seed, checksum):
    rng, column = default_rng(seed), np.array([[0.5], [1.5]])
    draws = [
        rng.random(),
        rng.random(9, np.float16),
        rng.uniform(-2, 3, 101, np.float32),
        rng.uniform(column, [2, 3, 4]),
        rng.normal(1, 2, (3, 5)),
        rng.normal(0.1, cupola.asarray(column), (2, 7), np.float32),
        rng.integers(-5, 5, 33, endpoint=True),
        rng.integers(cupola.asarray(10), size=4),
        rng.permutation(50),
        rng.permutation(np.arange(12).reshape(3, 4), 1),
    ]
    assert zlib.crc32(b"".join(x.get().tobytes() for x in draws)) == checksum


def test_a_dropped_draw_never_runs_but_advances_the_stream():
    rng, expected = default_rng(6), default_rng(6).random(12).get()
    before = cupola.launch_count()
    rng.random(8)
    assert cupola.launch_count() == before
    assert_same(rng.random(4), expected[8:])


def test_distributions():
    rng = default_rng(2)
    assert stats.kstest(rng.uniform(-3, 5, 50_000).get(), stats.uniform(-3, 8).cdf).pvalue > 0.01
    assert stats.kstest(rng.normal(7, 2, 50_000).get(), stats.norm(7, 2).cdf).pvalue > 0.01
    dice = rng.integers(-2, 3, 50_000, np.int8, endpoint=True).get()
    values, counts = np.unique(dice, return_counts=True)
    assert values.tolist() == [-2, -1, 0, 1, 2, 3]
    assert stats.chisquare(counts).pvalue > 0.01
    assert rng.random(50_000, np.float16).get().max() == 1 - 2**-11


def test_values_do_not_depend_on_the_layout():
    expected = default_rng(3).random((7, 9), np.float32).get()
    for layout in (strided, shifted):
        out = layout(np.zeros_like(expected))
        default_rng(3).random(out=out)
        assert_same(out, expected)


def test_parameters_may_be_arrays():
    low, unit = np.array([[0.0], [10.0]]), default_rng(4).random((2, 3)).get()
    assert_same(default_rng(4).uniform(low, [20, 30, 40]), unit * ([20, 30, 40] - low) + low)


def test_copies_keep_their_place_and_seeds_differ():
    rng = default_rng([1, 2])
    assert rng.random().shape == ()
    twins = [copy.copy(rng), pickle.loads(pickle.dumps(rng))]
    expected = rng.random(5).get()
    for twin in twins:
        assert_same(twin.random(5), expected)
    assert len({float(default_rng(seed).random()) for seed in (None, None, [1, 2], [1, 3])}) == 4


def test_permutation():
    order = default_rng(0).permutation(100).get()
    assert sorted(order) == list(range(100)) != order.tolist()
    assert_same(default_rng(0).permutation(cupola.arange(100).reshape(1, 100), 1), [order])


@pytest.mark.parametrize(
    ("draw", "error"),
    [
        (lambda rng: rng.integers(3, 3), ValueError),
        (lambda rng: rng.integers(0, 257, dtype=np.uint8), OverflowError),
        (lambda rng: rng.integers(0, 3, dtype=bool), OverflowError),
        (lambda rng: rng.integers(0, 3, dtype=float), TypeError),
        (lambda rng: rng.random(3, np.int32), TypeError),
        (lambda rng: rng.random(-1), ValueError),
        (lambda rng: rng.uniform(0, np.inf), ValueError),
        (lambda rng: rng.normal(0, -1), ValueError),
    ],
)
def test_bad_draws_leave_the_stream_alone(draw, error):
    rng = default_rng(0)
    with pytest.raises(error):
        draw(rng)
    assert "position 0" in repr(rng)
