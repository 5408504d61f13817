/* The kernels of cpu_device.cu as plain loops. */

void saxpy(float *y, const float *x, int n) {
    for (long i = 0; i < n; i++)
        y[i] += 2 * x[i];
}

void matmul(float *square, const float *a, int n) {
    for (long row = 0; row < n; row++)
        for (long column = 0; column < n; column++) {
            float sum = 0;
            for (long k = 0; k < n; k++)
                sum += a[row * n + k] * a[k * n + column];
            square[row * n + column] = sum;
        }
}

void mandelbrot(float *steps, const float *axis, int n) {
    for (long row = 0; row < n; row++)
        for (long column = 0; column < n; column++) {
            float re = axis[column] - 0.5f, im = axis[row], x = 0, y = 0;
            int step = 0;
            for (; step < 256 && x * x + y * y <= 4; step++) {
                float next_x = x * x - y * y + re;
                y = 2 * x * y + im;
                x = next_x;
            }
            steps[row * n + column] = (float)step;
        }
}
