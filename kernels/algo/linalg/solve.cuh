// Solves tiny systems. The outputs are a flag for a singular matrix, and the solutions. `variant`
// is the number of right sides, or -1 for those of the identity, or 0 if each has a thread of its
// own.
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

CUPOLA_INLINE void solve_side(const Call &call, const Factors &lu, i64 matrix, i64 side,
                              T (&x)[rows]) {
    const Strides strides = call.b_strides;
    CUPOLA_EACH(i, 0, rows)
        x[i] = variant < 0
                   ? number(i == side)
                   : call.b[matrix * strides.matrix + i * strides.row + side * strides.column];
    substitute(lu, x);
}

extern "C" __global__ void __launch_bounds__(threads) cupola_solve(const Call call) {
    T x[rows];
    if constexpr (variant == 0) {
        const i64 matrix = thread_number() / call.groups, side = thread_number() % call.groups;
        if (matrix >= call.count)
            return;
        const Factors lu(call, matrix);
        if (side == 0)
            static_cast<i32 *>(call.out[0])[matrix] = lu.is_singular;
        if (side < call.sides) {
            solve_side(call, lu, matrix, side, x);
            CUPOLA_EACH(i, 0, rows)
                static_cast<T *>(call.out[1])[(matrix * rows + i) * call.sides + side] = x[i];
        }
    } else {
        constexpr int sides = variant > 0 ? variant : rows;
        using Box = Outbox<rows * sides, 1>;
        const Factors lu(call, own_matrix(call));
        store_one<i32>(call, 0, lu.is_singular);
#pragma unroll 1
        for (int side = 0; side < sides; side++) {
            solve_side(call, lu, own_matrix(call), side, x);
            CUPOLA_EACH(i, 0, rows)
                Box::of_thread(threadIdx.x)[i * sides + side] = x[i];
        }
        Box::send(call);
    }
}

} // namespace cupola::algo
