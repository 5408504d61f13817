// Combines the values of threads, and then of blocks, in an order that never varies.
//
// A reducer has the functions neutral() and combine(a, b).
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
#pragma unroll 1
    for (int distance = ::min(blockDim.x, 32u) / 2; distance > 0; distance /= 2)
        value = reducer.combine(value, shuffle_down(value, distance));
    if (blockDim.x > 32) {
        __shared__ Bytes<sizeof(Value), alignof(Value)> storage[32];
        Value *of_warp = (Value *)storage + threadIdx.y * (blockDim.x / 32);
        if (threadIdx.x % 32 == 0)
            of_warp[threadIdx.x / 32] = value;
        __syncthreads();
        if (threadIdx.x < 32) {
            if (threadIdx.x < blockDim.x / 32)
                value = of_warp[threadIdx.x];
#pragma unroll 1
            for (int distance = blockDim.x / 64; distance > 0; distance /= 2)
                value = reducer.combine(value, shuffle_down(value, distance));
        }
    }
    return value;
}

// Over a row of the block and, if the block is one row, over the grid's y. True in the one thread
// whose `value` is then the result.
template <class Reducer, class Value>
CUPOLA_INLINE bool combine_rows(const Reducer &reducer, Value &value, const Meeting &meeting) {
    value = combine_row(reducer, value);
    if (gridDim.y > 1) {
        Value *partials = (Value *)meeting.partials + blockIdx.x * gridDim.y;
        if (threadIdx.x == 0)
            partials[blockIdx.y] = value;
        if (!meeting.arrive_last(blockIdx.x, gridDim.y))
            return false;
        value = reducer.neutral();
#pragma unroll 4
        for (u32 block = threadIdx.x; block < gridDim.y; block += blockDim.x)
            value = reducer.combine(value, Value(partials[block]));
        value = combine_row(reducer, value);
    }
    return threadIdx.x == 0;
}

} // namespace cupola
