// Loads, computes and stores the elements of a generated expression.
//
// Work comes in items of `width` elements along axis 0, which lie `spacing` apart: 1 where they can
// move as a vector, 32 where a warp interleaves its items, and 0 for a part of the row's length.
// Either way neighbouring threads touch neighbouring memory. The first `near_rank` axes number the
// items; a reduction walks the others separately.
//
// The generator defines those constants, `rank`, `unroll`, `Index`, and the macros CUPOLA_INPUTS,
// CUPOLA_OUTPUTS, CUPOLA_SCALARS and CUPOLA_COMPUTE. src/codegen/arguments.c fills the structs.
#pragma once

#include "cupola/types.cuh"

namespace cupola {

enum class Access {
    contiguous, // along axis 0
    same,       // constant along axis 0
    strided,    // anything else
    unaligned,  // not even aligned for an element
    position,   // no memory: the value is the address that would be read
    tiled,      // transposed through shared memory
};

struct Place {
    Index at[rank]; // of the item's first element
    Index step;     // from one element to the next
    Index room;     // from the first element to the end of axis 0
    CUPOLA_INLINE bool has(int k) const {
        return k * step < room;
    }
};

struct Space {
    Divider axes[rank]; // axis 0 counts items
    i64 row_length, near_items, far_items;

    template <int Begin, int End> CUPOLA_INLINE void split(Index number, Place &place) const {
#pragma unroll
        for (int d = Begin; d < End; d++) {
            Index rest = d + 1 < End ? axes[d].divide(number) : 0;
            place.at[d] = number - rest * Index(axes[d].divisor);
            number = rest;
        }
    }

    // Past the end, the place has no elements.
    CUPOLA_INLINE Place locate(Index near, Index far = 0) const {
        Place place;
        split<0, near_rank>(near, place);
        split<near_rank, rank>(far, place);
        if constexpr (spacing > 0)
            place.at[0] += (place.at[0] & -spacing) * (width - 1);
        place.step = spacing > 0 ? spacing : Index(axes[0].divisor);
        bool exists = near < Index(near_items) && (near_rank == rank || far < Index(far_items));
        place.room = exists ? Index(row_length) - place.at[0] : 0;
        return place;
    }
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

    CUPOLA_INLINE char *address(const Place &place, int k) const {
        char *row = data;
#pragma unroll
        for (int d = 1; d < rank; d++)
            row += product(place.at[d], Index(strides[d]));
        if (access == Access::contiguous)
            return row + (i64(place.at[0]) + k * spacing) * i64(sizeof(T));
        if (access == Access::same)
            return row;
        return row + product(place.at[0] + k * place.step, Index(strides[0]));
    }

    CUPOLA_INLINE T read(const Place &place, int k) const {
        if constexpr (access == Access::position)
            return T(address(place, k));
        else if constexpr (access == Access::unaligned)
            return bit_cast<T>(*(const Bytes<sizeof(T), 1> *)address(place, k));
        else
            return *(const T *)address(place, k);
    }

    CUPOLA_INLINE void write(const Place &place, int k, T value) const {
        if constexpr (access == Access::unaligned)
            *(Bytes<sizeof(T), 1> *)address(place, k) = bit_cast<Bytes<sizeof(T), 1>>(value);
        else
            *(T *)address(place, k) = value;
    }

    using Words = WordsOf<T, width>;

    template <bool whole> CUPOLA_INLINE void load(const Place &place, Pack<T, width> &item) const {
        if constexpr (whole && access == Access::contiguous && spacing == 1) {
            item = bit_cast<Pack<T, width>>(Words(*(const Words *)address(place, 0)));
        } else if constexpr (access != Access::tiled) {
#pragma unroll
            for (int k = 0; k < width; k++)
                item[k] = access == Access::same && k ? item[0]
                          : whole || place.has(k)     ? read(place, k)
                                                      : T{};
        }
    }

    template <bool whole>
    CUPOLA_INLINE void store(const Place &place, const Pack<T, width> &item) const {
        if constexpr (whole && access == Access::contiguous && spacing == 1) {
            *(Words *)address(place, 0) = bit_cast<Words>(item);
        } else {
#pragma unroll
            for (int k = 0; k < width; k++)
                if (whole || place.has(k))
                    write(place, k, item[k]);
        }
    }
};

template <class T> struct alignas(8) Scalar {
    Bytes<sizeof(T), sizeof(T) < 8 ? sizeof(T) : 8> bits;
};

struct Operands {
#define CUPOLA_TENSOR(name, T, access) Tensor<T, Access::access> name;
#define CUPOLA_INPUT_TENSOR(name, T, access) CUPOLA_TENSOR(name, Stored<T>, access)
#define CUPOLA_SCALAR(name, T) Scalar<T> name;
    CUPOLA_INPUTS(CUPOLA_INPUT_TENSOR)
    CUPOLA_OUTPUTS(CUPOLA_TENSOR)
    CUPOLA_SCALARS(CUPOLA_SCALAR)
};

// One item of every input, in registers.
struct Inputs {
#define CUPOLA_INPUT_ITEM(name, T, access) Pack<Stored<T>, width> name;
    CUPOLA_INPUTS(CUPOLA_INPUT_ITEM)

    template <bool whole> CUPOLA_INLINE void load(const Operands &operands, const Place &place) {
#define CUPOLA_LOAD(name, T, access) operands.name.template load<whole>(place, name);
        CUPOLA_INPUTS(CUPOLA_LOAD)
    }
};

// Declares the generator's names for the values of element k. Elements past the end are computed
// too, from zeros, so the expression is told whether this one `exists`.
#define CUPOLA_READ_INPUT(name, T, access) T name = inputs.name[k];
#define CUPOLA_READ_SCALAR(name, T) T name = bit_cast<T>(operands.name.bits);
#define CUPOLA_EVALUATE \
    CUPOLA_INPUTS(CUPOLA_READ_INPUT) CUPOLA_SCALARS(CUPOLA_READ_SCALAR) CUPOLA_COMPUTE

// A thread's items. All their loads are issued before any is used.
struct Batch {
    Place places[unroll];
    Inputs inputs[unroll];
    bool whole;

    CUPOLA_INLINE void load(const Operands &operands) {
        whole = true;
#pragma unroll
        for (int u = 0; u < unroll; u++)
            whole &= places[u].has(width - 1);
        if (whole) {
#pragma unroll
            for (int u = 0; u < unroll; u++)
                inputs[u].load<true>(operands, places[u]);
        } else {
#pragma unroll
            for (int u = 0; u < unroll; u++)
                inputs[u].load<false>(operands, places[u]);
        }
    }
};

} // namespace cupola
