// The prefix that a tile of a scan inherits from the tiles before it, which other blocks have.
#pragma once

#include "algo/prefix.cuh"

namespace cupola::algo {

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
