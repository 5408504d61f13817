// Each kind of memory.
#include <assert.h>
#define SELF (blockIdx.x * blockDim.x + threadIdx.x)

__constant__ int weights[3] = {2, 3, 5};
__device__ short offsets[5] = {-1, -2, -3};
__device__ const char *const words[] = {"zero", "one"};
__device__ short *second_offset = &offsets[1];

__global__ void variables(int *out, const int *x) {
    int v = x[SELF];
    out[SELF] = weights[v % 3] * offsets[v % 5] + words[v & 1][2] + *second_offset;
}

__global__ void local_array(int *out, const int *x) {
    int counts[10] = {};
    for (int i = 0; i <= SELF % 32; i++)
        counts[x[i] % 10]++;
    out[SELF] = counts[x[SELF] % 10];
}

__device__ __noinline__ int bump(int *anywhere) {
    return ++*anywhere + 1000 * __isShared(anywhere) + 2000 * __isLocal(anywhere);
}

__global__ void generic_pointers(int *out, const int *x) {
    __shared__ int shared[128];
    int own = out[SELF] = shared[threadIdx.x] = x[SELF];
    out[SELF] = bump(SELF % 3 == 0 ? &out[SELF] : SELF % 3 == 1 ? &shared[threadIdx.x] : &own);
}

__global__ void narrow_vectors(int *out, const int *x) {
    char4 bytes = __ldg(reinterpret_cast<const char4 *>(x) + SELF);
    short2 halves = {short(bytes.x * -3), short(bytes.w - 1)};
    reinterpret_cast<short2 *>(out)[SELF] = halves;
}

struct Table {
    char tag;
    double scale;
    short entries[10];
};

__global__ void struct_parameter(double *out, Table table) {
    out[SELF] = table.entries[SELF % 10] * table.scale + table.tag;
}

__global__ void heap(int *out, const int *x) {
    int count = x[SELF] + 1, *numbers = new int[count];
    assert(numbers);
    memset(numbers, 0, count * sizeof(int));
    for (int i = 1; i < count; i++)
        numbers[i] = numbers[i - 1] + i;
    out[SELF] = numbers[count - 1];
    delete[] numbers;
}

__global__ void asynchronous_copy(int *out, const int *x) {
    __shared__ int staged[128];
    unsigned to = __cvta_generic_to_shared(&staged[threadIdx.x]);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;" ::"r"(to),
                 "l"(x + SELF)
                 : "memory");
    __syncthreads();
    out[SELF] = staged[127 - threadIdx.x];
}

__global__ void transpose(int *out, const int *x) {
    __shared__ int tile[16][33];
    tile[SELF / 32][SELF % 32] = x[SELF];
    __syncthreads();
    out[SELF] = tile[SELF % 16][SELF / 16];
}

__global__ void print(int *out) {
    *out = printf("%d|%5.2f|%-4s|%llx|%c|%%|%+e|%hd|%*u\n", -3, 2.5, words[*out], 1ULL << 40, 'z',
                  1e10, 7, 3, 9u);
}

__global__ void fetch(float *out, cudaTextureObject_t line) {
    out[SELF] = tex1Dfetch<float>(line, int(SELF) - 3);
}

__global__ void sample(float *out, cudaTextureObject_t image, const float *at) {
    out[SELF] = tex2D<float>(image, at[2 * SELF], at[2 * SELF + 1]);
}

__global__ void sample_volume(float *out, cudaTextureObject_t volume, const float *at) {
    out[SELF] = tex3D<float>(volume, at[3 * SELF], at[3 * SELF + 1], at[3 * SELF + 2]);
}

__global__ void sample_layers(int *out, cudaTextureObject_t layers) {
    short2 texel = tex2DLayered<short2>(layers, SELF % 4, SELF / 4 % 4, SELF / 16);
    out[SELF] = texel.x - 2 * texel.y;
}

__global__ void update_surface(float *out, cudaSurfaceObject_t surface) {
    out[SELF] = surf2Dread<float>(surface, threadIdx.x * 4, blockIdx.x, cudaBoundaryModeZero);
    surf2Dwrite(out[SELF] + 1, surface, threadIdx.x * 4, blockIdx.x, cudaBoundaryModeZero);
}
