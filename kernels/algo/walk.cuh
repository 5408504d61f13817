// Walks the elements of a table that index arrays choose, beside an array of values. Settings:
// Index; Position, which counts steps; ndim; index_count; bounds (a cupola_bounds).
#pragma once

#include "cupola/bad_index.cuh"

namespace cupola::algo {

// Offsets in bytes. That in the table is complete once the indices have been resolved.
struct Step {
    i64 in_values, in_table;
    Index given[index_count];
};

struct Walk {
    char *written;
    Fault *own_report; // if not null, it stands in for `report`
    const char *read;
    const char *indices[index_count];
    Fault *report;
    i64 count;
    struct {
        i64 length, stride;
    } indexed[index_count]; // the table's axes
    struct {
        Divider extent;
        i64 values_stride, table_stride, index_strides[index_count];
    } axes[ndim];

    // Only loads the indices, so that a thread can have several steps in flight. A position beyond
    // the end repeats the last step.
    CUPOLA_INLINE Step fetch(i64 position) const {
        Position rest = ::min(position, count - 1);
        i64 index_offsets[index_count] = {};
        Step step = {};
#pragma unroll
        for (int a = ndim - 1; a >= 0; a--) {
            const auto &axis = axes[a];
            const Position outer = a > 0 ? axis.extent.divide(rest) : 0;
            const Position at = rest - outer * Position(axis.extent.divisor);
            rest = outer;
            step.in_values += at * axis.values_stride;
            step.in_table += at * axis.table_stride;
#pragma unroll
            for (int j = 0; j < index_count; j++)
                index_offsets[j] += at * axis.index_strides[j];
        }
#pragma unroll
        for (int j = 0; j < index_count; j++)
            step.given[j] = *reinterpret_cast<const Index *>(indices[j] + index_offsets[j]);
        return step;
    }

    // Brings `index` within `length`, or reports it and returns false.
    CUPOLA_INLINE bool resolve(Index given, i64 length, i64 &index) const {
        constexpr i64 largest = ~u64(0) >> 1;
        index = !is_signed<Index> && u64(given) > largest ? largest : i64(given);
        if constexpr (bounds == clips) {
            index = ::max(i64(0), ::min(index, length - 1));
            return true;
        }
        if constexpr (bounds == wraps)
            index = is_signed<Index> ? index % length : i64(u64(given) % length);
        const i64 asked = index;
        index += index < 0 ? length : 0;
        if (u64(index) < u64(length))
            return true;
        store_racing(own_report ? own_report : report, {asked, length + 1});
        return false;
    }

    // False if the step must leave the table alone.
    CUPOLA_INLINE bool resolve(Step &step) const {
        bool valid = true;
#pragma unroll
        for (int j = 0; j < index_count; j++) {
            i64 index;
            valid &= resolve(step.given[j], indexed[j].length, index);
            step.in_table += index * indexed[j].stride;
        }
        return valid;
    }
};

} // namespace cupola::algo
