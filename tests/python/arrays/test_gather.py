import numpy as np
import pytest

import cupola
from samples import LAYOUTS, assert_same, sample, shifted, strided

TRIPLE = np.dtype([("a", "u1"), ("b", "u1"), ("c", "u1")])


def positions(shape, length, dtype=np.int64, seed=0):
    return np.random.default_rng(seed).integers(-length, length, shape).astype(dtype)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["u1", "f4", "c16"])
def test_take_on_every_axis(layout, dtype):
    host, indices = sample((5, 6, 8), dtype), positions((3, 70), 5)
    for axis in (None, 0, 2):
        got = cupola.take(layout(host), cupola.asarray(indices), axis)
        assert_same(got, host.take(indices, axis))


def test_structs_and_unaligned_elements():
    host, indices = sample(30, np.uint8).view(TRIPLE), positions(40, 10)
    assert_same(cupola.asarray(host)[strided(indices)], host[indices])
    raw = sample(41, np.uint8)
    assert_same(cupola.asarray(raw)[1:].view(np.int32)[indices], raw[1:].view(np.int32)[indices])


def test_several_indices_broadcast_and_mix_their_types():
    host = sample((4, 5, 6, 2), np.float32)
    rows, columns = positions((7, 1), 5, np.int8), np.array([5, 0, 3], np.uint64)
    key = (slice(None), cupola.asarray(rows), cupola.asarray(columns))
    assert_same(strided(host)[key], host[:, rows, columns])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_assignment_broadcasts_and_converts(layout):
    host, rows = sample((9, 4), np.float32), np.array([7, -9, 3])
    device = layout(host)
    for values in (sample((3, 4), np.int16, 1), sample(4, np.float32, 2), np.float32([[[5]]])):
        device[cupola.asarray(rows)] = cupola.asarray(values)
        host[rows] = values
        assert_same(device, host)
    cupola.put(device, cupola.asarray([35, 1]), cupola.asarray([-1, -2]))
    host.put([35, 1], [-1, -2])
    assert_same(device, host)


def test_assignment_reads_its_operands_first():
    host = np.random.default_rng(0).permutation(5000)
    device = cupola.asarray(host)
    device[device] = device[::-1]
    host[host.copy()] = host[::-1].copy()
    assert_same(device, host)


def test_along_an_axis():
    host, indices = sample((4, 1, 6), np.float32), positions((1, 3, 9), 6)
    got = cupola.take_along_axis(strided(host), cupola.asarray(indices), -1)
    assert_same(got, np.take_along_axis(host, indices, -1))
    host, indices = sample((4, 6), np.float32), positions((4, 1), 6)
    device = cupola.asarray(host)
    cupola.put_along_axis(device, cupola.asarray(indices), 0.5, 1)
    np.put_along_axis(host, indices, 0.5, 1)
    assert_same(device, host)


@pytest.mark.parametrize("mode", ["wrap", "clip"])
def test_modes(mode):
    host, indices = sample(7, np.float32), np.arange(-20, 20)
    assert_same(
        cupola.take(cupola.asarray(host), indices, mode=mode), host.take(indices, mode=mode)
    )


@pytest.mark.parametrize(
    "bad", [np.int64(4), np.int64(-5), np.int64(-(2**63)), np.uint64(2**64 - 1)]
)
def test_index_on_the_device_is_reported_once_by_the_next_wait(bad):
    device = cupola.asarray(np.float32([1, 2, 3, 4]))
    taken = device[cupola.asarray(np.array([3, bad, 0], bad.dtype))]
    with pytest.raises(IndexError, match=f"index {min(int(bad), 2**63 - 1)} is out .* size 4"):
        taken.get()
    assert_same(taken, np.float32([4, 0, 1]))


def test_reduction_of_a_bad_gather_is_reported_too():
    device = cupola.asarray(np.float32([1, 2, 3, 4]))
    good, bad = cupola.asarray([0, 1]), cupola.asarray([0, 9])
    for _ in range(3):
        assert float(device[good].sum()) == 3
    with pytest.raises(IndexError, match="index 9"):
        float(device[bad].sum())


def test_bad_write_touches_nothing_else():
    whole = cupola.asarray(np.zeros(12, np.float32))
    with pytest.raises(IndexError, match="size 4"):
        whole[4:8][[4, 1, -5]] = 1
    assert_same(whole, np.float32(np.arange(12) == 5))


def test_bad_requests():
    device = cupola.asarray(np.zeros((3, 0)))
    assert device[[0, 2]].shape == (2, 0)
    with pytest.raises(IndexError, match="axis 1 with size 0"):
        device[:, [0]]
    device = cupola.asarray(np.zeros((3, 2)))
    with pytest.raises(ValueError, match=r"\(3,\).*\(2, 2\)"):
        device[[0, 1]] = cupola.asarray(np.zeros(3))
    with pytest.raises(IndexError, match="integer"):
        cupola.take_along_axis(device, device, 0)
    with pytest.raises(IndexError, match=r"\(2, 1\).*\(3, 2\)"):
        cupola.take_along_axis(device, cupola.asarray([[0], [1]]), 1)


@pytest.mark.parametrize("size", [0, 1, 511, 512, 2048, 2049, 4097, 50_000, 140_001])
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_mask_of_every_size(size, share):
    host, mask = sample(size, np.float32), np.random.default_rng(size).random(size) < share
    assert_same(cupola.asarray(host)[shifted(mask)], host[mask])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_masks_over_several_axes(layout):
    host, mask = sample((3, 5, 4, 2), np.float32), sample((5, 4), bool)
    device = layout(host)
    assert_same(device[:, layout(mask)], host[:, mask])
    for values in (np.float32(7), sample((mask.sum(), 1), np.float32, 1)):
        device[:, layout(mask)] = cupola.asarray(values)
        host[:, mask] = values
        assert_same(device, host)


def test_mask_may_be_the_array_it_assigns_to():
    host = sample(5000, bool)
    device = cupola.asarray(host)
    device[device[::-1]] = False
    host[host[::-1].copy()] = False
    assert_same(device, host)


@pytest.mark.parametrize("shape", [(5000,), (3, 0, 2), (7, 40, 9)])
def test_nonzero(shape):
    host = sample(shape, np.float32, high=2)
    host.flat[::5], host.flat[::7] = np.nan, -0.0
    for got, expected in zip(cupola.nonzero(strided(host)), host.nonzero(), strict=True):
        assert_same(got, expected)
