// The kernel around a user's reduction. The grid is one block wide, and its y splits the work.
#pragma once

#include "cupola/combine.cuh"

namespace cupola {

template <class Neutral, class Combine> struct SnippetReducer {
    Neutral neutral;
    Combine combine;
};

// Over a row of the block and, if the block is one row, over the grid's y. True in the one thread
// whose `value` is then the result.
template <class Reducer, class Value>
CUPOLA_INLINE bool combine_rows(const Reducer &reducer, Value &value, const Meeting &meeting) {
#pragma unroll 1
    for (u32 blocks = gridDim.y;; blocks = 1) {
        value = combine_row(reducer, value);
        if (blocks == 1)
            return threadIdx.x == 0;
        Value *partials = (Value *)meeting.partials + blockIdx.x * blocks;
        if (threadIdx.x == 0)
            partials[blockIdx.y] = value;
        if (!meeting.arrive_last(blockIdx.x, blocks))
            return false;
        value = reducer.neutral();
#pragma unroll 1
        for (u32 block = threadIdx.x; block < blocks; block += blockDim.x)
            value = reducer.combine(value, Value(partials[block]));
    }
}

template <class Value, class Map, class Neutral, class Combine>
CUPOLA_INLINE void reduce_snippet(long start, long step, long count, Value *result, Meeting meeting,
                                  Map map, Neutral neutral, Combine combine) {
    constexpr int unroll = 8;
    Value total = neutral();
    long stride = long(gridDim.y) * blockDim.x, at = long(blockIdx.y) * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (; at + (unroll - 1) * stride < count; at += unroll * stride) {
        Value subtotal = map(start + at * step);
#pragma unroll
        for (int u = 1; u < unroll; u++)
            subtotal = combine(subtotal, map(start + (at + u * stride) * step));
        total = combine(total, subtotal);
    }
#pragma unroll 1
    for (; at < count; at += stride)
        total = combine(total, map(start + at * step));
    if (combine_rows(SnippetReducer<Neutral, Combine>{neutral, combine}, total, meeting))
        *result = total;
}

// One stage of PyCUDA's reductions: each block leaves the total of its own stretch of elements.
template <class Value, class Map, class Neutral, class Combine>
CUPOLA_INLINE void reduce_stage(Value *totals, unsigned per_thread, long count, Map map,
                                Neutral neutral, Combine combine) {
    Value total = neutral();
    long at = long(blockIdx.x) * blockDim.x * per_thread + threadIdx.x;
    for (unsigned turn = 0; turn < per_thread && at < count; turn++, at += blockDim.x)
        total = combine(total, map(at));
    total = combine_row(SnippetReducer<Neutral, Combine>{neutral, combine}, total);
    if (threadIdx.x == 0)
        totals[blockIdx.x] = total;
}

} // namespace cupola
