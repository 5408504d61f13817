#include <curand_kernel.h>

__global__ void philox(unsigned *out) {
    curandStatePhilox4_32_10_t state;
    curand_init(12345, threadIdx.x, 0, &state);
    reinterpret_cast<uint4 *>(out)[threadIdx.x] = curand4(&state);
}

// Skipping ahead must give the numbers that drawing them one by one gives.
template <class State> __device__ void skip_and_draw(unsigned *out) {
    State stepped, skipped;
    curand_init(99, threadIdx.x, 0, &stepped);
    curand_init(99, threadIdx.x, 37, &skipped);
    for (int i = 0; i < 37; i++)
        curand(&stepped);
    out[threadIdx.x] = curand(&stepped);
    out[blockDim.x + threadIdx.x] = curand(&skipped);
}

__global__ void xorwow(unsigned *out) {
    skip_and_draw<curandStateXORWOW_t>(out);
}

__global__ void mrg(unsigned *out) {
    skip_and_draw<curandStateMRG32k3a_t>(out);
}

__global__ void normal(float *out) {
    curandStatePhilox4_32_10_t state;
    curand_init(12345, threadIdx.x, 0, &state);
    out[threadIdx.x] = curand_normal(&state);
}
