"""Takes an image from a C++ library that calls cudaMalloc, and inverts it in place.

Needs a GPU, and nvcc to build the library.
"""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import cupola

WIDTH, HEIGHT = 640, 480


def build_library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("camera.cu"), f"{folder}/camera.so"
        options = ["-shared", "-Xcompiler=-fPIC", "-arch=native"]
        subprocess.run(["nvcc", *options, source, "-o", library], check=True)
        return ctypes.CDLL(library)


def check(error: int) -> None:
    if error:
        raise RuntimeError(f"the camera library gave cudaError_t {error}")


class Frame(ctypes.Structure):
    _fields_ = (("pixels", ctypes.c_void_p), ("pitch", ctypes.c_size_t))

    def __init__(self, camera: ctypes.CDLL) -> None:
        self.camera, self.reference = camera, ctypes.c_void_p(ctypes.addressof(self))
        check(camera.camera_capture(self.reference, WIDTH, HEIGHT))

    def save(self) -> np.ndarray:
        host = np.empty((HEIGHT, WIDTH), np.uint8)
        check(self.camera.camera_save(self.reference, WIDTH, HEIGHT, host.ctypes))
        return host

    def __del__(self) -> None:
        check(self.camera.camera_release(self.reference))


def main() -> None:
    frame = Frame(build_library())
    before = frame.save()

    # The array keeps the frame alive, and both libraries work on the legacy stream.
    image = cupola.from_pointer(
        frame.pixels, (HEIGHT, WIDTH), np.uint8, strides=(frame.pitch, 1), owner=frame
    )
    image[...] = 255 - image

    np.testing.assert_array_equal(frame.save(), 255 - before)
    print("the library sees its own image inverted, which agrees with NumPy")


if __name__ == "__main__":
    main()
