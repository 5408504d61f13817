// Shuffles of any trivially copyable type. All 32 lanes must take part.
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

} // namespace cupola
