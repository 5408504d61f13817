// Combines the integers of a warp's lanes, in one instruction where the GPU has one. Every lane
// gets the result.
#pragma once

#include "cupola/warp.cuh"

namespace cupola::algo {

CUPOLA_INLINE int sum_of_lanes(int value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(all_lanes, value);
#else
    return warp_sum(value);
#endif
}

template <class Word> CUPOLA_INLINE Word least_of_lanes(Word value) {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof value == 4)
        return __reduce_min_sync(all_lanes, value);
    else
#endif
        return over_warp(value, [](Word a, Word b) { return ::min(a, b); });
}

// The bits that any lane has set.
template <class Word> CUPOLA_INLINE Word union_of_lanes(Word value) {
#if __CUDA_ARCH__ >= 800
    return move_words(value, [](u32 word) { return __reduce_or_sync(all_lanes, word); });
#else
    return over_warp(value, [](Word a, Word b) { return a | b; });
#endif
}

// The number of bits up to the highest that is set.
template <class Word> CUPOLA_INLINE int bit_width(Word value) {
    return sizeof value == 8 ? 64 - __clzll(value) : 32 - __clz(value);
}

} // namespace cupola::algo
