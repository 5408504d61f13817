"""The Mandelbrot set by a kernel that takes plain Python numbers.

The picture is checked against NumPy, and saved as mandelbrot.png.
"""

import numpy as np
from picture import save_png

import cupola

WIDTH, HEIGHT, LIMIT = 768, 576, 100
LEFT, TOP, PIXEL = -2.25, -1.125, 3 / WIDTH

SOURCE = """
__global__ void escape(int *steps, int width, int height, double left, double top, double pixel) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= height)
        return;
    double re = left + column * pixel, im = top + row * pixel, x = 0, y = 0;
    int step = 0;
    for (; step < LIMIT && x * x + y * y <= 4; step++) {
        double next_x = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next_x;
    }
    steps[row * width + column] = step;
}
"""


def escape_by_numpy() -> np.ndarray:
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    c = (LEFT + columns * PIXEL) + 1j * (TOP + rows * PIXEL)
    z, steps = np.zeros_like(c), np.zeros(c.shape, np.int32)
    for _ in range(LIMIT):
        near = z.real**2 + z.imag**2 <= 4
        z[near] = z[near] ** 2 + c[near]
        steps += near
    return steps


def main() -> None:
    module = cupola.Module(SOURCE, defines={"LIMIT": LIMIT})
    steps = cupola.empty((HEIGHT, WIDTH), dtype=np.int32)
    module.escape(steps, WIDTH, HEIGHT, LEFT, TOP, PIXEL, threads=(WIDTH, HEIGHT))

    # On the set's edge the last bit decides, and the kernel rounds a * b + c only once.
    same = np.mean(steps.get() == escape_by_numpy())
    assert same > 0.9999
    save_png("mandelbrot.png", cupola.where(steps < LIMIT, cupola.sqrt(steps / LIMIT), 0).get())
    print(f"mandelbrot.png: {same:.3%} of the pixels agree with NumPy")


if __name__ == "__main__":
    main()
