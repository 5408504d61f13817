"""The names that a program may use, for the device and for NumPy."""

import functools

import numpy as np

import cupola


@functools.lru_cache(16)
def _values(seed, shape, dtype):
    """Cached, since every mode asks for the same ones."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "biu":
        low, high = {"b": (0, 2), "u": (0, 10), "i": (-9, 10)}[dtype.kind]
        return np.asarray(rng.integers(low, high, shape)).astype(dtype)
    numbers = rng.uniform(-2, 2, shape)
    if dtype.kind == "c":
        numbers = numbers + 1j * rng.uniform(-2, 2, shape)
    return np.asarray(numbers).astype(dtype)


@functools.cache
def _swap_kernel():
    return cupola.Module("""
        __global__ void swap(void *array, int half) {
            char *x = (char *)array;
            for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < half; i += 4096) {
                char first = x[i];
                x[i] = x[i + half];
                x[i + half] = first;
            }
        }""").swap


def _swap_on_device(x):
    _swap_kernel()(x, x.size // 2 * x.itemsize, grid=32, block=128)


def _swap_on_host(x):
    paired = x.reshape(-1)[: x.size // 2 * 2]
    paired[...] = np.roll(paired, x.size // 2)


def _names(xp, **others):
    def indices(seed, shape, length, dtype):
        rng = np.random.default_rng(seed)
        return xp.asarray(np.asarray(rng.integers(-length, length, shape), dtype))

    def distinct(seed, count, length):
        return xp.asarray(np.random.default_rng(seed).permutation(length)[:count])

    def data(seed, shape, dtype):
        return xp.array(_values(seed, shape, dtype))

    return {"xp": xp, "data": data, "indices": indices, "distinct": distinct, **others}


def device_names():
    return _names(
        cupola,
        read=cupola.asnumpy,
        swap_halves=_swap_on_device,
        flush=cupola.fusion.flush,
        wait=cupola.synchronize,
    )


def numpy_names():
    return _names(
        np, read=np.array, swap_halves=_swap_on_host, flush=lambda: None, wait=lambda: None
    )
