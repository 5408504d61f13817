// The prefix that a warp or a tile inherits from those before it.
//
// `Op` has a type State and an associative combine(earlier, later). Nothing here needs a neutral
// element, and the shape of every sum depends only on positions, so results never vary by run.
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

// The lanes that have the same digit. A vote on each bit is quicker than match.any.
template <int Bits> CUPOLA_INLINE u32 lanes_alike(u32 digit) {
    u32 alike = all_lanes;
#pragma unroll
    for (int bit = 0; bit < Bits; bit++) {
        // As C++, this compiles to half as many instructions again.
        u32 agreeing;
        asm volatile("{ .reg .pred set;\n"
                     "and.b32 %0, %1, %2;\n"
                     "setp.ne.u32 set, %0, 0;\n"
                     "vote.sync.ballot.b32 %0, set, 0xffffffff;\n"
                     "@!set not.b32 %0, %0; }"
                     : "=r"(agreeing)
                     : "r"(digit), "r"(1 << bit));
        alike &= agreeing;
    }
    return alike;
}

// Gives the lanes, in their order, the next places of their digits, and advances the warp's
// cursors.
template <int Bits> CUPOLA_INLINE u32 take_place(u32 *cursors, u32 digit, int lane) {
    const u32 alike = lanes_alike<Bits>(digit), before = __popc(alike & ((1u << lane) - 1));
    const u32 place = cursors[digit] + before;
    __syncwarp();
    if (alike >> lane == 1)
        cursors[digit] = place + 1;
    __syncwarp();
    return place;
}

// Passes one State between blocks, through memory that starts as zero. Each 32 bits travel with a
// mark in one 64-bit word, so no fence is needed.
template <class State> struct TileState {
    static constexpr int count = (sizeof(State) + 3) / 4;
    volatile u64 words[count];

    CUPOLA_INLINE void post(State state) {
        u32 parts[count] = {};
        memcpy(parts, &state, sizeof state);
#pragma unroll
        for (int w = 0; w < count; w++)
            words[w] = u64(1) << 32 | parts[w];
    }

    CUPOLA_INLINE bool peek(State &state) const {
        u32 parts[count], complete = 1;
#pragma unroll
        for (int w = 0; w < count; w++) {
            u64 word = words[w];
            parts[w] = u32(word);
            complete &= u32(word >> 32);
        }
        memcpy(&state, parts, sizeof state);
        return complete;
    }
};

// One warp of each tile calls this with the tile's total, and gets what all earlier tiles combine
// to; for tile 0 that means nothing. Blocks start in order, so no wait lasts for ever.
//
// Tiles form groups. State t holds the total of tile t - 1 or, where t starts a group, of all
// tiles before t. So a tile reads a fixed set of states, all at once, and only one value in each
// group has to wait for another.
template <class Op, int PerLane, class State>
CUPOLA_INLINE State look_back(TileState<State> *tile_states, State total, int lane) {
    constexpr u32 group = 32 * PerLane;
    const u32 tile = blockIdx.x, next = tile + 1;
    const bool posts = lane == 0 && next < gridDim.x, closes_group = next % group == 0;
    if (posts && !closes_group)
        tile_states[next].post(total);
    if (tile == 0)
        return total;

    const u32 first = tile < group ? 1 : tile - tile % group;
    const u32 mine = first + lane * PerLane;
    State seen[PerLane];
    for (;;) {
        bool complete = true;
#pragma unroll
        for (int k = 0; k < PerLane; k++) {
            seen[k] = total;
            if (mine + k <= tile)
                complete &= tile_states[mine + k].peek(seen[k]);
        }
        if (__all_sync(all_lanes, complete))
            break;
#if __CUDA_ARCH__ >= 700
        __nanosleep(100);
#endif
    }
    State prefix = seen[0];
#pragma unroll
    for (int k = 1; k < PerLane; k++)
        if (mine + k <= tile)
            prefix = Op::combine(prefix, seen[k]);
    prefix = shuffle(scan_lanes<Op>(prefix, lane), (tile - first) / PerLane);
    if (posts && closes_group)
        tile_states[next].post(Op::combine(prefix, total));
    return prefix;
}

} // namespace cupola::algo
