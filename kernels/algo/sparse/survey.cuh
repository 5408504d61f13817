// What the choice of a layout and the solver need to know of sorted entries. Settings: T, Index.
#include "algo/sparse/common.cuh"

namespace cupola::algo {

// As in src/algo/sparse/survey.c.
struct Findings {
    i64 longest_row, slice_steps, reach, not_finite, asymmetric, weak_diagonal;
};

struct Entries {
    const i64 *starts;
    const Index *rows, *columns;
    const T *values;
    i64 count, row_count, column_count;

    CUPOLA_INLINE T value_at(Index row, Index column) const {
        i64 low = starts[row], high = starts[row + 1];
        while (low < high) {
            const i64 middle = (low + high) >> 1;
            const Index met = columns[middle];
            if (met == column)
                return values[middle];
            if (met < column)
                low = middle + 1;
            else
                high = middle;
        }
        return 0;
    }

    // An assembly rounds the two halves differently, and by an amount that follows the diagonal
    // where the terms of an entry cancel.
    CUPOLA_INLINE bool is_mirrored(Index row, Index column, T value) const {
        const T mirror = value_at(column, row);
        if (mirror == value)
            return true;
        constexpr T tolerance = is_same<T, float> ? 1e-5 : 1e-10;
        const T scale = sqrt(fabs(value_at(row, row))) * sqrt(fabs(value_at(column, column)));
        return fabs(mirror - value) <= tolerance * fmax(scale, fabs(value));
    }
};

CUPOLA_SPARSE_KERNEL cupola_sparse_survey_rows(Entries entries, T *diagonal, Findings *findings) {
    const int lane = threadIdx.x % 32;
    i64 longest = 0, steps = 0;
    FirstPlace weak{entries.row_count};
    for (i64 row = thread_number(); row - lane < entries.row_count; row += thread_count()) {
        i64 length = row < entries.row_count ? entries.starts[row + 1] - entries.starts[row] : 0;
        for (int distance = 16; distance > 0; distance /= 2)
            length = ::max(length, shuffle_down(length, distance));
        longest = ::max(longest, length);
        steps += lane == 0 ? length : 0;
        if (row < entries.row_count && row < entries.column_count) {
            diagonal[row] = entries.value_at(Index(row), Index(row));
            if (diagonal[row] <= 0)
                weak.offer(row);
        }
    }
    note_greatest(&findings->longest_row, longest);
    note_total(&findings->slice_steps, steps);
    weak.note(&findings->weak_diagonal);
}

CUPOLA_SPARSE_KERNEL cupola_sparse_survey_entries(Entries entries, Findings *findings) {
    i64 reach = 0;
    FirstPlace not_finite{entries.count}, asymmetric{entries.count};
    const bool is_square = entries.row_count == entries.column_count;
    for (i64 at = thread_number(); at < entries.count; at += thread_count()) {
        const Index row = entries.rows[at], column = entries.columns[at];
        const T value = entries.values[at];
        reach = ::max(reach, i64(row > column ? row - column : column - row));
        if (!isfinite(value))
            not_finite.offer(at);
        if (is_square && row != column && !asymmetric.from_end &&
            !entries.is_mirrored(row, column, value))
            asymmetric.offer(at);
    }
    note_greatest(&findings->reach, reach);
    not_finite.note(&findings->not_finite);
    asymmetric.note(&findings->asymmetric);
}

// As cpl_sparse_entry.
struct Entry {
    i64 row, column;
    double value, mirror;
};

CUPOLA_SPARSE_KERNEL cupola_sparse_describe_entry(Entries entries, i64 at, Entry *entry) {
    if (thread_number() > 0)
        return;
    const Index row = entries.rows[at], column = entries.columns[at];
    *entry = {row, column, entries.values[at],
              column < entries.row_count ? entries.value_at(column, row) : 0};
}

} // namespace cupola::algo
