// Checking the entries that a user gives, and bringing them into order. Settings: T, Index.
#include "algo/sparse/common.cuh"

namespace cupola::algo {

// Finds the first row that ends before it starts.
CUPOLA_SPARSE_KERNEL cupola_sparse_check_starts(const i64 *starts, i64 rows, i64 *finding) {
    FirstPlace falling{rows};
    for (i64 row = thread_number(); row < rows; row += thread_count())
        if (starts[row + 1] < starts[row])
            falling.offer(row);
    falling.note(finding);
}

CUPOLA_SPARSE_KERNEL cupola_sparse_expand_rows(const i64 *starts, i64 row_count, Index *rows,
                                               i64 count) {
    const i64 at = thread_number();
    if (at < count)
        rows[at] = Index(last_at_most(starts, row_count, at));
}

// Finds the first entry outside the shape, the first that comes too early, and the first repeat.
CUPOLA_SPARSE_KERNEL cupola_sparse_check_entries(const Index *rows, const Index *columns, i64 count,
                                                 i64 row_count, i64 column_count, i64 *findings) {
    FirstPlace outside{count}, early{count}, repeated{count};
    for (i64 at = thread_number(); at < count; at += thread_count()) {
        const Index row = rows[at], column = columns[at];
        if (row < 0 || row >= row_count || column < 0 || column >= column_count)
            outside.offer(at);
        if (at == 0)
            continue;
        const Index previous_row = rows[at - 1], previous_column = columns[at - 1];
        if (row < previous_row || (row == previous_row && column < previous_column))
            early.offer(at);
        if (row == previous_row && column == previous_column)
            repeated.offer(at);
    }
    outside.note(&findings[0]);
    early.note(&findings[1]);
    repeated.note(&findings[2]);
}

CUPOLA_SPARSE_KERNEL cupola_sparse_mark_firsts(const Index *rows, const Index *columns,
                                               bool *is_first, i64 count) {
    const i64 at = thread_number();
    if (at < count)
        is_first[at] = at == 0 || rows[at] != rows[at - 1] || columns[at] != columns[at - 1];
}

// Adds each run of values, which starts at one of `firsts`.
CUPOLA_SPARSE_KERNEL cupola_sparse_add_repeats(const T *values, i64 count, const i64 *firsts,
                                               T *sums, i64 runs) {
    const i64 run = thread_number();
    if (run >= runs)
        return;
    const i64 end = run + 1 < runs ? firsts[run + 1] : count;
    Wide<T> sum = widen(values[firsts[run]]);
    for (i64 at = firsts[run] + 1; at < end; at++)
        sum += widen(values[at]);
    sums[run] = convert<T>(sum);
}

} // namespace cupola::algo
