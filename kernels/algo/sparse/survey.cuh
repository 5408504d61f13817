// What the choice of a layout and the solver need to know of sorted entries. Settings: T, Index.
#include "algo/sparse/sorted_entries.cuh"

namespace cupola::algo {

// As in src/algo/sparse/survey.c.
struct Findings {
    i64 longest_row, slice_steps, reach, not_finite, asymmetric, not_hermitian, weak_diagonal,
        zero_diagonal;
};

// An assembly rounds the two halves differently, and by an amount that follows the diagonal where
// the terms of an entry cancel.
CUPOLA_INLINE bool is_mirrored(const Entries &entries, Index row, Index column, T value, T mirror) {
    if (mirror == value)
        return true;
    using Real = RealOf<T>;
    constexpr Real tolerance = is_same<Real, float> ? 1e-5 : 1e-10;
    const Real scale =
        sqrt(op::abs(entries.value_at(row, row))) * sqrt(op::abs(entries.value_at(column, column)));
    return op::abs(mirror - value) <= tolerance * fmax(scale, op::abs(value));
}

CUPOLA_SPARSE_KERNEL cupola_sparse_survey_rows(Entries entries, T *diagonal, Findings *findings) {
    const int lane = threadIdx.x % 32;
    i64 longest = 0, steps = 0;
    FirstPlace weak{entries.row_count}, zero{entries.row_count};
    for (i64 row = thread_number(); row - lane < entries.row_count; row += thread_count()) {
        const i64 length =
            warp_max(row < entries.row_count ? entries.starts[row + 1] - entries.starts[row] : 0);
        longest = ::max(longest, length);
        steps += lane == 0 ? length : 0;
        if (row < entries.row_count && row < entries.column_count) {
            const T value = diagonal[row] = entries.value_at(Index(row), Index(row));
            if (op::real(value) <= 0)
                weak.offer(row);
            if (value == T{})
                zero.offer(row);
        }
    }
    note_greatest(&findings->longest_row, longest);
    note_total(&findings->slice_steps, steps);
    weak.note(&findings->weak_diagonal);
    zero.note(&findings->zero_diagonal);
}

CUPOLA_SPARSE_KERNEL cupola_sparse_survey_entries(Entries entries, Findings *findings) {
    i64 reach = 0;
    FirstPlace not_finite{entries.count}, asymmetric{entries.count}, not_hermitian{entries.count};
    const bool is_square = entries.row_count == entries.column_count;
    for (i64 at = thread_number(); at < entries.count; at += thread_count()) {
        const Index row = entries.rows[at], column = entries.columns[at];
        const T value = entries.values[at];
        reach = ::max(reach, i64(row > column ? row - column : column - row));
        if (!is_finite(value))
            not_finite.offer(at);
        const bool asks_symmetric = row != column && !asymmetric.from_end;
        const bool asks_hermitian = is_complex<T> && !not_hermitian.from_end;
        if (!is_square || !(asks_symmetric || asks_hermitian))
            continue;
        const T mirror = entries.value_at(column, row);
        if (asks_symmetric && !is_mirrored(entries, row, column, value, mirror))
            asymmetric.offer(at);
        if (asks_hermitian && !is_mirrored(entries, row, column, value, conjugate(mirror)))
            not_hermitian.offer(at);
    }
    note_greatest(&findings->reach, reach);
    not_finite.note(&findings->not_finite);
    asymmetric.note(&findings->asymmetric);
    if constexpr (is_complex<T>)
        not_hermitian.note(&findings->not_hermitian);
}

// As cpl_sparse_entry.
struct Entry {
    i64 row, column;
    c128 value, mirror;
};

CUPOLA_SPARSE_KERNEL cupola_sparse_describe_entry(Entries entries, i64 at, Entry *entry) {
    if (thread_number() > 0)
        return;
    const Index row = entries.rows[at], column = entries.columns[at];
    *entry = {row, column, convert<c128>(entries.values[at]),
              convert<c128>(column < entries.row_count ? entries.value_at(column, row) : T{})};
}

} // namespace cupola::algo
