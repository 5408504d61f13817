// The sum of two matrices, with the settings of sorted_entries.cuh.
#include "algo/sparse/sorted_entries.cuh"

namespace cupola::algo {

// Writes the entries of both in one sorted list. Of two in one place, the first gets their sum and
// the second gets zero.
CUPOLA_SPARSE_KERNEL cupola_sparse_merge(Entries a, Entries b, Index *rows, Index *columns,
                                         T *values) {
    if (thread_number() >= a.count + b.count)
        return;
    const bool is_first = thread_number() < a.count;
    const Entries own = is_first ? a : b, other = is_first ? b : a;
    const i64 at = thread_number() - (is_first ? 0 : a.count);
    const Index row = own.rows[at], column = own.columns[at];
    const Lookup twin = other.find(row, column);
    const bool is_repeat = twin.is_stored && !is_first;
    const i64 place = at + twin.place + is_repeat;
    rows[place] = row;
    columns[place] = column;
    values[place] = is_repeat ? T{} : own.values[at] + twin.value;
}

} // namespace cupola::algo
