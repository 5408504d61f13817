// A slice is the 32 rows of a warp. It stores the first entries of its rows, then the second ones,
// and so on with no padding, so that the lanes read neighbouring memory. A column is stored as its
// distance from the row, in 16 bits where all fit. Settings: T, Offset.
#pragma once

#include "algo/sparse/common.cuh"

namespace cupola::algo {

struct Slices {
    const i64 *starts;
    u8 *lengths;
    Offset *offsets;
    T *values;
};

// The places of a row's entries, counted from the start of its slice.
struct SliceWalk {
    int length, taken = 0;

    // The whole warp calls this for step 0, 1, ... The place is real if step < length.
    CUPOLA_INLINE int place(int step) {
        const u32 present = __ballot_sync(all_lanes, step < length);
        const int place = taken + __popc(present & ((1u << threadIdx.x % 32) - 1));
        taken += __popc(present);
        return place;
    }
    CUPOLA_INLINE bool goes_on(int step) const {
        return __any_sync(all_lanes, step < length);
    }
};

} // namespace cupola::algo
