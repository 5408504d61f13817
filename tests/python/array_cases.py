"""Random arrays and views that exist twice, in NumPy and on the device, for property tests.

CUPOLA_TEST_SCALE multiplies the number of cases, and CUPOLA_TEST_SEED picks other ones.
"""

import os

import numpy as np
import pytest

import cupola

SCALE = float(os.environ.get("CUPOLA_TEST_SCALE", "1"))
SEED = int(os.environ.get("CUPOLA_TEST_SEED", "0"))

INTEGERS = [np.dtype(code) for code in ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")]
FLOATS = [np.dtype(code) for code in ("f2", "f4", "f8")]
COMPLEXES = [np.dtype(code) for code in ("c8", "c16")]
DTYPES = [np.dtype(bool), *INTEGERS, *FLOATS, *COMPLEXES]

needs_numpy_2 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.0.0", reason="the oracle must promote as NumPy 2 does"
)


def seeds(count):
    """Runs a test with `count` values of `seed`, or as many as the scale asks for."""
    numbers = range(max(1, round(count * SCALE)))
    return pytest.mark.parametrize("seed", [SEED * 1_000_000 + number for number in numbers])


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_shape(rng, least_ndim=0, empty=True):
    lengths = [1, 2, 3, 4, 5, 8, 17, 33] * 3 + [0] * empty
    shape = [pick(rng, lengths) for _ in range(rng.integers(least_ndim, 5))]
    while np.prod(shape) > 3000:
        shape[np.argmax(shape)] //= 2
    if shape and np.prod(shape) < 100 and rng.random() < 0.3:
        shape[rng.integers(len(shape))] = int(rng.integers(40, 300))
    return tuple(shape)


def broadcastable(rng, shape):
    kept = shape[rng.integers(len(shape) + 1) :] if rng.random() < 0.3 else shape
    return tuple(1 if rng.random() < 0.15 else length for length in kept)


def random_values(rng, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        return np.asarray(rng.integers(0 if dtype.kind == "u" else -9, 10, shape)).astype(dtype)
    values = rng.uniform(-4, 4, shape)
    if dtype.kind == "c":
        values = values + 1j * rng.uniform(-4, 4, shape)
    return np.asarray(values).astype(dtype)


def any_true_bytes(zeros_and_ones):
    """Bytes that are other bools to a compiler, and the same ones to NumPy's rule."""
    ones = zeros_and_ones.view(np.uint8)
    return ones * np.random.default_rng(ones.size).integers(1, 256, ones.shape, np.uint8)


def either_byte_order(rng, host):
    """An array, or a dtype, that is in the other byte order half of the time."""
    if rng.random() < 0.5:
        return host
    if isinstance(host, np.dtype):
        return host.newbyteorder()
    return host.astype(host.dtype.newbyteorder())


class Pair:
    """The same view, `host` and `device`, of the same bytes, `host_bytes` and `device_bytes`.

    On the device a true bool is any byte but 0. The host has 1, which NumPy's sorts need.
    """

    def __init__(self, rng, shape, dtype, repeats=True, upload=cupola.asarray):
        dtype = np.dtype(dtype)
        plain = rng.random() < 0.25
        order = np.arange(len(shape)) if plain else rng.permutation(len(shape))
        steps = [1 if plain else pick(rng, [1, 1, 1, -1, 2, -3]) for _ in shape]
        if repeats and shape and not plain and rng.random() < 0.15:
            steps[rng.integers(len(shape))] = 0

        strides, extent, first = [0] * len(shape), 1, 0
        for axis in reversed(order):
            strides[axis] = extent * steps[axis]
            span = max(shape[axis] - 1, 0) * abs(strides[axis])
            first += span if steps[axis] < 0 else 0
            extent += span + (0 if plain else pick(rng, [0, 0, 0, 1]))
        lead = 0 if plain else pick(rng, [0, 0, dtype.itemsize, dtype.itemsize, 1, 3])

        values = random_values(rng, extent, dtype)
        self.host_bytes = np.zeros(lead + values.nbytes + 8, np.uint8)
        self.host_bytes[lead : lead + values.nbytes] = values.view(np.uint8)
        self.is_bool = dtype.kind == "b"
        self.device_bytes = upload(self._bytes_for_device())
        offset = lead + first * dtype.itemsize
        strides = [stride * dtype.itemsize for stride in strides]
        self.host = np.ndarray(shape, dtype, self.host_bytes, offset, strides)
        self.device = type(self.device_bytes)(
            shape, dtype, gpudata=self.device_bytes[offset:].gpudata, strides=strides
        )

    def _bytes_for_device(self):
        return any_true_bytes(self.host_bytes) if self.is_bool else self.host_bytes

    def upload(self):
        self.device_bytes.set(self._bytes_for_device())

    def assert_same_bytes(self):
        """Also proves that nothing was written to the gaps between the elements."""
        got = self.device_bytes.get()
        np.testing.assert_array_equal(got != 0 if self.is_bool else got, self.host_bytes)


def assert_same(device, host, ulps=0, scale=0):
    """Floats may be `ulps` units in the last place off, of their own size or that of `scale`."""
    got, wanted = device.get(), np.asarray(host)
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    if not ulps or wanted.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, wanted)
        return
    limits = np.finfo(wanted.dtype)
    tolerance = ulps * float(limits.eps)
    wide = np.complex128 if wanted.dtype.kind == "c" else np.float64
    floor = tolerance * scale + float(limits.smallest_normal)
    np.testing.assert_allclose(got.astype(wide), wanted.astype(wide), tolerance, floor)
