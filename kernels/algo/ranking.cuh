// Finds where a warp's elements go when they are ordered by a digit, with ties left in order.
#pragma once

#include "cupola/warp.cuh"

namespace cupola::algo {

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

} // namespace cupola::algo
