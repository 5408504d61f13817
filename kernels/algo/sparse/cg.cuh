// The vector work of conjugate gradients. Settings: V, items, scaled.
//
// z is the preconditioned residual: scales * r if `scaled`, and otherwise a vector that may be r.
// Sums are in double precision whatever V is.
#include "algo/sparse/cg_state.cuh"

namespace cupola::algo {

// As in src/algo/sparse/cg_iteration.c.
struct Vectors {
    State *state;
    V *x, *r, *p, *best;
    const V *b, *q, *z, *scales;
    i64 count;

    CUPOLA_INLINE V preconditioned(i64 at) const {
        return scaled ? scales[at] * r[at] : z[at];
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

CUPOLA_INLINE Outcome judge(const Course &course, double product, Outcome if_bad) {
    if (!isfinite(product))
        return not_finite;
    return product > 0 || (course.any_sign && product < 0) ? running : if_bad;
}

// r = b - q, where a null q is zero.
CUPOLA_SPARSE_KERNEL cupola_cg_residual(Vectors v) {
    Sums<3> sums = {};
    for (i64 at = thread_number(); at < v.count; at += thread_count()) {
        const V r = v.r[at] = v.q ? v.b[at] - v.q[at] : v.b[at];
        sums.parts[0] += double(r) * r;
        sums.parts[1] += double(r) * (scaled ? v.scales[at] * r : r);
        sums.parts[2] += fabs(r);
    }
    if (sums.add_up(v.state)) {
        v.state->squares = sums.parts[0];
        v.state->weight = sums.parts[1];
        v.state->magnitude = sums.parts[2];
        v.state->unknowns = double(v.count);
    }
}

CUPOLA_SPARSE_KERNEL cupola_cg_dot(State *state, const V *a, const V *b, i64 count, double *total) {
    Sums<1> sum = {};
    sweep<2>(
        count, false, [&](i64 at, Loaded<2> &both) { both[0] = a[at], both[1] = b[at]; },
        [&](i64, const Loaded<2> &both) { sum.parts[0] += double(both[0]) * both[1]; });
    if (sum.add_up(state))
        *total = sum.parts[0];
}

// p = z
CUPOLA_SPARSE_KERNEL cupola_cg_begin(Vectors v, Course course) {
    for (i64 at = thread_number(); at < v.count; at += thread_count())
        v.p[at] = v.preconditioned(at);
    if (thread_number() == 0) {
        course.weight = v.state->weight;
        course.outcome = judge(course, course.weight, bad_weight);
        v.state->course = course;
    }
}

// r -= step * q
CUPOLA_SPARSE_KERNEL cupola_cg_update_residual(Vectors v) {
    Course course = v.state->course;
    const double curvature = v.state->curvature;
    if (course.outcome == running)
        course.outcome = judge(course, curvature, bad_curvature);
    course.step = course.weight / curvature;
    if (thread_number() == 0)
        v.state->relay = course;
    if (course.outcome != running)
        return;

    const V step = V(course.step);
    Sums<1 + scaled> sums = {};
    sweep<3>(
        v.count, course.iteration % 2 == 0,
        [&](i64 at, Loaded<3> &loaded) {
            loaded[0] = v.r[at];
            loaded[1] = v.q[at];
            loaded[2] = scaled ? v.scales[at] : 1;
        },
        [&](i64 at, const Loaded<3> &loaded) {
            const V r = v.r[at] = fma(-step, loaded[1], loaded[0]);
            sums.parts[0] += double(r) * r;
            if constexpr (scaled)
                sums.parts[scaled] += double(r) * (loaded[2] * r);
        });
    if (sums.add_up(v.state)) {
        v.state->squares = sums.parts[0];
        v.state->weight = sums.parts[scaled];
    }
}

// x += step * p, which waits until here because p is read anyway, and p = z + turn * p.
CUPOLA_SPARSE_KERNEL cupola_cg_update_direction(Vectors v) {
    Course course = v.state->relay;
    const double squares = v.state->squares, weight = v.state->weight;
    if (course.outcome != running) {
        if (thread_number() == 0)
            v.state->course = course;
        return;
    }
    const V step = V(course.step), turn = V(weight / course.weight);
    const bool backward = course.iteration % 2, improves = squares < course.least_squares;
    // The best iterate needs a copy only when a worse one is about to replace it.
    const bool saves = !improves && !course.best_is_saved;
    if (thread_number() == 0) {
        v.state->history[course.iteration++ % history_length] = squares;
        course.best_is_saved = !improves;
        course.least_squares = fmin(course.least_squares, squares);
        course.weight = weight;
        course.outcome = squares <= course.threshold ? reached : judge(course, weight, bad_weight);
        v.state->course = course;
    }
    sweep<3>(
        v.count, backward,
        [&](i64 at, Loaded<3> &loaded) {
            loaded[0] = v.x[at];
            loaded[1] = v.p[at];
            loaded[2] = v.preconditioned(at);
        },
        [&](i64 at, const Loaded<3> &loaded) {
            if (saves)
                v.best[at] = loaded[0];
            v.x[at] = fma(step, loaded[1], loaded[0]);
            v.p[at] = fma(turn, loaded[1], loaded[2]);
        });
}

} // namespace cupola::algo
