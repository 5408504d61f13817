// The scalars of a solver, which stay on the device. As in src/algo/sparse/solver.h.
#pragma once

#include "algo/sparse/common.cuh"
#include "cupola/combine.cuh"

namespace cupola::algo {

enum Outcome : i64 {
    running,
    reached,
    cycle_ended,
    breakdown,
    not_finite,
    bad_curvature,
    bad_weight
};

// Once the outcome is not `running`, the kernels of an iteration change nothing, so the host may
// queue more iterations than are needed.
struct Course {
    Outcome outcome;
    i64 iteration;
    i64 any_sign;      // cg: whether curvatures and weights may be negative
    i64 best_is_saved; // otherwise x itself is the best iterate
    double threshold, least_squares;
    double weight, step; // cg

    // The best iterate needs a copy only when a worse one is about to replace it.
    CUPOLA_INLINE bool must_save_before(double squares) const {
        return !(squares < least_squares) && !best_is_saved;
    }
};

constexpr int history_length = 256;

struct State {
    // Each process adds up its own part of these. In a . b, a is conjugated.
    double projection[2], partner_squares, image_squares; // see Projection
    double overlap[2];                                    // bicgstab: shadow . r
    double squares;                                       // r . r
    double weight;                                        // r . z
    double magnitude;                                     // the sum of |r|
    double unknowns;
    double curvature; // cg: p . A p
    // No kernel writes what its other blocks read: the residual's update passes the course on in
    // `relay`, and the direction's update passes it back.
    Course course, relay;
    double history[history_length]; // squares, in a ring
    u32 arrivals[2];
    double partials[1]; // four for each block

    // Counts an iterate whose residual has these squares.
    CUPOLA_INLINE void record(Course &course, double squares) {
        history[course.iteration++ % history_length] = squares;
        course.best_is_saved = !(squares < course.least_squares);
        course.least_squares = fmin(course.least_squares, squares);
    }
};

// Calls `visit` with the start of each chunk that is this block's. Kernels take turns to go
// backward, so that each starts on what the last one left in the cache.
template <int Chunk, class Position, class Visit>
CUPOLA_INLINE void for_chunks(Position count, bool backward, Visit visit) {
    const Position chunks = (count + Chunk - 1) / Chunk;
    for (Position chunk = blockIdx.x; chunk < chunks; chunk += gridDim.x)
        visit((backward ? chunks - 1 - chunk : chunk) * Chunk);
}

template <int Count> struct Sums {
    double parts[Count];

    CUPOLA_INLINE static Sums combine(Sums a, const Sums &b) {
#pragma unroll
        for (int k = 0; k < Count; k++)
            a.parts[k] += b.parts[k];
        return a;
    }

    // Adds over the grid, in an order that never varies. True in the thread that has the totals.
    CUPOLA_INLINE bool add_up(State *state) {
        *this = combine_row(*this, *this);
        if (gridDim.x > 1) {
            Sums *partials = (Sums *)state->partials;
            if (threadIdx.x == 0)
                partials[blockIdx.x] = *this;
            if (!Meeting{state->arrivals}.arrive_last(0, gridDim.x))
                return false;
            *this = {};
#pragma unroll 4
            for (u32 block = threadIdx.x; block < gridDim.x; block += threads)
                *this = combine(*this, partials[block]);
            *this = combine_row(*this, *this);
        }
        return threadIdx.x == 0;
    }
};

// The inner products of an operator's image with itself and with a partner, and the partner's own.
template <class V> struct Projection {
    Wide<V> across;
    double partner_squares, image_squares;

    CUPOLA_INLINE void add(V partner, V image) {
        add_inner(across, partner, image);
        partner_squares += real_inner(partner, partner);
        image_squares += real_inner(image, image);
    }

    CUPOLA_INLINE void add_up(State *state) const {
        Sums<2 + part_count<V>> sums = {partner_squares, image_squares};
        to_parts(across, &sums.parts[2]);
        if (sums.add_up(state)) {
            state->partner_squares = sums.parts[0];
            state->image_squares = sums.parts[1];
            to_parts(from_parts<Wide<V>>(&sums.parts[2]), state->projection);
        }
    }
};

} // namespace cupola::algo
