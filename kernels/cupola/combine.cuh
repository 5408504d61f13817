// Combines the values of threads, and then of blocks, in an order that never varies.
//
// A reducer has a function combine(a, b). The stages are turns of a loop, because each copy of
// their code takes time to compile.
#pragma once

#include "cupola/warp.cuh"

namespace cupola {

// Where the blocks that share a result meet. Counters are zero before and after a kernel.
struct Meeting {
    u32 *counters;
    char *partials;

    // True in the block that arrives last, which then sees what all the others wrote.
    CUPOLA_INLINE bool arrive_last(u32 counter, u32 blocks) const {
        __threadfence();
        __syncthreads();
        bool leader = threadIdx.x == 0 && threadIdx.y == 0;
        bool last = leader && atomicInc(&counters[counter], blocks - 1) == blocks - 1;
        if (last)
            __threadfence();
        return __syncthreads_or(last);
    }
};

// Over the threads of one row of the block, whose length is a power of two. The first has the
// result.
template <class Reducer, class Value>
CUPOLA_INLINE Value combine_row(const Reducer &reducer, Value value) {
    __shared__ Bytes<sizeof(Value), alignof(Value)> storage[32];
#pragma unroll 1
    for (u32 count = blockDim.x;; count /= 32) {
#pragma unroll 1
        for (u32 distance = ::min(count, 32u) / 2; distance > 0; distance /= 2)
            value = reducer.combine(value, shuffle_down(value, distance));
        if (count <= 32)
            return value;
        u32 warps = count / 32;
        Value *of_warp = (Value *)storage + threadIdx.y * warps;
        if (threadIdx.x % 32 == 0)
            of_warp[threadIdx.x / 32] = value;
        __syncthreads();
        value = of_warp[threadIdx.x & (warps - 1)];
    }
}

} // namespace cupola
