// The prefix that a thread inherits from those before it in its warp or block.
//
// `Op` has an associative combine(earlier, later). Nothing here needs a neutral element, and the
// shape of every sum depends only on positions, so results never vary by run.
#pragma once

#include "cupola/warp.cuh"

namespace cupola::algo {

// The inclusive scan over the lanes of a warp.
template <class Op, class State> CUPOLA_INLINE State scan_lanes(State state, int lane) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        State earlier = shuffle_up(state, distance);
        if (lane >= distance)
            state = Op::combine(earlier, state);
    }
    return state;
}

struct Addition {
    template <class N> static CUPOLA_INLINE N combine(N a, N b) {
        return a + b;
    }
};

// The sum of `count` over all earlier threads, for the first `Warps` warps. The whole block calls
// it.
template <int Warps, class N> CUPOLA_INLINE N sum_before(N count, N *of_warp) {
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    N sum = scan_lanes<Addition>(count, lane);
    if (lane == 31)
        of_warp[warp] = sum;
    __syncthreads();
#pragma unroll
    for (int w = 0; w < Warps - 1; w++)
        sum += w < warp ? of_warp[w] : 0;
    return sum - count;
}

} // namespace cupola::algo
