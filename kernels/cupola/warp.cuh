// Shuffles and reductions of any trivially copyable type. All 32 lanes must take part.
#pragma once

#include "cupola/types.cuh"

namespace cupola {

constexpr unsigned all_lanes = 0xffffffffu;

template <class T, class Move> CUPOLA_INLINE T move_words(T value, Move move) {
    constexpr int count = (sizeof(T) + 3) / 4;
    u32 words[count] = {};
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (int w = 0; w < count; w++)
        words[w] = move(words[w]);
    memcpy(&value, words, sizeof(T));
    return value;
}

template <class T> CUPOLA_INLINE T shuffle(T value, int lane) {
    return move_words(value, [=](u32 word) { return __shfl_sync(all_lanes, word, lane); });
}

template <class T> CUPOLA_INLINE T shuffle_up(T value, int distance) {
    return move_words(value, [=](u32 word) { return __shfl_up_sync(all_lanes, word, distance); });
}

template <class T> CUPOLA_INLINE T shuffle_down(T value, int distance) {
    return move_words(value, [=](u32 word) { return __shfl_down_sync(all_lanes, word, distance); });
}

template <class T> CUPOLA_INLINE T shuffle_xor(T value, int bits) {
    return move_words(value, [=](u32 word) { return __shfl_xor_sync(all_lanes, word, bits); });
}

// Every lane gets all the lanes' values, combined. `combine` must be commutative.
template <class T, class Combine> CUPOLA_INLINE T over_warp(T value, Combine combine) {
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2)
        value = combine(value, shuffle_xor(value, distance));
    return value;
}

template <class T> CUPOLA_INLINE T warp_sum(T value) {
    if constexpr (is_complex<T>)
        return {warp_sum(value.re), warp_sum(value.im)};
    else
        return over_warp(value, [](T a, T b) { return a + b; });
}

template <class T> CUPOLA_INLINE T warp_max(T value) {
    return over_warp(value, [](T a, T b) { return ::max(a, b); });
}

} // namespace cupola
