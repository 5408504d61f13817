// Finds the interval between ascending edges that holds a value. It guesses as if they were evenly
// spaced, and searches if the edges say otherwise. So even ones cost two loads, and all are exact.
#pragma once

#include "cupola/types.cuh"

namespace cupola::algo {

template <class Edge> struct Intervals {
    using Real = choose<is_same<Edge, float>, float, double>;

    const Edge *edges;
    int count; // one less than that of the edges
    Edge lowest, highest;
    Real scale;

    CUPOLA_INLINE void set(const Edge *given, int intervals) {
        edges = given;
        count = intervals;
        lowest = edges[0];
        highest = edges[count];
        scale = count / (Real(highest) - Real(lowest));
    }

    CUPOLA_INLINE bool cover(Edge x) const {
        return x >= lowest && !(x > highest);
    }

    // The last interval whose left edge is at most x, which they must cover.
    CUPOLA_INLINE int find(Edge x) const {
        // The conversion saturates, and makes some number of a NaN.
        const float place = float((Real(x) - Real(lowest)) * scale);
        const int guess = ::max(0, ::min(__float2int_rz(place), count - 1));
        const bool reached = edges[guess] <= x, passed = edges[guess + 1] <= x;
        if (reached && !passed)
            return guess;
        int low = reached ? ::min(guess + 1, count - 1) : 0, high = reached ? count - 1 : guess - 1;
        // Rounding puts a guess off by one, so the neighbour comes first.
#pragma unroll 1
        for (int middle = reached ? low + 1 : high; low < high; middle = high - (high - low) / 2) {
            if (edges[middle] <= x)
                low = middle;
            else
                high = middle - 1;
        }
        return low;
    }
};

} // namespace cupola::algo
