// What the sparse kernels share. Blocks have `threads` threads, as CPL_SPARSE_THREADS says.
#pragma once

#include "algo/sparse/numbers.cuh"
#include "cupola/warp.cuh"

#define CUPOLA_SPARSE_KERNEL extern "C" __global__ __launch_bounds__(threads) void

namespace cupola::algo {

constexpr int threads = 256;

CUPOLA_INLINE i64 thread_number() {
    return i64(blockIdx.x) * threads + threadIdx.x;
}

CUPOLA_INLINE i64 thread_count() {
    return i64(gridDim.x) * threads;
}

// The last of `count` ascending `starts` that is at most `place`. The first one is.
CUPOLA_INLINE i64 last_at_most(const i64 *starts, i64 count, i64 place) {
    i64 low = 0;
    while (count > 1) {
        const i64 half = count >> 1;
        if (starts[low + half] <= place)
            low += half;
        count -= half;
    }
    return low;
}

// Findings start as zero. Every lane of the warp must call these two.
CUPOLA_INLINE void note_greatest(i64 *finding, i64 value) {
    value = warp_max(value);
    if (threadIdx.x % 32 == 0 && value > 0)
        atomicMax(finding, value);
}

CUPOLA_INLINE void note_total(i64 *finding, i64 value) {
    value = warp_sum(value);
    if (threadIdx.x % 32 == 0 && value > 0)
        atomicAdd((u64 *)finding, u64(value));
}

// The first of `count` places that a thread objects to. It is noted as its distance from the end,
// so that the greatest note is the first place, and zero is none.
struct FirstPlace {
    i64 count, from_end = 0;

    CUPOLA_INLINE void offer(i64 place) {
        from_end = ::max(from_end, count - place);
    }
    CUPOLA_INLINE void note(i64 *finding) const {
        note_greatest(finding, from_end);
    }
};

} // namespace cupola::algo
