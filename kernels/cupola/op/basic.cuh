// Arithmetic, comparisons and logic, with NumPy's results. Operands have one type.
#pragma once

#include "cupola/types.cuh"

namespace cupola::op {

// Signed overflow must wrap, so integers compute as unsigned.
template <class T> using Wrapping = choose<is_integer<T>, Unsigned<T>, T>;

// Generated kernels call neither of these, but code that is made from the table of operations does.
template <class T> CUPOLA_INLINE T copy(T a) {
    return a;
}
template <class T> CUPOLA_INLINE T positive(T a) {
    return a;
}

template <class T> CUPOLA_INLINE T add(T a, T b) {
    if constexpr (is_complex<T>)
        return {a.re + b.re, a.im + b.im};
    else
        return T(Wrapping<T>(a) + Wrapping<T>(b));
}

template <class T> CUPOLA_INLINE T subtract(T a, T b) {
    if constexpr (is_complex<T>)
        return {a.re - b.re, a.im - b.im};
    else
        return T(Wrapping<T>(a) - Wrapping<T>(b));
}

template <class T> CUPOLA_INLINE T multiply(T a, T b) {
    if constexpr (is_complex<T>)
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    else
        return T(Wrapping<T>(a) * Wrapping<T>(b));
}

template <class T> CUPOLA_INLINE T divide(T a, T b) {
    if constexpr (is_complex<T>) {
        // Smith's method, which does not overflow on the way.
        if (b.re == 0 && b.im == 0)
            return {a.re / ::fabs(b.re), a.im / ::fabs(b.re)};
        if (::fabs(b.re) >= ::fabs(b.im)) {
            auto ratio = b.im / b.re, scale = 1 / (b.re + b.im * ratio);
            return {(a.re + a.im * ratio) * scale, (a.im - a.re * ratio) * scale};
        }
        auto ratio = b.re / b.im, scale = 1 / (b.im + b.re * ratio);
        return {(a.re * ratio + a.im) * scale, (a.im * ratio - a.re) * scale};
    } else {
        return T(a / b);
    }
}

template <class T> CUPOLA_INLINE T negative(T a) {
    if constexpr (is_complex<T>)
        return {-a.re, -a.im};
    else
        return T(-Wrapping<T>(a));
}

template <class T> CUPOLA_INLINE T square(T a) {
    return multiply(a, a);
}

template <class T> CUPOLA_INLINE T reciprocal(T a) {
    if constexpr (is_integer<T>)
        return a == 1 || (is_signed<T> && a == T(-1)) ? a : T(0);
    else
        return divide(convert<T>(1), a);
}

template <class T> CUPOLA_INLINE auto abs(T a) {
    if constexpr (is_complex<T>)
        return ::hypot(a.re, a.im);
    else if constexpr (is_float<T>)
        return T(::fabs(+a));
    else if constexpr (is_signed<T>)
        return a < 0 ? negative(a) : a;
    else
        return a;
}

template <class Real> CUPOLA_INLINE Complex<Real> conj(Complex<Real> a) {
    return {a.re, -a.im};
}

template <class T> CUPOLA_INLINE auto real(T a) {
    if constexpr (is_complex<T>)
        return a.re;
    else
        return a;
}

template <class T> CUPOLA_INLINE auto imag(T a) {
    if constexpr (is_complex<T>)
        return a.im;
    else
        return T(0);
}

template <class T> CUPOLA_INLINE bool isnan(T a) {
    return real(a) != real(a) || imag(a) != imag(a);
}

template <class T> CUPOLA_INLINE bool equal(T a, T b) {
    return real(a) == real(b) && imag(a) == imag(b);
}

// Complex numbers are ordered by their real parts first.
template <class T> CUPOLA_INLINE bool less(T a, T b) {
    if constexpr (is_complex<T>)
        return !isnan(a) && !isnan(b) && (a.re < b.re || (a.re == b.re && a.im < b.im));
    else
        return a < b;
}

// No type holds both of these, and NumPy compares them exactly.
CUPOLA_INLINE bool equal(i64 a, u64 b) {
    return a >= 0 && u64(a) == b;
}
CUPOLA_INLINE bool equal(u64 a, i64 b) {
    return equal(b, a);
}
CUPOLA_INLINE bool less(i64 a, u64 b) {
    return a < 0 || u64(a) < b;
}
CUPOLA_INLINE bool less(u64 a, i64 b) {
    return b > 0 && a < u64(b);
}

template <class A, class B> CUPOLA_INLINE bool not_equal(A a, B b) {
    return !equal(a, b);
}
template <class A, class B> CUPOLA_INLINE bool less_equal(A a, B b) {
    return less(a, b) | equal(a, b);
}
template <class A, class B> CUPOLA_INLINE bool greater(A a, B b) {
    return less(b, a);
}
template <class A, class B> CUPOLA_INLINE bool greater_equal(A a, B b) {
    return less_equal(b, a);
}

template <class T> CUPOLA_INLINE T where(bool condition, T a, T b) {
    return condition ? a : b;
}

// These two pass a NaN on; fmax and fmin prefer a number.
template <class T> CUPOLA_INLINE T maximum(T a, T b) {
    return where(less(b, a) | isnan(a), a, b);
}
template <class T> CUPOLA_INLINE T minimum(T a, T b) {
    return where(less(a, b) | isnan(a), a, b);
}
template <class T> CUPOLA_INLINE T fmax(T a, T b) {
    return where(less(b, a) | isnan(b), a, b);
}
template <class T> CUPOLA_INLINE T fmin(T a, T b) {
    return where(less(a, b) | isnan(b), a, b);
}
template <class T> CUPOLA_INLINE T clip(T a, T low, T high) {
    return minimum(maximum(a, low), high);
}

template <class T> CUPOLA_INLINE T bitwise_and(T a, T b) {
    return T(a & b);
}
template <class T> CUPOLA_INLINE T bitwise_or(T a, T b) {
    return T(a | b);
}
template <class T> CUPOLA_INLINE T bitwise_xor(T a, T b) {
    return T(a ^ b);
}
template <class T> CUPOLA_INLINE T bitwise_invert(T a) {
    if constexpr (is_same<T, bool>)
        return !a;
    else
        return T(~a);
}

CUPOLA_INLINE bool logical_and(bool a, bool b) {
    return a && b;
}
CUPOLA_INLINE bool logical_or(bool a, bool b) {
    return a | b;
}
CUPOLA_INLINE bool logical_xor(bool a, bool b) {
    return a != b;
}
CUPOLA_INLINE bool logical_not(bool a) {
    return !a;
}

} // namespace cupola::op
