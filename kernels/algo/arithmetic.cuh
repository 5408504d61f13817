// Arithmetic that reads the same for real and complex numbers. `T{}` is the zero of either.
#pragma once

#include "cupola/op/basic.cuh"

namespace cupola::algo {

template <class T> using RealOf = decltype(op::real(T{}));

#define CUPOLA_COMPLEX_OPERATOR(sign, function)                                             \
    template <class R> CUPOLA_INLINE Complex<R> operator sign(Complex<R> a, Complex<R> b) { \
        return op::function(a, b);                                                          \
    }
CUPOLA_COMPLEX_OPERATOR(+, add)
CUPOLA_COMPLEX_OPERATOR(-, subtract)
CUPOLA_COMPLEX_OPERATOR(*, multiply)
CUPOLA_COMPLEX_OPERATOR(/, divide)
#undef CUPOLA_COMPLEX_OPERATOR

template <class R> CUPOLA_INLINE Complex<R> operator-(Complex<R> a) {
    return op::negative(a);
}

template <class R> CUPOLA_INLINE void operator+=(Complex<R> &a, Complex<R> b) {
    a = a + b;
}

template <class R> CUPOLA_INLINE Complex<R> operator*(R a, Complex<R> b) {
    return {a * b.re, a * b.im};
}

template <class R> CUPOLA_INLINE Complex<R> operator*(Complex<R> a, R b) {
    return {a.re * b, a.im * b};
}

template <class R> CUPOLA_INLINE Complex<R> operator/(Complex<R> a, R b) {
    return {a.re / b, a.im / b};
}

template <class R> CUPOLA_INLINE bool operator==(Complex<R> a, Complex<R> b) {
    return a.re == b.re && a.im == b.im;
}

template <class T> CUPOLA_INLINE T conjugate(T a) {
    if constexpr (is_complex<T>)
        return op::conj(a);
    else
        return a;
}

} // namespace cupola::algo
