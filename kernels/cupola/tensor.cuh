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

// Left to itself, the compiler widens both factors first, which takes five instructions, and
// regroups the sum so that the elements of an item share nothing.
CUPOLA_INLINE char *advance(char *address, i32 index, i32 stride) {
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(address) : "r"(index), "r"(stride));
    __builtin_assume(__isGlobal(address));
    return address;
}

CUPOLA_INLINE char *advance(char *address, i64 index, i64 stride) {
    return address + index * stride;
}

// `still` has a bit for each axis that is known to have a stride of 0.
template <class T, Access access, int still> struct Tensor {
    char *data;
    i64 strides[rank];

    static constexpr bool moves_vectors = access == Access::contiguous && spacing == 1 && width > 1;
    using Words = WordsOf<T, width>;

    static constexpr CUPOLA_INLINE bool moves_along(int axis) {
        return axis >= 8 || !(still >> axis & 1);
    }

    CUPOLA_INLINE char *address(const Place &place, int k, i64 shift = 0) const {
        char *row = data;
#pragma unroll
        for (int d = ragged && access == Access::contiguous ? near_rank : 1; d < rank; d++)
            if (moves_along(d))
                row = advance(row, place.index(d < near_rank ? k : 0, d), Index(strides[d]));
        if (access == Access::contiguous)
            row = advance(row, place.first, Index(sizeof(T))) + k * spacing * i64(sizeof(T));
        else if (access != Access::same && moves_along(0))
            row = advance(row, place.index(k, 0), Index(strides[0]));
        return row + shift;
    }

    // Zero unless it is `wanted`. The address is found either way, so that elements share its
    // terms.
    CUPOLA_INLINE T read(const Place &place, int k, bool wanted = true, i64 shift = 0) const {
        if constexpr (access == Access::position) {
            Unsigned<T> position = Unsigned<T>(u64(data));
#pragma unroll
            for (int d = 0; d < rank; d++)
                if (moves_along(d))
                    position += Unsigned<T>(place.index(k, d)) * Unsigned<T>(strides[d]);
            return T(position);
        } else {
            using Element = choose<access == Access::unaligned, Bytes<sizeof(T), 1>, T>;
            const Element *element = (const Element *)address(place, k, shift);
            return wanted ? bit_cast<T>(Element(*element)) : T{};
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
                item[k] = access == Access::same && k
                              ? item[0]
                              : read(place, k, whole || place.has(k), shift);
        }
    }

    // Element k if it is `wanted`, and otherwise zero. Where vectors move, `wanted` and `shift` are
    // those of the whole item, and the first element brings the others into `item`.
    CUPOLA_INLINE T fetch(const Place &place, int k, Pack<T, width> &item, bool wanted,
                          i64 shift) const {
        if constexpr (!moves_vectors)
            return read(place, k, wanted, shift);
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
