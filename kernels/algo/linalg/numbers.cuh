// Lets one text serve real and complex matrices. Settings: T.
#pragma once

#include "cupola/op/basic.cuh"

namespace cupola::algo {

using Real = decltype(op::real(T()));
constexpr Real epsilon = sizeof(Real) == 4 ? 0x1p-23 : 0x1p-52;

template <class R> CUPOLA_INLINE Complex<R> operator+(Complex<R> a, Complex<R> b) {
    return op::add(a, b);
}
template <class R> CUPOLA_INLINE Complex<R> operator-(Complex<R> a, Complex<R> b) {
    return op::subtract(a, b);
}
template <class R> CUPOLA_INLINE Complex<R> operator*(Complex<R> a, Complex<R> b) {
    return op::multiply(a, b);
}
template <class R> CUPOLA_INLINE Complex<R> operator/(Complex<R> a, Complex<R> b) {
    return op::divide(a, b);
}
template <class R> CUPOLA_INLINE Complex<R> operator*(Complex<R> a, R b) {
    return {a.re * b, a.im * b};
}
template <class R> CUPOLA_INLINE Complex<R> operator/(Complex<R> a, R b) {
    return {a.re / b, a.im / b};
}

template <class U> CUPOLA_INLINE U conjugate(U x) {
    if constexpr (is_complex<U>)
        return op::conj(x);
    else
        return x;
}

CUPOLA_INLINE T number(Real x) {
    return convert<T>(x);
}

CUPOLA_INLINE Real squared(T x) {
    return op::real(x * conjugate(x));
}

// The larger of the parts' magnitudes, or NaN. It cannot overflow, as abs() can.
CUPOLA_INLINE Real largest_part(T x) {
    return op::maximum(op::abs(op::real(x)), op::abs(Real(op::imag(x))));
}

template <class U> CUPOLA_INLINE void swap_if(bool condition, U &a, U &b) {
    const U former = a;
    a = condition ? b : a;
    b = condition ? former : b;
}

} // namespace cupola::algo
