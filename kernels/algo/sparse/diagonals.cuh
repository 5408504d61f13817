// A matrix whose entries lie on a few diagonals needs no column indices: each row has a mask of the
// diagonals that it has entries on. Where each diagonal repeats one value, it needs nothing more.
#pragma once

#include "algo/sparse/common.cuh"

namespace cupola::algo {

// As cpl_diagonals.
struct Diagonals {
    i64 count;
    i32 offsets[32];    // column - row, ascending
    double samples[32]; // a value from each
};

} // namespace cupola::algo
