// Jacobi's rotations, which eigh and svd apply to each pair of columns until none is needed.
#pragma once

#include "algo/linalg/tiny.cuh"

namespace cupola::algo {

// Convergence is quadratic, and takes fewer than ten.
constexpr int most_sweeps = 30;

// Makes the Hermitian matrix [[first, between], [between*, second]] diagonal.
struct Rotation {
    Real cosine;
    Real shift; // what `first` loses and `second` gains
    T sine;

    // The sweeps end because an element that is below rounding, or below `least` in a matrix that
    // has been scaled to a size near 1, is left alone.
    static CUPOLA_INLINE bool is_needed(Real first, Real second, T between, Real least) {
        const Real size = largest_part(between);
        return size > least && size > epsilon * ::sqrt(op::abs(first)) * ::sqrt(op::abs(second));
    }

    CUPOLA_INLINE Rotation(Real first, Real second, T between) {
        const Real size = op::abs(between), half = (second - first) / 2;
        const Real tangent = ::copysign(size / (op::abs(half) + ::hypot(half, size)), half);
        cosine = 1 / ::sqrt(1 + tangent * tangent);
        sine = between / size * (tangent * cosine);
        shift = tangent * size;
    }

    template <int height, int width>
    CUPOLA_INLINE void turn(T (&a)[height][width], int p, int q) const {
        CUPOLA_EACH(i, 0, height) {
            const T left = a[i][p], right = a[i][q];
            a[i][p] = left * cosine - right * conjugate(sine);
            a[i][q] = left * sine + right * cosine;
        }
    }
};

// Divides by a power of two that brings the largest element near 1, so that squares stay in range.
// Gives that power, or NaN if an element is not finite.
CUPOLA_INLINE Real normalise(Matrix &a) {
    Real largest = 0;
    CUPOLA_EACH(i, 0, rows)
        CUPOLA_EACH(j, 0, columns)
            largest = op::maximum(largest, largest_part(a[i][j]));
    constexpr int limit = sizeof(Real) == 4 ? 126 : 1022;
    const int exponent = ::max(-limit, ::min(::ilogb(largest), limit));
    const Real inverse = ::ldexp(Real(1), -exponent);
    CUPOLA_EACH(i, 0, rows)
        CUPOLA_EACH(j, 0, columns)
            a[i][j] = a[i][j] * inverse;
    return ::ldexp(Real(1), exponent) + (largest - largest);
}

template <int order> CUPOLA_INLINE void set_identity(T (&a)[order][order]) {
    CUPOLA_EACH(i, 0, order)
        CUPOLA_EACH(j, 0, order)
            a[i][j] = number(i == j);
}

template <int height>
CUPOLA_INLINE void swap_columns_if(bool condition, T (&a)[height][columns], int p, int q) {
    CUPOLA_EACH(i, 0, height)
        swap_if(condition, a[i][p], a[i][q]);
}

} // namespace cupola::algo
