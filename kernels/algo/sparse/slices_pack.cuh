// Between sorted entries and the layout of slices.cuh, with its settings.
#include "algo/sparse/slices.cuh"

namespace cupola::algo {

CUPOLA_SPARSE_KERNEL cupola_sparse_pack_slices(Slices slices, i32 *columns, T *values, i64 rows,
                                               i64 unpacks) {
    const i64 row = thread_number();
    const i64 start = slices.starts[::min(row, rows)], base = shuffle(start, 0);
    SliceWalk walk{row < rows ? int(slices.starts[row + 1] - start) : 0};
    if (row < rows && !unpacks)
        slices.lengths[row] = u8(walk.length);
    for (int step = 0; walk.goes_on(step); step++) {
        const i64 place = base + walk.place(step);
        if (step >= walk.length)
            continue;
        if (unpacks) {
            columns[start + step] = i32(row + slices.offsets[place]);
            values[start + step] = slices.values[place];
        } else {
            slices.offsets[place] = Offset(columns[start + step] - row);
            slices.values[place] = values[start + step];
        }
    }
}

} // namespace cupola::algo
