// The frame of the products in which a thread owns whole rows. Settings: V, solving, thread_rows.
#pragma once

#include "algo/sparse/cg_state.cuh"

namespace cupola::algo {

// As cpl_row_operands.
struct Operands {
    const V *x;
    V *y;
    State *state;
    i32 rows, columns;
};

// Whole warps call `product`, also for rows past the end. For the solver this adds up x . y too.
template <class Product>
CUPOLA_INLINE void multiply_rows(const Operands &operands, Product product) {
    bool backward = false;
    if constexpr (solving) {
        if (operands.state->course.outcome != running)
            return;
        backward = operands.state->course.iteration % 2;
    }
    Sums<1> curvature = {};
    for_chunks<threads * thread_rows>(operands.rows, backward, [&](i32 first) {
        V sums[thread_rows];
#pragma unroll
        for (int k = 0; k < thread_rows; k++)
            sums[k] = product(first + k * threads + i32(threadIdx.x));
#pragma unroll
        for (int k = 0; k < thread_rows; k++) {
            const i32 row = first + k * threads + threadIdx.x;
            if (row >= operands.rows)
                continue;
            operands.y[row] = sums[k];
            if constexpr (solving)
                curvature.parts[0] += double(__ldg(&operands.x[row])) * sums[k];
        }
    });
    if constexpr (solving)
        if (curvature.add_up(operands.state))
            operands.state->curvature = curvature.parts[0];
}

} // namespace cupola::algo
