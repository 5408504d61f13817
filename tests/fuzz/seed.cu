// Compiled into the seeds of the fuzzers, so it uses many kinds of declaration and instruction.
#include <math.h>
#if __has_include("absent.h") /* a comment */
#else
#line 9
#endif

namespace outer {
extern "C" {
texture<float, 2> image;
__device__ char text[] = R"x(')x";
}
} // namespace outer

__constant__ float weights[4] = {1, 2.5f, -3};
__managed__ long long total;

__noinline__ __device__ int descend(int depth) {
    volatile int frame[3] = {depth};
    return depth ? descend(depth - 1) * frame[depth % 3] : 1;
}
__device__ int (*chosen)(int) = descend;

template <class T, int N> __global__ void shuffle(T *x) {
    __shared__ T tile[N];
    tile[threadIdx.x] = __shfl_xor_sync(~0u, x[threadIdx.x], 1);
    __syncthreads();
    atomicAdd(x, tile[__popc(__ballot_sync(~0u, x[1] > 0))]);
}
template __global__ void shuffle<double, 32>(double *);

__global__ void __launch_bounds__(1'024)
    mix(float4 *x, float4 v, const short *n, bool flag = true) {
    x[blockIdx.y] = {tex2D(outer::image, v.x, v.y), sqrtf(v.z), weights[*n], (float)chosen(*n)};
    if (flag)
        printf("%s %lld\n", outer::text, total >> *n);
}
