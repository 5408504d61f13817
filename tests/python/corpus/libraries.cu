// NVIDIA's device libraries.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cuda/atomic>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;
#define SELF (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void group_tiles(int *out, const int *x) {
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    out[SELF] = cg::reduce(tile, x[SELF], cg::greater<int>()) + cg::inclusive_scan(tile, x[SELF]);
}

__global__ void group_of_warps(int *out, const int *x) {
    auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    out[SELF] = cg::reduce(tile, x[SELF], cg::plus<int>());
}

__global__ void group_by_label(int *out, const int *x) {
    auto peers =
        cg::labeled_partition(cg::tiled_partition<32>(cg::this_thread_block()), x[SELF] % 3);
    out[SELF] = peers.shfl(x[SELF], 0) + 100 * peers.thread_rank();
}

__global__ void group_grid(int *out, const int *x) {
    cg::grid_group grid = cg::this_grid();
    out[SELF] = x[SELF];
    grid.sync();
    int opposite = out[grid.size() - 1 - grid.thread_rank()];
    grid.sync();
    out[SELF] = opposite;
}

__global__ void cub_reduce(int *out, const int *x) {
    using Reduce = cub::BlockReduce<int, 128>;
    __shared__ Reduce::TempStorage storage;
    int total = Reduce(storage).Sum(x[SELF], 100);
    if (threadIdx.x == 0)
        out[blockIdx.x] = total;
}

__global__ void cub_scan(double *out, const int *x) {
    using Scan = cub::BlockScan<double, 128>;
    __shared__ Scan::TempStorage storage;
    Scan(storage).ExclusiveSum(double(x[SELF]), out[SELF]);
}

__global__ void cub_sort(int *out, const int *x) {
    using Sort = cub::BlockRadixSort<int, 128, 4>;
    __shared__ Sort::TempStorage storage;
    int keys[4];
    cub::LoadDirectBlocked(threadIdx.x, x, keys);
    Sort(storage).Sort(keys);
    cub::StoreDirectBlocked(threadIdx.x, out, keys);
}

__global__ void cub_warps(float *out, const int *x) {
    __shared__ cub::WarpScan<float>::TempStorage scans[4];
    __shared__ cub::WarpReduce<float>::TempStorage sums[4];
    float running;
    cub::WarpScan<float>(scans[threadIdx.x / 32]).InclusiveSum(x[SELF], running);
    float total = cub::WarpReduce<float>(sums[threadIdx.x / 32]).Sum(running);
    if (SELF % 32 == 0)
        out[SELF / 32] = total;
}

__global__ void atomic_reference(int *out, const int *x) {
    cuda::atomic_ref<int, cuda::thread_scope_device> total(out[0]), largest(out[1]);
    total.fetch_add(x[SELF], cuda::memory_order_acq_rel);
    int seen = largest.load(cuda::memory_order_acquire);
    while (seen < x[SELF] && !largest.compare_exchange_weak(seen, x[SELF])) {
    }
}

__global__ void narrow_float_atomics(__half *out, const int *x) {
    __shared__ __nv_bfloat16 count;
    if (threadIdx.x == 0)
        count = 0;
    __syncthreads();
    atomicAdd(&count, __nv_bfloat16(1));
    atomicAdd(reinterpret_cast<__half2 *>(out), __half2(x[SELF] & 1, x[SELF] & 2));
    __syncthreads();
    if (threadIdx.x == 0)
        atomicAdd(out + 2, __half(float(count)));
}
