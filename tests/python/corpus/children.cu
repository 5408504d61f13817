__global__ void add_one(int *row, int depth) {
    row[threadIdx.x] += 1;
    __syncthreads();
    if (depth && threadIdx.x == 0)
        add_one<<<1, blockDim.x>>>(row, depth - 1);
}

__global__ void doubled(int *out) {
    out[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}

__global__ void parent(int *out, const int *x) {
    if (threadIdx.x == 0)
        doubled<<<4, 128, 0, cudaStreamTailLaunch>>>(out);
    add_one<<<1, 128, 0, cudaStreamFireAndForget>>>(out + 128 * threadIdx.x, x[threadIdx.x] % 4);
}
