// A matrix whose entries lie on a few diagonals needs no column indices: each row has a mask of the
// diagonals that it has entries on. Where each diagonal repeats one value, it needs nothing more.
#pragma once

#include "algo/sparse/common.cuh"

namespace cupola::algo {

// As cpl_diagonals.
struct Diagonals {
    i64 count;
    i32 offsets[32];    // column - row, ascending
    double samples[64]; // the parts of a value from each

    template <class T> CUPOLA_INLINE T sample(int diagonal) const {
        return from_parts<T>(&samples[diagonal * part_count<T>]);
    }
};

} // namespace cupola::algo
