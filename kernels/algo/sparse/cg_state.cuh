// The scalars of conjugate gradients, which stay on the device. As in src/algo/sparse/cg.h.
#pragma once

#include "algo/sparse/common.cuh"
#include "cupola/combine.cuh"

namespace cupola::algo {

enum Outcome : i64 { running, reached, not_finite, bad_curvature, bad_weight };

// Once the outcome is not `running`, the kernels of an iteration change nothing, so the host may
// queue more iterations than are needed.
struct Course {
    Outcome outcome;
    i64 iteration;
    i64 any_sign;      // whether curvatures and weights may be negative
    i64 best_is_saved; // otherwise x itself is the best iterate
    double threshold, least_squares, weight, step;
};

constexpr int history_length = 256;

struct State {
    // Each process adds up its own part of these five.
    double curvature; // p . A p
    double squares;   // r . r
    double weight;    // r . z
    double magnitude; // the sum of |r|
    double unknowns;
    // No kernel writes what its other blocks read: the residual's update passes the course on in
    // `relay`, and the direction's update passes it back.
    Course course, relay;
    double history[history_length]; // squares, in a ring
    u32 arrivals[2];
    double partials[1]; // three for each block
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

} // namespace cupola::algo
