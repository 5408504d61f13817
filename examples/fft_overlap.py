"""Transforms batches of signals with cuFFT on two streams, so that copies and transforms overlap.

cuFFT is called through ctypes, on our arrays and streams. Needs a GPU, and cuFFT on the library
path.
"""

import ctypes.util

import numpy as np
import pycuda.autoinit  # noqa: F401

from pycuda import driver, gpuarray

BATCHES, SIGNALS, LENGTH = 8, 64, 4096
CUFFT_C2C, CUFFT_FORWARD = 0x29, -1

cufft = ctypes.CDLL(ctypes.util.find_library("cufft") or "libcufft.so")


def check(result: int) -> None:
    if result:
        raise RuntimeError(f"cuFFT gave cufftResult {result}")


class Lane:
    """A stream with a plan and memory of its own."""

    def __init__(self) -> None:
        self.stream, self.plan = driver.Stream(), ctypes.c_int()
        self.data = gpuarray.empty((SIGNALS, LENGTH), np.complex64)
        check(cufft.cufftPlan1d(ctypes.byref(self.plan), LENGTH, CUFFT_C2C, SIGNALS))
        check(cufft.cufftSetStream(self.plan, ctypes.c_void_p(self.stream.handle)))

    def queue(self, signals: np.ndarray, spectra: np.ndarray) -> None:
        self.data.set_async(signals, stream=self.stream)
        # ctypes passes an array as its address.
        check(cufft.cufftExecC2C(self.plan, self.data, self.data, CUFFT_FORWARD))
        self.data.get_async(stream=self.stream, ary=spectra)

    def finish(self) -> None:
        self.stream.synchronize()
        check(cufft.cufftDestroy(self.plan))


def main() -> None:
    # Only copies of pinned memory run in the background.
    signals = driver.pagelocked_empty((BATCHES, SIGNALS, LENGTH), np.complex64)
    spectra = driver.pagelocked_empty_like(signals)
    signals[...] = np.random.default_rng(0).standard_normal(signals.shape)

    lanes = [Lane(), Lane()]
    for batch in range(BATCHES):
        lanes[batch % 2].queue(signals[batch], spectra[batch])
    for lane in lanes:
        lane.finish()

    np.testing.assert_allclose(spectra, np.fft.fft(signals), atol=1e-2)
    print(f"{BATCHES * SIGNALS} transforms on two streams agree with NumPy")


if __name__ == "__main__":
    main()
