// The product for the layout of diagonals.cuh.
// Settings: T, Mask, diagonal_count, is_stencil, and those of rows.cuh.
#include "algo/sparse/diagonals.cuh"
#include "algo/sparse/rows.cuh"

namespace cupola::algo {

CUPOLA_SPARSE_KERNEL cupola_sparse_multiply_diagonals(Operands operands, const Mask *masks,
                                                      const T *packed, i64 pitch,
                                                      Diagonals diagonals) {
    using Value = Factor<T, V>;
    multiply_rows(operands, [&](i32 row) {
        // No load waits for the mask or for a branch, so all are in flight together.
        row = ::min(row, operands.rows - 1);
        const u32 mask = __ldg(&masks[row]);
        V sum = {};
#pragma unroll
        for (int d = 0; d < diagonal_count; d++) {
            const u32 column = ::min(u32(row) + diagonals.offsets[d], u32(operands.columns - 1));
            const V x = load_cached(&operands.x[column]);
            const Value value = is_stencil ? diagonals.sample<Value>(d)
                                           : convert<Value>(load_once(&packed[d * pitch + row]));
            const V more = multiply_add(value, x, sum);
            sum = mask >> d & 1 ? more : sum;
        }
        return sum;
    });
}

} // namespace cupola::algo
