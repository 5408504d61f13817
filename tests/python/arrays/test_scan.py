import numpy as np
import pytest

import cupola
from samples import LAYOUTS, assert_close, assert_same, sample, shifted

# Around a pack, a warp's share and a tile, and past a group of tiles.
LENGTHS = [0, 1, 2, 5, 127, 129, 1024, 16_383, 16_384, 16_385, 40_000]
PAST_A_GROUP = 1_100_000


@pytest.mark.parametrize("length", [*LENGTHS, PAST_A_GROUP])
def test_sum_of_every_length(length):
    host = sample(length, np.int32)
    assert_same(cupola.cumsum(cupola.asarray(host), dtype=np.int32), host.cumsum(dtype=np.int32))


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f4", "f8", "c8", "c16"])
def test_sum_has_numpys_dtype(dtype):
    host = sample(9000, dtype)
    assert_same(cupola.cumsum(shifted(host)), host.cumsum())


def test_narrow_sums_wrap_and_half_sums_do_not_stall():
    host = sample(9000, np.uint8)
    assert_same(cupola.cumsum(cupola.asarray(host), dtype=np.uint8), host.cumsum(dtype=np.uint8))
    ones = cupola.asarray(np.ones(5000, np.float16))
    assert_same(cupola.cumsum(ones), np.arange(1, 5001).astype(np.float16))


@pytest.mark.parametrize(
    "shape",
    [(3, 1), (5000, 3), (70, 128), (9, 1001), (2, 20_001), (4, 70, 5), (600, 2, 2), (0, 3), (3, 0)],
)
def test_along_every_axis(shape):
    host = sample(shape, np.int32)
    for axis in range(len(shape)):
        got = cupola.cumsum(cupola.asarray(host), axis, np.int32)
        assert got.flags.c_contiguous
        assert_same(got, host.cumsum(axis, np.int32))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_products_and_initial_values(layout):
    host = 1 + sample((6, 7), np.float64) / 1000
    for axis in (0, -1):
        expected = np.insert(host.cumprod(axis), 0, 1, axis)
        assert_close(
            cupola.cumulative_prod(layout(host), axis=axis, include_initial=True), expected, 1e-14
        )


def test_empty_and_lone_elements():
    empty = cupola.asarray(np.zeros((2, 0)))
    assert_same(cupola.cumulative_sum(empty, axis=1, include_initial=True), np.zeros((2, 1)))
    assert_same(cupola.cumulative_sum(cupola.asarray(2.5)), [2.5])


@pytest.mark.parametrize("out", [slice(0, 20_000), slice(1, 20_001), slice(19_999, None, -1)])
def test_output_may_overlap_the_input(out):
    host = sample(20_001, np.int32)
    device = cupola.asarray(host)
    cupola.cumsum(device[:20_000], out=device[out])
    host[out] = host[:20_000].cumsum()
    assert_same(device, host)


def test_float_sums_are_accurate_and_repeatable():
    host = np.random.default_rng(0).random(PAST_A_GROUP, np.float32)
    device = cupola.asarray(host)
    first = cupola.cumsum(device).get()
    np.testing.assert_allclose(first, host.cumsum(dtype=np.float64), 1e-6)
    assert_same(cupola.cumsum(device), first)


def test_bad_axis_and_output():
    device = cupola.asarray(np.ones((2, 3)))
    with pytest.raises(np.exceptions.AxisError):
        cupola.cumsum(device, 2)
    with pytest.raises(ValueError, match=r"\(3, 2\).*\(2, 3\)"):
        cupola.cumsum(device, 0, out=cupola.empty((3, 2)))


AFFINE = np.dtype([("scale", "u4"), ("shift", "u4"), ("count", "u4")])
AFFINE_SOURCE = """
#define width 3  // a preamble's macros must not reach the library's code
struct Affine {
    unsigned scale, shift, count;
    __device__ Affine(unsigned a = 1, unsigned b = 0, unsigned n = 0)
        : scale(a), shift(b), count(n) {}
};
__device__ Affine then(Affine f, Affine g) {
    return Affine(f.scale * g.scale, f.shift * g.scale + g.shift, f.count + g.count);
}
"""


@pytest.mark.parametrize("exclusive", [False, True])
def test_operator_that_does_not_commute(exclusive):
    rng = np.random.default_rng(1)
    maps = np.ones(150_001, AFFINE)
    maps["scale"] = rng.integers(0, 1 << 31, maps.size) * 2 + 1
    maps["shift"] = rng.integers(0, 1 << 32, maps.size)
    running = [(1, 0, 0)]
    for scale, shift, _ in maps.tolist():
        a, b, count = running[-1]
        running.append((a * scale % 2**32, (b * scale + shift) % 2**32, count + 1))
    scan = cupola.ScanKernel(
        AFFINE,
        "then(a, b)",
        exclusive=exclusive,
        neutral="Affine()",
        type_name="Affine",
        preamble=AFFINE_SOURCE,
    )
    expected = np.array(running[:-1] if exclusive else running[1:], AFFINE)
    assert_same(scan(cupola.asarray(maps)), expected)


def test_inclusive_scan_needs_no_neutral_and_meets_only_real_values():
    scan = cupola.ScanKernel(
        np.int32,
        "checked(a, b)",
        preamble="""
        __device__ int checked(int a, int b) { assert(a < 0 && b < 0); return PICK(a, b); }
        """,
        flags=["-DPICK=max"],
    )
    for length in LENGTHS:
        host = sample(length, np.int32, high=10**6) - 10**6
        device = cupola.asarray(host)
        assert scan(device, device) is device
        assert_same(device, np.maximum.accumulate(host))


def test_bad_scans_are_explained():
    ones = cupola.asarray(np.ones(4, np.int32))
    with pytest.raises(ValueError, match="neutral"):
        cupola.ScanKernel(np.int32, "a + b", exclusive=True)
    with pytest.raises(cupola.CompileError, match="undefined_name"):
        cupola.ScanKernel(np.int32, "a + undefined_name")(ones)
    with pytest.raises(cupola.CompileError, match="differ in size"):
        cupola.ScanKernel(np.int32, "a + b", type_name="double")(ones)
