// The product for the layout of slices.cuh. Settings: batch, and those of it and of rows.cuh.
#include "algo/sparse/rows.cuh"
#include "algo/sparse/slices.cuh"

namespace cupola::algo {

CUPOLA_SPARSE_KERNEL cupola_sparse_multiply_slices(Operands operands, Slices slices) {
    multiply_rows(operands, [&](i32 row) {
        const i64 base = __ldg(&slices.starts[::min(row & ~31, operands.rows)]);
        const Offset *offsets = slices.offsets + base;
        const T *values = slices.values + base;
        SliceWalk walk{row < operands.rows ? __ldg(&slices.lengths[row]) : 0};
        V sum = {};
        for (int step = 0; walk.goes_on(step); step += batch) {
            i32 offset[batch];
            T value[batch];
#pragma unroll
            for (int k = 0; k < batch; k++) {
                const int place = walk.place(step + k);
                offset[k] = step + k < walk.length ? __ldcs(&offsets[place]) : 0;
                value[k] = step + k < walk.length ? load_once(&values[place]) : T{};
            }
            V x[batch];
#pragma unroll
            for (int k = 0; k < batch; k++)
                x[k] = step + k < walk.length ? load_cached(&operands.x[row + offset[k]]) : V{};
#pragma unroll
            for (int k = 0; k < batch; k++)
                sum = multiply_add(convert<Factor<T, V>>(value[k]), x[k], sum);
        }
        return sum;
    });
}

} // namespace cupola::algo
