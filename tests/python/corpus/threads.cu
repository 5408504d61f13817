// Threads that work together. `x` has a value for each thread.
#define SELF (blockIdx.x * blockDim.x + threadIdx.x)
constexpr unsigned ALL = ~0u;

__global__ void shuffles(int *out, const int *x) {
    int v = x[SELF];
    int4 found = {__shfl_up_sync(ALL, v, 3, 16), __shfl_down_sync(ALL, v, 2, 8),
                  __shfl_xor_sync(ALL, v, 5), __shfl_sync(ALL, v, v, 4)};
    reinterpret_cast<int4 *>(out)[SELF] = found;
}

__global__ void shuffle_across_branches(double *out, const double *x) {
    if (threadIdx.x & 1)
        out[SELF] = 2 * __shfl_xor_sync(ALL, x[SELF] + 1, 1);
    else
        out[SELF] = __shfl_xor_sync(ALL, x[SELF] * 3, 1) - 5;
}

__global__ void votes(unsigned *out, const int *x) {
    unsigned quarter = 0xffu << (threadIdx.x & 24);
    out[3 * SELF] = __ballot_sync(ALL, x[SELF] & 1);
    out[3 * SELF + 1] = __any_sync(quarter, x[SELF] > 90);
    out[3 * SELF + 2] = __all_sync(quarter, x[SELF] > 10);
}

__global__ void matches(unsigned *out, const int *x) {
    int same;
    out[2 * SELF] = __match_any_sync(ALL, (long long)(x[SELF] % 5) << 40);
    out[2 * SELF + 1] = __match_all_sync(ALL, threadIdx.x / 48, &same) & 6 | same;
}

__global__ void warp_reductions(int *out, const int *x) {
    int v = x[SELF] - 50;
    out[3 * SELF] = __reduce_add_sync(ALL, v);
    out[3 * SELF + 1] = __reduce_min_sync(ALL, v);
    out[3 * SELF + 2] = __reduce_xor_sync(ALL, v);
}

__global__ void counting_barriers(int *out, const int *x) {
    int count = __syncthreads_count(x[SELF] & 1);
    out[SELF] =
        count + 1000 * !!__syncthreads_or(x[SELF] > 98) + 2000 * !!__syncthreads_and(x[SELF]);
}

__global__ void tree_sum(int *out, const int *x) {
    extern __shared__ int partial[];
    partial[threadIdx.x] = x[SELF];
    for (unsigned half = blockDim.x / 2; half; half /= 2) {
        half >= 32 ? __syncthreads() : __syncwarp();
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = partial[0];
}

__global__ void half_warp_exchange(int *out, const int *x) {
    __shared__ int slots[128];
    slots[threadIdx.x] = x[SELF];
    __syncwarp(0xffffu << (threadIdx.x & 16));
    out[SELF] = slots[threadIdx.x ^ 15];
}

__global__ void early_exit(int *out, const int *x) {
    __shared__ int slots[40];
    if (threadIdx.x >= 40)
        return;
    slots[threadIdx.x] = x[SELF];
    __syncthreads();
    out[SELF] = slots[39 - threadIdx.x];
}

// The second warp feeds the first, through two named barriers.
__global__ void producer_consumer(int *out, const int *x) {
    __shared__ int slots[32];
    for (int at = threadIdx.x % 32; at < 512; at += 32) {
        if (threadIdx.x < 32) {
            asm volatile("bar.arrive 1, 64;" ::: "memory");
            asm volatile("bar.sync 2, 64;" ::: "memory");
            out[at] = slots[threadIdx.x];
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            slots[threadIdx.x - 32] = 2 * x[at];
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
}

__global__ void spin_lock(int *out, const int *x) {
    __shared__ int lock, total;
    if (threadIdx.x == 0)
        lock = total = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1)) {
    }
    __threadfence_block();
    total += x[SELF];
    __threadfence_block();
    atomicExch(&lock, 0);
    __syncthreads();
    out[SELF] = total;
}

// Each thread waits for the one after it, in its own warp or in a later block.
__global__ void relay(volatile int *out, const int *x) {
    int received = 1;
    while (SELF + 1 < gridDim.x * blockDim.x && !(received = out[SELF + 1]))
        __nanosleep(20);
    out[SELF] = received + x[SELF];
}

__global__ void last_block_sums(int *out, const int *x) {
    __shared__ bool is_last;
    atomicAdd(&out[2 + blockIdx.x], x[SELF]);
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0)
        is_last = atomicInc(reinterpret_cast<unsigned *>(out), gridDim.x - 1) == gridDim.x - 1;
    __syncthreads();
    if (is_last && threadIdx.x < gridDim.x)
        atomicAdd(&out[1], __ldcg(&out[2 + threadIdx.x]));
}

__global__ void integer_atomics(int *out, const int *x) {
    int v = x[SELF] - 50;
    atomicSub(out, v);
    atomicMin(out + 1, v);
    atomicMax(out + 2, v);
    atomicAnd(out + 3, v | 0x55);
    atomicOr(out + 4, v & 0x33);
    atomicXor(out + 5, v);
    atomicDec(reinterpret_cast<unsigned *>(out + 6), 99);
    atomicAdd(out + 7, atomicExch(out + 8, 3));
}

__global__ void wide_atomics(long long *out, const int *x) {
    long long v = (x[SELF] - 50) * (1LL << 33);
    atomicAdd(reinterpret_cast<unsigned long long *>(out), v);
    atomicMin(out + 1, v);
    atomicMax_system(reinterpret_cast<unsigned long long *>(out + 2), v);
}

__global__ void short_atomics(unsigned short *out, const int *x) {
    unsigned short *target = out + SELF % 2, seen = 0, assumed;
    do {
        assumed = seen;
        seen = atomicCAS(target, assumed, (unsigned short)(assumed + x[SELF]));
    } while (seen != assumed);
}

__global__ void histogram(double *out, const int *x) {
    __shared__ float bins[10];
    if (threadIdx.x < 10)
        bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[x[SELF] / 10], 0.5f);
    __syncthreads();
    if (threadIdx.x < 10)
        atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

__global__ void bitonic_sort(int *out, const int *x) {
    __shared__ int keys[128];
    unsigned t = threadIdx.x;
    keys[t] = x[SELF];
    for (unsigned size = 2; size <= 128; size *= 2)
        for (unsigned stride = size / 2; stride; stride /= 2) {
            __syncthreads();
            unsigned other = t ^ stride;
            if (other > t && (keys[t] > keys[other]) == !(t & size)) {
                int kept = keys[t];
                keys[t] = keys[other];
                keys[other] = kept;
            }
        }
    __syncthreads();
    out[SELF] = keys[t];
}

__global__ void indices(int *out) {
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    unsigned lane, below;
    asm("mov.u32 %0, %%laneid; mov.u32 %1, %%lanemask_lt;" : "=r"(lane), "=r"(below));
    out[block * blockDim.x * blockDim.y * blockDim.z + thread] = lane + 100 * __popc(below);
}
