__global__ void saxpy(float *y, const float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += 2 * x[i];
}

__global__ void matmul(float *square, const float *a, int n) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = a[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    square[row * n + column] = sum;
}

__global__ void mandelbrot(float *steps, const float *axis, int n) {
    int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
    float re = axis[column] - 0.5f, im = axis[row], x = 0, y = 0;
    int step = 0;
    for (; step < 256 && x * x + y * y <= 4; step++) {
        float next_x = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next_x;
    }
    steps[row * n + column] = step;
}
