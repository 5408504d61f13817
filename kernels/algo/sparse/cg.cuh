// The vector work of conjugate gradients, with the settings of solver_vectors.cuh. Its scalars are
// real also for a complex matrix, since that is Hermitian.
#include "algo/sparse/solver_vectors.cuh"

namespace cupola::algo {

// Without scales, z may be r itself.
CUPOLA_INLINE V preconditioned(const Vectors &v, i64 at) {
    return scaled ? v.scales[at] * v.r[at] : v.z[at];
}

CUPOLA_INLINE Outcome judge(const Course &course, double product, Outcome if_bad) {
    if (!isfinite(product))
        return not_finite;
    return product > 0 || (course.any_sign && product < 0) ? running : if_bad;
}

CUPOLA_SPARSE_KERNEL cupola_cg_dot(State *state, const V *a, const V *b, i64 count, double *total) {
    Sums<1> sum = {};
    sweep<2>(
        count, false, [&](i64 at, Loaded<2> &both) { both[0] = a[at], both[1] = b[at]; },
        [&](i64, const Loaded<2> &both) { sum.parts[0] += real_inner(both[0], both[1]); });
    if (sum.add_up(state))
        *total = sum.parts[0];
}

// p = z
CUPOLA_SPARSE_KERNEL cupola_cg_begin(Vectors v, Course course) {
    for (i64 at = thread_number(); at < v.count; at += thread_count())
        v.p[at] = preconditioned(v, at);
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

    const Real step = Real(course.step);
    Sums<1 + scaled> sums = {};
    sweep<3>(
        v.count, course.iteration % 2 == 0,
        [&](i64 at, Loaded<3> &loaded) {
            loaded[0] = v.r[at];
            loaded[1] = v.q[at];
            loaded[2] = scaled ? v.scales[at] : V{};
        },
        [&](i64 at, const Loaded<3> &loaded) {
            const V r = v.r[at] = multiply_add(-step, loaded[1], loaded[0]);
            sums.parts[0] += real_inner(r, r);
            if constexpr (scaled)
                sums.parts[scaled] += real_inner(r, loaded[2] * r);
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
    const Real step = Real(course.step), turn = Real(weight / course.weight);
    const bool backward = course.iteration % 2, saves = course.must_save_before(squares);
    if (thread_number() == 0) {
        v.state->record(course, squares);
        course.weight = weight;
        course.outcome = squares <= course.threshold ? reached : judge(course, weight, bad_weight);
        v.state->course = course;
    }
    sweep<3>(
        v.count, backward,
        [&](i64 at, Loaded<3> &loaded) {
            loaded[0] = v.x[at];
            loaded[1] = v.p[at];
            loaded[2] = preconditioned(v, at);
        },
        [&](i64 at, const Loaded<3> &loaded) {
            if (saves)
                v.best[at] = loaded[0];
            v.x[at] = multiply_add(step, loaded[1], loaded[0]);
            v.p[at] = multiply_add(turn, loaded[1], loaded[2]);
        });
}

} // namespace cupola::algo
