// Applies the operation of operation.cuh atomically: by an instruction where the hardware has one,
// and otherwise by compare-and-swap.
#pragma once

#include "algo/counting/operation.cuh"

namespace cupola::algo {

// What values for a T are combined in, on their way to it. Atomics work on at least 4 bytes.
template <class T>
using Partial =
    choose<is_float<T> || sizeof(T) >= 4, Accumulator<T>, choose<is_signed<T>, i32, u32>>;

#if __CUDA_ARCH__ >= 600
constexpr bool can_add_doubles = true;
#else
constexpr bool can_add_doubles = false;
#endif

constexpr bool adds = CUPOLA_OPERATION_IS(add);

// Even CUDA's own atomic sum of one float16 is a loop of swaps.
template <class T>
constexpr bool has_instruction =
    sizeof(T) >= 4 &&
    (is_float<T> ? adds && (sizeof(T) == 4 || can_add_doubles) : !CUPOLA_OPERATION_IS(multiply));

// An element of 1 or 2 bytes is swapped with the 4 bytes around it, which must all exist.
template <class T> CUPOLA_INLINE void update_by_swapping(T *place, Partial<T> value) {
    using Word = Unsigned<T>;
    const int skipped = sizeof(T) < 4 ? u64(place) % 4 : 0, shift = 8 * skipped;
    const Word mask = ~Word(0) >> 8 * (sizeof(Word) - sizeof(T)) << shift;
    Word *const word = reinterpret_cast<Word *>(reinterpret_cast<char *>(place) - skipped);
    for (Word seen = *const_cast<volatile Word *>(word);;) {
        Word bits = seen >> shift;
        Stored<T> old;
        memcpy(&old, &bits, sizeof old);
        const T updated = convert<T>(operate<Partial<T>>(convert<Partial<T>>(old), value));
        memcpy(&bits, &updated, sizeof updated);
        const Word expected = seen, wanted = (seen & ~mask) | (bits << shift & mask);
        // Most updates of an extreme change nothing, and need no write.
        if (wanted == expected || (seen = atomicCAS(word, expected, wanted)) == expected)
            return;
    }
}

// In either shared or global memory, except that the latter flushes float's subnormals.
template <class T> CUPOLA_INLINE void update(T *place, Partial<T> value) {
    using Word = Unsigned<T>;
    if constexpr (!has_instruction<T>)
        update_by_swapping(place, value);
    else if constexpr (is_float<T>)
        atomicAdd(place, value);
    else if constexpr (adds)
        atomicAdd(reinterpret_cast<Word *>(place), Word(value));
    else if constexpr (CUPOLA_OPERATION_IS(maximum))
        atomicMax(place, value);
    else if constexpr (CUPOLA_OPERATION_IS(minimum))
        atomicMin(place, value);
    else if constexpr (CUPOLA_OPERATION_IS(bitwise_and))
        atomicAnd(reinterpret_cast<Word *>(place), Word(value));
    else if constexpr (CUPOLA_OPERATION_IS(bitwise_or))
        atomicOr(reinterpret_cast<Word *>(place), Word(value));
    else
        atomicXor(reinterpret_cast<Word *>(place), Word(value));
}

// The flush does no harm to a value of at least 2^-100: any subnormal is rounded away beside it,
// and no sum with it is subnormal.
template <class T> CUPOLA_INLINE void update_global(T *place, Partial<T> value) {
    if constexpr (adds && is_same<T, float>) {
        if (::fabs(value) < 0x1p-100f) {
            if (bit_cast<u32>(value) == 0) // changes only -0.0, and needs no answer
                atomicCAS(reinterpret_cast<u32 *>(place), 0x80000000u, 0u);
            else
                update_by_swapping(place, value);
            return;
        }
    }
    update(place, value);
}

} // namespace cupola::algo
