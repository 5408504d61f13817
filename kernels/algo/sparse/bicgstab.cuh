// The vector work of BiCGSTAB, with the settings of solver_vectors.cuh. The preconditioner M is on
// the right, so r is the residual of the system itself. An iteration is
//
//     y = M p,  u = A y,  alpha = (shadow . r) / (shadow . u),  s = r - alpha u
//     z = M s,  t = A z,  omega = (t . s) / (t . t),            r = s - omega t
//     x += alpha y + omega z,  p = r + beta (p - omega u)
#include "algo/sparse/solver_vectors.cuh"

namespace cupola::algo {

// Each is written by one kernel, for the later ones of the iteration.
struct Steps {
    c128 rho, alpha, omega;
    double shadow_norm;
};

// As in src/algo/sparse/bicgstab.c. With no preconditioner, y is p and z is s.
struct Bicgstab {
    Steps *steps;
    V *shadow, *s, *y, *z;
    const V *u;
};

// Between -1 and 1, with no pattern that a matrix could share.
CUPOLA_INLINE double noise(i64 at, i64 seed) {
    u64 bits = u64(at + 1) * 0x9e3779b97f4a7c15 + u64(seed);
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
    return double(i64(bits)) * 0x1p-63;
}

// p = r. So is the shadow, unless a `seed` asks for a random one.
CUPOLA_SPARSE_KERNEL cupola_bicgstab_begin(Vectors v, Bicgstab w, Course course, i64 seed) {
    Scalar overlap = {};
    for (i64 at = thread_number(); at < v.count; at += thread_count()) {
        const V r = v.p[at] = v.r[at];
        const V shadow = w.shadow[at] = seed ? convert<V>(noise(at, seed)) : r;
        if constexpr (scaled)
            w.y[at] = v.scale(at, r);
        add_inner(overlap, shadow, r);
    }
    Sums<2> sums = {};
    to_parts(overlap, sums.parts);
    if (sums.add_up(v.state)) {
        to_parts(from_parts<c128>(sums.parts), v.state->overlap);
        v.state->course = course;
    }
}

// For operators that do not add up the projection themselves.
CUPOLA_SPARSE_KERNEL cupola_bicgstab_project(State *state, const V *partner, const V *image,
                                             i64 count) {
    Projection<V> projection = {};
    sweep<2>(
        count, false, [&](i64 at, Loaded<2> &both) { both[0] = partner[at], both[1] = image[at]; },
        [&](i64, const Loaded<2> &both) { projection.add(both[0], both[1]); });
    projection.add_up(state);
}

// s = r - alpha u
CUPOLA_SPARSE_KERNEL cupola_bicgstab_half_step(Vectors v, Bicgstab w) {
    const State &state = *v.state;
    Course course = state.course;
    const bool was_running = course.outcome == running;
    const Scalar rho = from_parts<Scalar>(state.overlap);
    Scalar alpha = rho / from_parts<Scalar>(state.projection);
    // Such a step would leave no digit of r.
    const bool is_too_long =
        !(op::abs(alpha) * sqrt(state.image_squares) * precision < sqrt(state.squares));
    if (was_running && is_too_long) {
        course.outcome = isfinite(state.image_squares) ? breakdown : not_finite;
        alpha = {};
    }
    if (thread_number() == 0) {
        v.state->relay = course;
        *w.steps = {convert<c128>(rho), convert<c128>(alpha), {}, sqrt(state.partner_squares)};
    }
    // After a breakdown the operators still get s, so it must hold numbers.
    if (!was_running)
        return;
    const V step = convert<V>(-alpha);
    sweep<3>(
        v.count, course.iteration % 2 == 0,
        [&](i64 at, Loaded<3> &loaded) {
            loaded[0] = v.r[at];
            loaded[1] = w.u[at];
            loaded[2] = scaled ? v.scales[at] : V{};
        },
        [&](i64 at, const Loaded<3> &loaded) {
            const V s = w.s[at] = multiply_add(step, loaded[1], loaded[0]);
            if constexpr (scaled)
                w.z[at] = loaded[2] * s;
        });
}

// The step along t that leaves the least residual. Where t is at right angles to s, as with a
// skew-symmetric matrix, that is zero and would end the recurrence, so a longer one is taken.
CUPOLA_INLINE Scalar choose_omega(const State &state) {
    if (state.image_squares == 0)
        return {};
    const Scalar best = (1 / state.image_squares) * conjugate(from_parts<Scalar>(state.projection));
    const double longest = sqrt(state.partner_squares) / sqrt(state.image_squares);
    constexpr double least_cosine = 64 * precision, cosine_instead = 0.1;
    return op::abs(best) < least_cosine * longest ? convert<Scalar>(cosine_instead * longest)
                                                  : best;
}

// r = s - omega t, where t is q.
CUPOLA_SPARSE_KERNEL cupola_bicgstab_update_residual(Vectors v, Bicgstab w) {
    if (v.state->relay.outcome != running)
        return;
    const Scalar omega = choose_omega(*v.state);
    if (thread_number() == 0)
        w.steps->omega = convert<c128>(omega);
    const V step = convert<V>(-omega);
    Scalar overlap = {};
    Sums<1 + part_count<V>> sums = {};
    sweep<3>(
        v.count, v.state->relay.iteration % 2 == 0,
        [&](i64 at, Loaded<3> &loaded) {
            loaded[0] = w.s[at];
            loaded[1] = v.q[at];
            loaded[2] = w.shadow[at];
        },
        [&](i64 at, const Loaded<3> &loaded) {
            const V r = v.r[at] = multiply_add(step, loaded[1], loaded[0]);
            sums.parts[0] += real_inner(r, r);
            add_inner(overlap, loaded[2], r);
        });
    to_parts(overlap, &sums.parts[1]);
    if (sums.add_up(v.state)) {
        v.state->squares = sums.parts[0];
        to_parts(from_parts<Scalar>(&sums.parts[1]), v.state->overlap);
    }
}

CUPOLA_INLINE Outcome judge(const Course &course, const Steps &steps, Scalar rho, Scalar beta,
                            double squares) {
    if (!isfinite(squares))
        return not_finite;
    if (squares <= course.threshold)
        return reached;
    // Iterations often recover from a rho that has no correct digit, so only a far smaller one
    // counts.
    const bool has_vanished =
        op::abs(rho) <= precision * precision * steps.shadow_norm * sqrt(squares);
    const bool has_diverged = squares * (precision * precision) > course.least_squares;
    return has_vanished || has_diverged || !is_finite(convert<V>(beta)) ? breakdown : running;
}

// x += alpha y + omega z, and p = r + beta (p - omega u).
CUPOLA_SPARSE_KERNEL cupola_bicgstab_update_direction(Vectors v, Bicgstab w) {
    Course course = v.state->relay;
    if (course.outcome != running) {
        if (thread_number() == 0)
            v.state->course = course;
        return;
    }
    const Steps steps = *w.steps;
    const double squares = v.state->squares;
    const Scalar rho = from_parts<Scalar>(v.state->overlap);
    const Scalar turn =
        rho / convert<Scalar>(steps.rho) * convert<Scalar>(steps.alpha / steps.omega);
    const bool backward = course.iteration % 2, saves = course.must_save_before(squares);
    course.outcome = judge(course, steps, rho, turn, squares);
    const V alpha = convert<V>(steps.alpha), omega = convert<V>(steps.omega);
    const V beta = course.outcome == running ? convert<V>(turn) : V{};
    if (thread_number() == 0) {
        v.state->record(course, squares);
        v.state->course = course;
    }
    enum { x, y, z, r, p, u, scale, count };
    sweep<count>(
        v.count, backward,
        [&](i64 at, Loaded<count> &of) {
            of[x] = v.x[at], of[y] = w.y[at], of[z] = w.z[at];
            of[r] = v.r[at], of[p] = v.p[at], of[u] = w.u[at];
            of[scale] = scaled ? v.scales[at] : V{};
        },
        [&](i64 at, const Loaded<count> &of) {
            if (saves)
                v.best[at] = of[x];
            v.x[at] = multiply_add(omega, of[z], multiply_add(alpha, of[y], of[x]));
            const V next = v.p[at] = multiply_add(beta, multiply_add(-omega, of[u], of[p]), of[r]);
            if constexpr (scaled)
                w.y[at] = of[scale] * next;
        });
}

} // namespace cupola::algo
