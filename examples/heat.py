"""Heat spreading through a plate, as a PyCUDA program: once by a kernel, once by array slices.

Both answers are checked against NumPy, and the plate is saved as heat.png.
"""

import numpy as np
import pycuda.autoinit
from picture import save_png
from pycuda.compiler import SourceModule

from pycuda import gpuarray

SIDE, STEPS, RATE, TILE = 256, 200, 0.2, 16

SOURCE = """
__global__ void diffuse(float *next, const float *u, int side, float rate) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= side - 1 || y >= side - 1)
        return;
    int i = y * side + x;
    next[i] = u[i] + rate * (u[i - side] + u[i + side] + u[i - 1] + u[i + 1] - 4 * u[i]);
}
"""


def initial_plate() -> np.ndarray:
    """A hot ring and a hot upper edge. The edges keep their temperatures."""
    y, x = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    plate = (np.abs(np.hypot(x, y) - 0.5) < 0.12).astype(np.float32)
    plate[0] = 1
    return plate


def solve_by_kernel(u: gpuarray.GPUArray) -> gpuarray.GPUArray:
    diffuse = SourceModule(SOURCE).get_function("diffuse")
    v, blocks = u.copy(), -(-SIDE // TILE)
    for _ in range(STEPS):
        diffuse(
            v, u, np.int32(SIDE), np.float32(RATE), block=(TILE, TILE, 1), grid=(blocks, blocks)
        )
        u, v = v, u
    return u


def solve_by_slices(u):
    """The same text serves NumPy and the GPU, where each step becomes one kernel."""
    v = u.copy()
    for _ in range(STEPS):
        middle = u[1:-1, 1:-1]
        neighbours = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        v[1:-1, 1:-1] = middle + RATE * (neighbours - 4 * middle)
        u, v = v, u
    return u


def main() -> None:
    expected = solve_by_slices(initial_plate())
    for solve in (solve_by_kernel, solve_by_slices):
        plate = solve(gpuarray.to_gpu(initial_plate()))
        np.testing.assert_allclose(plate.get(), expected, atol=1e-5)
    save_png("heat.png", plate.get())
    mean = gpuarray.sum(plate).get() / plate.size
    print(f"heat.png: {STEPS} steps on {pycuda.autoinit.device.name()} agree with NumPy")
    print(f"the mean temperature is {mean:.4f}")


if __name__ == "__main__":
    main()
