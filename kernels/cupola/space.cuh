// Finds the elements that a thread of a generated kernel works on.
//
// Work comes in items of `width` elements along axis 0, which lie `spacing` apart: 1 where they can
// move as a vector, 32 where a warp interleaves its items, and 0 for a part of the row's length.
// Either way neighbouring threads touch neighbouring memory. The first `near_rank` axes number the
// items; a reduction walks the others separately. If the space is `ragged`, the near axes together
// count as one row, so that each element of an item has indices of its own.
//
// The generator defines those constants, `rank` and `Index`.
#pragma once

#include "cupola/types.cuh"

namespace cupola {

struct Place {
    Index at[ragged ? width : 1][rank]; // of each element, or only of the first
    Index first;                        // its number within the row
    Index step;                         // from one element to the next
    Index room;                         // from the first element to the end of the row
    CUPOLA_INLINE bool has(int k) const {
        return k * step < room;
    }
    CUPOLA_INLINE Index index(int k, int axis) const {
        return ragged ? at[k][axis] : axis ? at[0][axis] : at[0][0] + k * step;
    }
};

struct Space {
    Divider axes[rank]; // axis 0 counts items, unless the space is ragged
    i64 row_length, near_items, far_items;

    template <int Begin, int End> CUPOLA_INLINE void split(Index number, Index (&at)[rank]) const {
#pragma unroll
        for (int d = Begin; d < End; d++) {
            Index rest = d + 1 < End ? axes[d].divide(number) : 0;
            at[d] = number - rest * Index(axes[d].divisor);
            number = rest;
        }
    }

    static CUPOLA_INLINE Index first_of(Index item) {
        return spacing > 0 ? item + (item & -spacing) * (width - 1) : item;
    }

    // Past the end, the place has no elements.
    CUPOLA_INLINE Place locate(Index near, Index far = 0) const {
        Place place;
        if constexpr (ragged) {
            place.first = first_of(near);
#pragma unroll
            for (int k = 0; k < width; k++) {
                split<0, near_rank>(place.first + k * spacing, place.at[k]);
                split<near_rank, rank>(far, place.at[k]);
            }
        } else {
            split<0, near_rank>(near, place.at[0]);
            split<near_rank, rank>(far, place.at[0]);
            place.first = place.at[0][0] = first_of(place.at[0][0]);
        }
        place.step = spacing > 0 ? spacing : Index(axes[0].divisor);
        bool exists =
            near < Index(near_items) && (near_rank == rank ? far == 0 : far < Index(far_items));
        place.room = exists ? Index(row_length) - place.first : 0;
        return place;
    }
};

} // namespace cupola
