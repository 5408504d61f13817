// The vector work that the solvers share. Settings: V, items, scaled.
//
// If `scaled`, the preconditioner is the diagonal `scales`, which the kernels apply as they go.
// Sums are in double precision whatever V is.
#pragma once

#include "algo/sparse/solver_state.cuh"

namespace cupola::algo {

using Real = RealOf<V>;
using Scalar = Wide<V>;

constexpr double precision = is_same<Real, float> ? 0x1p-23 : 0x1p-52;

// As cpl_solver_vectors. q is an image under the matrix, and z one under the preconditioner.
struct Vectors {
    State *state;
    V *x, *r, *p, *best;
    const V *b, *q, *z, *scales;
    i64 count;

    CUPOLA_INLINE V scale(i64 at, V value) const {
        return scaled ? scales[at] * value : value;
    }
};

template <int Count> using Loaded = V[Count];

// Loads all of a thread's items before it stores any, so that the loads are in flight together.
template <int Count, class Load, class Store>
CUPOLA_INLINE void sweep(i64 count, bool backward, Load load, Store store) {
    for_chunks<threads * items>(count, backward, [&](i64 first) {
        first += threadIdx.x;
        Loaded<Count> loaded[items];
#pragma unroll
        for (int k = 0; k < items; k++)
            if (first + k * threads < count)
                load(first + k * threads, loaded[k]);
#pragma unroll
        for (int k = 0; k < items; k++)
            if (first + k * threads < count)
                store(first + k * threads, loaded[k]);
    });
}

// r = b - q, where a null q is zero.
CUPOLA_SPARSE_KERNEL cupola_solver_residual(Vectors v) {
    Sums<3> sums = {};
    for (i64 at = thread_number(); at < v.count; at += thread_count()) {
        const V r = v.r[at] = v.q ? v.b[at] - v.q[at] : v.b[at];
        sums.parts[0] += real_inner(r, r);
        sums.parts[1] += real_inner(r, v.scale(at, r));
        sums.parts[2] += op::abs(r);
    }
    if (sums.add_up(v.state)) {
        v.state->squares = sums.parts[0];
        v.state->weight = sums.parts[1];
        v.state->magnitude = sums.parts[2];
        v.state->unknowns = double(v.count);
    }
}

} // namespace cupola::algo
