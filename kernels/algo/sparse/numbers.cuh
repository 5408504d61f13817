// The products, sums and loads of the sparse kernels, for real and complex numbers alike.
#pragma once

#include "algo/arithmetic.cuh"

namespace cupola::algo {

// The same kind of number in double precision.
template <class T> using Wide = choose<is_complex<T>, c128, double>;
// What an entry of type T becomes to multiply a V. A real one stays real, which halves the work.
template <class T, class V> using Factor = choose<is_complex<T>, V, RealOf<V>>;

template <class T> CUPOLA_INLINE Wide<T> widen(T a) {
    return convert<Wide<T>>(a);
}

template <class T> CUPOLA_INLINE bool is_finite(T a) {
    return isfinite(op::real(a)) && isfinite(op::imag(a));
}

// a * b + c. Only `a` may be real where the others are complex.
template <class A, class T> CUPOLA_INLINE T multiply_add(A a, T b, T c) {
    if constexpr (is_complex<A>)
        return {fma(a.re, b.re, fma(-a.im, b.im, c.re)), fma(a.re, b.im, fma(a.im, b.re, c.im))};
    else if constexpr (is_complex<T>)
        return {fma(a, b.re, c.re), fma(a, b.im, c.im)};
    else
        return fma(a, b, c);
}

// Adds a term of the inner product of two vectors, in which the first is conjugated.
template <class T> CUPOLA_INLINE void add_inner(Wide<T> &sum, T a, T b) {
    sum = multiply_add(conjugate(widen(a)), widen(b), sum);
}

// The real part of such a term.
template <class T> CUPOLA_INLINE double real_inner(T a, T b) {
    if constexpr (is_complex<T>)
        return double(a.re) * b.re + double(a.im) * b.im;
    else
        return double(a) * b;
}

// From a real part, and an imaginary one after it if T has one.
template <class T> CUPOLA_INLINE T from_parts(const double *parts) {
    if constexpr (is_complex<T>)
        return convert<T>(c128{parts[0], parts[1]});
    else
        return T(parts[0]);
}

template <class T> CUPOLA_INLINE void to_parts(T a, double *parts) {
    parts[0] = op::real(a);
    if constexpr (is_complex<T>)
        parts[1] = a.im;
}

template <class T> constexpr int part_count = 1 + is_complex<T>;

// The type that CUDA's loads know a T as.
template <class T>
using Native = choose<is_same<T, c64>, float2, choose<is_same<T, c128>, double2, T>>;

// For data that other threads read too.
template <class T> CUPOLA_INLINE T load_cached(const T *place) {
    return bit_cast<T>(__ldg((const Native<T> *)place));
}

// For data that is read once, and should leave the cache to the other kind.
template <class T> CUPOLA_INLINE T load_once(const T *place) {
    return bit_cast<T>(__ldcs((const Native<T> *)place));
}

} // namespace cupola::algo
