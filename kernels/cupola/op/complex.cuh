// The functions of complex numbers, with the branch cuts and special values of C's Annex G.
#pragma once

#include "cupola/op/math.cuh"

namespace cupola::op {

#define CUPOLA_COMPLEX_FUNCTION(name) template <class R> __device__ Complex<R> name(Complex<R> z)

template <class R> constexpr R ln2 = R(0.693147180559945309417);
template <class R> constexpr R half_pi = R(1.57079632679489661923);
// Beyond these, squares overflow, 1 is lost beside z * z, and exp overflows.
template <class R> constexpr R huge = R(sizeof(R) == 4 ? 1e18 : 1e150);
template <class R> constexpr R large = R(sizeof(R) == 4 ? 1e4 : 1e8);
template <class R> constexpr R large_exponent = R(sizeof(R) == 4 ? 80 : 700);

template <class R> CUPOLA_INLINE R infinity() {
    return R(__int_as_float(0x7f800000));
}

// A product in which an exact zero wins over infinity and NaN.
template <class R> CUPOLA_INLINE R scaled(R size, R factor) {
    return factor == 0 ? (::isnan(size) ? factor : ::copysign(R(1), size) * factor) : size * factor;
}

CUPOLA_COMPLEX_FUNCTION(times_i) {
    return {-z.im, z.re};
}

CUPOLA_COMPLEX_FUNCTION(over_i) {
    return {z.im, -z.re};
}

CUPOLA_COMPLEX_FUNCTION(round) {
    return {::rint(z.re), ::rint(z.im)};
}

CUPOLA_COMPLEX_FUNCTION(sign) {
    if (::isinf(z.re) != ::isinf(z.im) && !isnan(z))
        return {::isinf(z.re) ? sign(z.re) : R(0), ::isinf(z.im) ? sign(z.im) : R(0)};
    R size = abs(z);
    return size == 0 ? Complex<R>{0, 0} : Complex<R>{z.re / size, z.im / size};
}

CUPOLA_COMPLEX_FUNCTION(sqrt) {
    if (::isinf(z.im))
        return {infinity<R>(), z.im};
    if (z.re == 0 && z.im == 0)
        return {0, z.im};
    R largest = ::fmax(::fabs(z.re), ::fabs(z.im));
    R scale = largest > huge<R> ? R(0.5) : largest < 1 / huge<R> ? R(0x1p30) : R(1);
    R x = z.re * scale * scale, y = z.im * scale * scale;
    R major = ::sqrt((::fabs(x) + ::hypot(x, y)) / 2), minor = ::fabs(y) / (2 * major);
    if (z.re >= 0)
        return {major / scale, ::copysign(minor / scale, y)};
    return {minor / scale, ::copysign(major / scale, y)};
}

// e^x * (c + i s), which may be finite where e^x is not.
template <class R> __device__ Complex<R> grown(R x, R c, R s) {
    R part = ::exp(x > large_exponent<R> ? x / 2 : x), rest = x > large_exponent<R> ? part : R(1);
    return {scaled(rest, scaled(part, c)), scaled(rest, scaled(part, s))};
}

CUPOLA_COMPLEX_FUNCTION(exp) {
    if (::isinf(z.re) && !::isfinite(z.im))
        return z.re < 0 ? Complex<R>{0, 0} : Complex<R>{z.re, z.im - z.im};
    return grown(z.re, ::cos(z.im), ::sin(z.im));
}

CUPOLA_COMPLEX_FUNCTION(exp2) {
    return exp(Complex<R>{z.re * ln2<R>, z.im * ln2<R>});
}

CUPOLA_COMPLEX_FUNCTION(expm1) {
    Complex<R> whole = exp(z);
    if (!(::fabs(z.re) < 1) || (z.re == 0 && z.im == 0))
        return {whole.re - 1, whole.im};
    return {::expm1(z.re) * ::cos(z.im) - 2 * square(::sin(z.im / 2)), whole.im};
}

CUPOLA_COMPLEX_FUNCTION(log) {
    R size = abs(z), angle = ::atan2(z.im, z.re);
    R major = ::fmax(::fabs(z.re), ::fabs(z.im)), minor = ::fmin(::fabs(z.re), ::fabs(z.im));
    if (size > R(0.7) && size < R(1.5))
        return {::log1p((major - 1) * (major + 1) + minor * minor) / 2, angle};
    return {size > huge<R> ? ::log(::hypot(z.re / 2, z.im / 2)) + ln2<R> : ::log(size), angle};
}

CUPOLA_COMPLEX_FUNCTION(log1p) {
    if (abs(z) < R(0.5))
        return {::log1p(z.re * (2 + z.re) + z.im * z.im) / 2, ::atan2(z.im, 1 + z.re)};
    return log(Complex<R>{1 + z.re, z.im});
}

CUPOLA_COMPLEX_FUNCTION(log2) {
    z = log(z);
    return {z.re / ln2<R>, z.im / ln2<R>};
}

CUPOLA_COMPLEX_FUNCTION(log10) {
    z = log(z);
    return {z.re * R(0.434294481903251827651), z.im * R(0.434294481903251827651)};
}

template <class R> __device__ Complex<R> pow(Complex<R> a, Complex<R> b) {
    if (b.im == 0 && b.re == ::rint(b.re) && ::fabs(b.re) < 100) {
        Complex<R> power = whole_power(a, u64(::fabs(b.re)));
        return b.re < 0 ? reciprocal(power) : power;
    }
    if (a.re == 0 && a.im == 0 && b.re > 0)
        return {0, 0};
    return exp(multiply(b, log(a)));
}

// cosh(x) * c + i sinh(x) * s
template <class R> __device__ Complex<R> hyperbolic(R x, R c, R s) {
    if (::isinf(x) && ::isnan(c + s))
        return {infinity<R>(), c + s};
    if (::fabs(x) > large_exponent<R>)
        return grown(::fabs(x), c / 2, (x < 0 ? -s : s) / 2);
    return {scaled(::cosh(x), c), x == 0 ? scaled(s, x) : scaled(::sinh(x), s)};
}

CUPOLA_COMPLEX_FUNCTION(cosh) {
    return hyperbolic(z.re, ::cos(z.im), ::sin(z.im));
}

CUPOLA_COMPLEX_FUNCTION(sinh) {
    if (::isinf(z.re) && !::isfinite(z.im))
        return {z.re, z.im - z.im};
    Complex<R> swapped = hyperbolic(z.re, ::sin(z.im), ::cos(z.im));
    return {swapped.im, swapped.re};
}

CUPOLA_COMPLEX_FUNCTION(tanh) {
    if (::isinf(z.re) || (::fabs(z.re) > 22 && ::isfinite(z.im))) {
        R wave = ::isfinite(z.im) ? ::sin(z.im) * ::cos(z.im) : ::copysign(R(1), z.im);
        return {::copysign(R(1), z.re), 4 * wave * ::exp(-2 * ::fabs(z.re))};
    }
    if (z.im == 0 || z.re == 0)
        return {::tanh(z.re), ::tan(z.im)};
    R t = ::tan(z.im), beta = 1 + t * t, s = ::sinh(z.re), divisor = 1 + beta * s * s;
    return {beta * ::sqrt(1 + s * s) * s / divisor, t / divisor};
}

CUPOLA_COMPLEX_FUNCTION(sin) {
    return over_i(sinh(times_i(z)));
}

CUPOLA_COMPLEX_FUNCTION(cos) {
    return cosh(times_i(z));
}

CUPOLA_COMPLEX_FUNCTION(tan) {
    return over_i(tanh(times_i(z)));
}

CUPOLA_COMPLEX_FUNCTION(sinc) {
    Complex<R> angle = {pi<R> * z.re, pi<R> * z.im};
    return z.re == 0 && z.im == 0 ? Complex<R>{1, 0} : divide(sin(angle), angle);
}

// The inverse functions follow Kahan, "Branch Cuts for Complex Elementary Functions".
CUPOLA_COMPLEX_FUNCTION(acos) {
    if (abs(z) > large<R>)
        return {::atan2(::fabs(z.im), z.re), -::copysign(log(z).re + ln2<R>, z.im)};
    if (z.re == 0 && ::isnan(z.im))
        return {half_pi<R>, z.im};
    Complex<R> below = sqrt(Complex<R>{1 - z.re, -z.im}), above = sqrt(Complex<R>{1 + z.re, z.im});
    return {2 * ::atan2(below.re, above.re), ::asinh(above.re * below.im - above.im * below.re)};
}

CUPOLA_COMPLEX_FUNCTION(acosh) {
    Complex<R> angle = acos(z);
    return {::fabs(angle.im), ::copysign(angle.re, z.im)};
}

CUPOLA_COMPLEX_FUNCTION(asin) {
    if (abs(z) > large<R>)
        return {::atan2(z.re, ::fabs(z.im)), ::copysign(log(z).re + ln2<R>, z.im)};
    if (z.re == 0)
        return {z.re, ::asinh(z.im)};
    Complex<R> below = sqrt(Complex<R>{1 - z.re, -z.im}), above = sqrt(Complex<R>{1 + z.re, z.im});
    return {::atan2(z.re, below.re * above.re - below.im * above.im),
            ::asinh(below.re * above.im - below.im * above.re)};
}

CUPOLA_COMPLEX_FUNCTION(asinh) {
    return over_i(asin(times_i(z)));
}

CUPOLA_COMPLEX_FUNCTION(atanh) {
    R x = ::fabs(z.re), y = z.im, size = abs(z);
    if (size > huge<R>)
        return {::isinf(size) ? ::copysign(R(0), z.re) : z.re / size / size,
                ::isnan(y) ? y : ::copysign(half_pi<R>, y)};
    if (x == 0)
        return {z.re, ::atan(y)};
    R gap = ::hypot(1 - x, y);
    R re = gap < 1 / huge<R> ? (ln2<R> - ::log(gap)) / 2 : ::log1p(4 * x / gap / gap) / 4;
    return {::copysign(re, z.re), ::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

CUPOLA_COMPLEX_FUNCTION(atan) {
    return over_i(atanh(times_i(z)));
}

#undef CUPOLA_COMPLEX_FUNCTION

} // namespace cupola::op
