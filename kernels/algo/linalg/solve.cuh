// Solves tiny systems. The outputs are a flag for a singular matrix, and the solutions. A matrix
// has one thread, or one for each right side. With `variant`, the right sides are the identity.
#include "algo/linalg/lu.cuh"

namespace cupola::algo {

CUPOLA_INLINE void substitute(const Factors &lu, T (&x)[rows]) {
    CUPOLA_EACH(k, 0, rows)
        CUPOLA_EACH(i, k + 1, rows)
            swap_if(lu.pivots[k] == i, x[k], x[i]);
    CUPOLA_EACH(i, 1, rows)
        CUPOLA_EACH(j, 0, i)
            x[i] = x[i] - lu.a[i][j] * x[j];
    CUPOLA_EACH(back, 0, rows) {
        const int i = rows - 1 - back;
        CUPOLA_EACH(j, i + 1, rows)
            x[i] = x[i] - lu.a[i][j] * x[j];
        x[i] = x[i] / lu.a[i][i];
    }
}

extern "C" __global__ void __launch_bounds__(threads) cupola_solve(const Call call) {
    const i64 at = thread_number(), matrix = call.groups == 1 ? at : at / call.groups;
    const i64 first = at - matrix * call.groups, sides = variant ? rows : call.sides;
    if (matrix >= call.count)
        return;
    const Factors lu(call, matrix);
    if (first == 0)
        static_cast<i32 *>(call.out[0])[matrix] = lu.is_singular;
    const Strides strides = call.b_strides;
#pragma unroll 1
    for (i64 side = first; side < sides; side += call.groups) {
        T x[rows];
        CUPOLA_EACH(i, 0, rows)
            x[i] = variant
                       ? number(i == side)
                       : call.b[matrix * strides.matrix + i * strides.row + side * strides.column];
        substitute(lu, x);
        CUPOLA_EACH(i, 0, rows)
            static_cast<T *>(call.out[1])[(matrix * rows + i) * sides + side] = x[i];
    }
}

} // namespace cupola::algo
