// An array as a generated kernel reads or writes it.
#pragma once

#include "cupola/space.cuh"

namespace cupola {

enum class Access {
    contiguous, // along the row
    same,       // constant along the row
    strided,    // anything else
    unaligned,  // not even aligned for an element
    position,   // no memory: the value is the address that would be read
    tiled,      // transposed through shared memory
};

// Left to itself, the compiler widens both factors first, which takes five instructions.
CUPOLA_INLINE i64 product(i32 a, i32 b) {
    i64 wide;
    asm("mul.wide.s32 %0, %1, %2;" : "=l"(wide) : "r"(a), "r"(b));
    return wide;
}

CUPOLA_INLINE i64 product(i64 a, i64 b) {
    return a * b;
}

template <class T, Access access> struct Tensor {
    char *data;
    i64 strides[rank];

    static constexpr bool moves_vectors = access == Access::contiguous && spacing == 1 && width > 1;
    using Words = WordsOf<T, width>;

    CUPOLA_INLINE char *address(const Place &place, int k, i64 shift = 0) const {
        char *row = data + shift;
#pragma unroll
        for (int d = ragged && access == Access::contiguous ? near_rank : 1; d < rank; d++)
            row += product(place.index(k, d), Index(strides[d]));
        if (access == Access::contiguous)
            return row + (i64(place.first) + k * spacing) * i64(sizeof(T));
        if (access == Access::same)
            return row;
        return row + product(place.index(k, 0), Index(strides[0]));
    }

    CUPOLA_INLINE T read(const Place &place, int k, i64 shift = 0) const {
        if constexpr (access == Access::position) {
            T position = T(i64(data));
#pragma unroll
            for (int d = 0; d < rank; d++)
                position += T(place.index(k, d)) * T(strides[d]);
            return position;
        } else if constexpr (access == Access::unaligned) {
            return bit_cast<T>(*(const Bytes<sizeof(T), 1> *)address(place, k, shift));
        } else {
            return *(const T *)address(place, k, shift);
        }
    }

    CUPOLA_INLINE void write(const Place &place, int k, T value) const {
        if constexpr (access == Access::unaligned)
            *(Bytes<sizeof(T), 1> *)address(place, k) = bit_cast<Bytes<sizeof(T), 1>>(value);
        else
            *(T *)address(place, k) = value;
    }

    template <bool whole>
    CUPOLA_INLINE void load(const Place &place, Pack<T, width> &item, i64 shift = 0) const {
        if constexpr (whole && moves_vectors) {
            item = bit_cast<Pack<T, width>>(Words(*(const Words *)address(place, 0, shift)));
        } else if constexpr (access != Access::tiled) {
#pragma unroll
            for (int k = 0; k < width; k++)
                item[k] = access == Access::same && k ? item[0]
                          : whole || access == Access::position || place.has(k)
                              ? read(place, k, shift)
                              : T{};
        }
    }

    // Element k if it is `wanted`, and otherwise zero. Where vectors move, `wanted` and `shift` are
    // those of the whole item, and the first element brings the others into `item`.
    CUPOLA_INLINE T fetch(const Place &place, int k, Pack<T, width> &item, bool wanted,
                          i64 shift) const {
        if constexpr (!moves_vectors)
            return wanted ? read(place, k, shift) : T{};
        if (k == 0) {
            item = {};
            if (wanted && place.has(width - 1))
                load<true>(place, item, shift);
            else if (wanted)
                load<false>(place, item, shift);
        }
        return item[k];
    }

    template <bool whole>
    CUPOLA_INLINE void store(const Place &place, const Pack<T, width> &item) const {
        if constexpr (whole && moves_vectors) {
            *(Words *)address(place, 0) = bit_cast<Words>(item);
        } else {
#pragma unroll
            for (int k = 0; k < width; k++)
                if (whole || place.has(k))
                    write(place, k, item[k]);
        }
    }
};

} // namespace cupola
