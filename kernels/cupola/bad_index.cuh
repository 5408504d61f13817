// Tells the host of a bad index, or of another fault that only a kernel can see. The host's side is
// src/runtime/context/bad_index.h.
#pragma once

#include "cupola/racing.cuh"

namespace cupola {

// As cupola_bounds, which says what becomes of an index that is out of range.
constexpr int wraps = 2, clips = 3;

// As cpl_bad_index: an index and its axis's length plus one, or a place and a fault's negative
// code. One store writes it, so the reports of two threads never mix.
using Fault = Pack<i64, 2>;
constexpr i64 negative_exponent = -1, bad_quantile = -6;

CUPOLA_INLINE void report_fault(u64 address, const Fault &fault) {
    store_racing((Fault *)address, fault);
    __threadfence_system(); // the host may see a later result before the kernel ends
}

// Checks a gather's indices, and reports a bad one as it goes out of scope. A store any earlier
// would hold up the loads after it.
struct BadIndex {
    Fault found = {};
    u64 report = 0;

    // Counts a negative index from the end, and gives -1 for one that is out of range.
    CUPOLA_INLINE i64 check(i64 index, i64 length, u64 address, bool meant) {
        i64 wrapped = index < 0 ? index + length : index;
        bool good = u64(wrapped) < u64(length);
        report = address;
        found[0] = meant && !good ? index : found[0];
        found[1] = meant && !good ? length + 1 : found[1];
        return good ? wrapped : -1;
    }

    CUPOLA_INLINE ~BadIndex() {
        if (found[1])
            report_fault(report, found);
    }
};

} // namespace cupola
