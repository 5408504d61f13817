// The frame of the products in which a thread owns whole rows. Settings: V, duty, thread_rows.
#pragma once

#include "algo/sparse/solver_state.cuh"

namespace cupola::algo {

// As cpl_product_duty.
enum { no_duty, follows_course, adds_curvature, adds_projection };

// As cpl_row_operands.
struct Operands {
    const V *x;
    V *y;
    State *state;
    const V *partner;
    i32 rows, columns;
};

// Whole warps call `product`, also for rows past the end.
template <class Product>
CUPOLA_INLINE void multiply_rows(const Operands &operands, Product product) {
    bool backward = false;
    if constexpr (duty != no_duty) {
        if (operands.state->course.outcome != running)
            return;
        backward = operands.state->course.iteration % 2;
    }
    Sums<1> curvature = {};
    Projection<V> projection = {};
    for_chunks<threads * thread_rows>(operands.rows, backward, [&](i32 first) {
        V sums[thread_rows], partners[thread_rows];
#pragma unroll
        for (int k = 0; k < thread_rows && duty == adds_projection; k++) {
            const i32 row = ::min(first + k * threads + i32(threadIdx.x), operands.rows - 1);
            partners[k] = load_cached(&operands.partner[row]);
        }
#pragma unroll
        for (int k = 0; k < thread_rows; k++)
            sums[k] = product(first + k * threads + i32(threadIdx.x));
#pragma unroll
        for (int k = 0; k < thread_rows; k++) {
            const i32 row = first + k * threads + threadIdx.x;
            if (row >= operands.rows)
                continue;
            operands.y[row] = sums[k];
            if constexpr (duty == adds_curvature)
                curvature.parts[0] += real_inner(load_cached(&operands.x[row]), sums[k]);
            if constexpr (duty == adds_projection)
                projection.add(partners[k], sums[k]);
        }
    });
    if constexpr (duty == adds_projection)
        projection.add_up(operands.state);
    if constexpr (duty == adds_curvature)
        if (curvature.add_up(operands.state))
            operands.state->curvature = curvature.parts[0];
}

} // namespace cupola::algo
