// Entries that are sorted by row and column, with no place twice. Settings: T, Index.
#pragma once

#include "algo/sparse/common.cuh"

namespace cupola::algo {

// Where an entry is or would be among the others, and its value or zero.
struct Lookup {
    i64 place;
    bool is_stored;
    T value;
};

// As cpl_entry_addresses.
struct Entries {
    const i64 *starts;
    const Index *rows, *columns;
    const T *values;
    i64 count, row_count, column_count;

    CUPOLA_INLINE Lookup find(Index row, Index column) const {
        i64 low = starts[row], high = starts[row + 1];
        while (low < high) {
            const i64 middle = (low + high) >> 1;
            const Index met = columns[middle];
            if (met == column)
                return {middle, true, values[middle]};
            if (met < column)
                low = middle + 1;
            else
                high = middle;
        }
        return {low};
    }

    CUPOLA_INLINE T value_at(Index row, Index column) const {
        return find(row, column).value;
    }
};

} // namespace cupola::algo
