// The functions of pycuda::complex<T>, with the branch cuts of C and NumPy.
#include <pycuda-complex.hpp>

#ifndef __CUPOLA_PYCUDA_COMPLEX_IMPL_HPP
#define __CUPOLA_PYCUDA_COMPLEX_IMPL_HPP

extern "C++" {
namespace pycuda {

template <class T> __CUPOLA_INLINE T real(const complex<T> &z) {
    return z._M_re;
}
template <class T> __CUPOLA_INLINE T imag(const complex<T> &z) {
    return z._M_im;
}
template <class T> __CUPOLA_INLINE T abs(const complex<T> &z) {
    return ::hypot(z._M_re, z._M_im);
}
template <class T> __CUPOLA_INLINE T arg(const complex<T> &z) {
    return ::atan2(z._M_im, z._M_re);
}
template <class T> __CUPOLA_INLINE T norm(const complex<T> &z) {
    return z._M_re * z._M_re + z._M_im * z._M_im;
}
template <class T> __CUPOLA_INLINE complex<T> conj(const complex<T> &z) {
    return complex<T>(z._M_re, -z._M_im);
}
template <class T> __CUPOLA_INLINE complex<T> polar(T radius, T angle = T()) {
    return complex<T>(radius * ::cos(angle), radius * ::sin(angle));
}

namespace detail {
// The functions of a circle are those of a hyperbola, turned by a quarter.
template <class T> __CUPOLA_INLINE complex<T> times_i(const complex<T> &z) {
    return complex<T>(-z._M_im, z._M_re);
}
template <class T> __CUPOLA_INLINE complex<T> over_i(const complex<T> &z) {
    return complex<T>(z._M_im, -z._M_re);
}
// Zero stays zero, even where the other factor has overflowed.
template <class T> __CUPOLA_INLINE T scale(T factor, T x) {
    return x == 0 ? ::copysign(T(1), factor) * x : factor * x;
}
} // namespace detail

template <class T> __CUPOLA_INLINE complex<T> exp(const complex<T> &z) {
    T radius = ::exp(z._M_re);
    return complex<T>(radius * ::cos(z._M_im), detail::scale(radius, ::sin(z._M_im)));
}
template <class T> __CUPOLA_INLINE complex<T> log(const complex<T> &z) {
    return complex<T>(::log(abs(z)), arg(z));
}
template <class T> __CUPOLA_INLINE complex<T> log10(const complex<T> &z) {
    return log(z) * 0.434294481903251827651;
}

template <class T> __CUPOLA_INLINE complex<T> sqrt(const complex<T> &z) {
    T x = z._M_re, y = z._M_im;
    if (::isinf(y) || (x == 0 && y == 0))
        return complex<T>(::fabs(y), y);
    T larger = ::sqrt(::fabs(x) / 2 + abs(z) / 2), smaller = ::fabs(y) / (2 * larger);
    return x >= 0 ? complex<T>(larger, ::copysign(smaller, y))
                  : complex<T>(smaller, ::copysign(larger, y));
}

// Whole powers are taken by multiplying, which keeps small cases exact.
template <class T> __CUPOLA_INLINE complex<T> pow(const complex<T> &z, int exponent) {
    complex<T> result(1), square = z;
    for (unsigned left = exponent < 0 ? 0u - exponent : exponent; left; left >>= 1) {
        if (left & 1)
            result *= square;
        square *= square;
    }
    return exponent < 0 ? 1 / result : result;
}
template <class A, class B>
__CUPOLA_INLINE detail::common<A, B> pow(const complex<A> &base, const complex<B> &exponent) {
    detail::common<A, B> z = base;
    B real = exponent._M_re;
    if (exponent._M_im == 0 && ::fabs(real) < 100 && real == int(real))
        return pow(z, int(real));
    return z == 0 && real > 0 ? z : exp(exponent * log(z));
}
template <class T, class R>
__CUPOLA_INLINE detail::with_real<R, complex<T>> pow(const complex<T> &z, R exponent) {
    return pow(z, complex<T>(T(exponent)));
}
template <class T, class R>
__CUPOLA_INLINE detail::with_real<R, complex<T>> pow(R base, const complex<T> &z) {
    return pow(complex<T>(T(base)), z);
}

template <class T> __CUPOLA_INLINE complex<T> sinh(const complex<T> &z) {
    return complex<T>(::sinh(z._M_re) * ::cos(z._M_im),
                      detail::scale(::cosh(z._M_re), ::sin(z._M_im)));
}
template <class T> __CUPOLA_INLINE complex<T> cosh(const complex<T> &z) {
    return complex<T>(::cosh(z._M_re) * ::cos(z._M_im),
                      detail::scale(::sinh(z._M_re), ::sin(z._M_im)));
}
template <class T> __CUPOLA_INLINE complex<T> tanh(const complex<T> &z) {
    T x = z._M_re, sine = ::sin(z._M_im), cosine = ::cos(z._M_im);
    if (::fabs(x) > 22)
        return complex<T>(::copysign(T(1), x), 4 * sine * cosine * ::exp(-2 * ::fabs(x)));
    T stretch = ::sinh(x);
    return complex<T>(stretch * ::cosh(x), sine * cosine) / (stretch * stretch + cosine * cosine);
}
template <class T> __CUPOLA_INLINE complex<T> sin(const complex<T> &z) {
    return detail::over_i(sinh(detail::times_i(z)));
}
template <class T> __CUPOLA_INLINE complex<T> cos(const complex<T> &z) {
    return cosh(detail::times_i(z));
}
template <class T> __CUPOLA_INLINE complex<T> tan(const complex<T> &z) {
    return detail::over_i(tanh(detail::times_i(z)));
}

// Kahan's forms: the roots of 1 - z and 1 + z lose no digits near the branch points.
template <class T> __CUPOLA_INLINE complex<T> asin(const complex<T> &z) {
    complex<T> below = sqrt(-z + 1), above = sqrt(z + 1);
    return complex<T>(::atan2(z._M_re, real(below * above)), ::asinh(imag(conj(below) * above)));
}
template <class T> __CUPOLA_INLINE complex<T> acos(const complex<T> &z) {
    complex<T> below = sqrt(-z + 1), above = sqrt(z + 1);
    return complex<T>(2 * ::atan2(below._M_re, above._M_re), ::asinh(imag(conj(above) * below)));
}
template <class T> __CUPOLA_INLINE complex<T> acosh(const complex<T> &z) {
    complex<T> below = sqrt(z - 1), above = sqrt(z + 1);
    return complex<T>(::asinh(real(conj(below) * above)), 2 * ::atan2(below._M_im, above._M_re));
}
template <class T> __CUPOLA_INLINE complex<T> asinh(const complex<T> &z) {
    return detail::over_i(asin(detail::times_i(z)));
}
template <class T> __CUPOLA_INLINE complex<T> atanh(const complex<T> &z) {
    T x = ::fabs(z._M_re), y = z._M_im;
    return complex<T>(::copysign(::log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, z._M_re),
                      ::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2);
}
template <class T> __CUPOLA_INLINE complex<T> atan(const complex<T> &z) {
    return detail::over_i(atanh(detail::times_i(z)));
}

} // namespace pycuda
}

#endif
