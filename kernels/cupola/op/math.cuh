// Division with remainder, shifts and the functions of real numbers, with NumPy's results.
#pragma once

#include "cupola/bad_index.cuh"
#include "cupola/op/basic.cuh"

namespace cupola::op {

// Each is float or double.
#define CUPOLA_LIBRARY_FUNCTION(name, function)                   \
    template <class... Real> CUPOLA_INLINE auto name(Real... x) { \
        return ::function(x...);                                  \
    }
#define CUPOLA_SAME_NAME(name) CUPOLA_LIBRARY_FUNCTION(name, name)
// clang-format off
CUPOLA_SAME_NAME(ceil) CUPOLA_SAME_NAME(floor) CUPOLA_SAME_NAME(trunc) CUPOLA_SAME_NAME(fabs)
CUPOLA_SAME_NAME(sqrt) CUPOLA_SAME_NAME(cbrt) CUPOLA_SAME_NAME(hypot)
CUPOLA_SAME_NAME(exp) CUPOLA_SAME_NAME(exp2) CUPOLA_SAME_NAME(expm1)
CUPOLA_SAME_NAME(log) CUPOLA_SAME_NAME(log1p) CUPOLA_SAME_NAME(log2) CUPOLA_SAME_NAME(log10)
CUPOLA_SAME_NAME(sin) CUPOLA_SAME_NAME(cos) CUPOLA_SAME_NAME(tan)
CUPOLA_SAME_NAME(asin) CUPOLA_SAME_NAME(acos) CUPOLA_SAME_NAME(atan) CUPOLA_SAME_NAME(atan2)
CUPOLA_SAME_NAME(sinh) CUPOLA_SAME_NAME(cosh) CUPOLA_SAME_NAME(tanh)
CUPOLA_SAME_NAME(asinh) CUPOLA_SAME_NAME(acosh) CUPOLA_SAME_NAME(atanh)
CUPOLA_SAME_NAME(erf) CUPOLA_SAME_NAME(erfc) CUPOLA_SAME_NAME(copysign)
CUPOLA_LIBRARY_FUNCTION(round, rint)
#undef CUPOLA_SAME_NAME
#undef CUPOLA_LIBRARY_FUNCTION

template <class T> CUPOLA_INLINE bool isinf(T a) {
    return ::isinf(real(a)) || ::isinf(imag(a));
}
// clang-format on

template <class T> CUPOLA_INLINE bool isfinite(T a) {
    return ::isfinite(real(a)) && ::isfinite(imag(a));
}

template <class T> CUPOLA_INLINE bool signbit(T a) {
    return bit_cast<Signed<T>>(a) < 0;
}

template <class T> CUPOLA_INLINE T sign(T a) {
    return isnan(a) ? a : T(int(T(0) < a) - int(less(a, T(0))));
}

// Dividing by zero gives zero, and dividing the lowest integer by -1 wraps.
template <class T> CUPOLA_INLINE T fmod(T a, T b) {
    if constexpr (is_float<T>)
        return ::fmod(a, b);
    else
        return b == 0 || (is_signed<T> && b == T(-1)) ? T(0) : T(a % b);
}

template <class T> CUPOLA_INLINE bool rounds_up(T truncated_remainder, T divisor) {
    return truncated_remainder != 0 && less(truncated_remainder, T(0)) != less(divisor, T(0));
}

template <class T> CUPOLA_INLINE T remainder(T a, T b) {
    T rest = fmod(a, b);
    if constexpr (is_float<T>)
        if (rest == 0)
            return ::copysign(T(0), b);
    return rounds_up(rest, b) ? T(rest + b) : rest;
}

template <class T> CUPOLA_INLINE T floor_divide(T a, T b) {
    T rest = fmod(a, b);
    if constexpr (is_float<T>) {
        if (b == 0)
            return a / b;
        T quotient = (a - rest) / b - T(rounds_up(rest, b));
        if (quotient == 0)
            return ::copysign(T(0), a / b);
        T whole = ::floor(quotient);
        return quotient - whole > T(0.5) ? whole + 1 : whole;
    } else {
        if (b == 0)
            return 0;
        return is_signed<T> && b == T(-1) ? negative(a) : T(a / b - T(rounds_up(rest, b)));
    }
}

template <class T> CUPOLA_INLINE T whole_power(T base, u64 exponent) {
    T result = convert<T>(1);
    for (; exponent; exponent >>= 1, base = square(base))
        if (exponent & 1)
            result = multiply(result, base);
    return result;
}

template <class T> CUPOLA_INLINE T pow(T a, T b) {
    if constexpr (is_float<T>)
        return ::pow(a, b);
    else
        return whole_power(a, u64(b));
}

// A negative exponent gives 0, and is reported if the element `exists`.
template <class T> CUPOLA_INLINE T checked_pow(T a, T b, u64 report, bool exists) {
    if (b >= 0)
        return pow(a, b);
    if (exists)
        report_fault(report, {b, negative_exponent});
    return 0;
}

template <class T> CUPOLA_INLINE T bitwise_left_shift(T a, T b) {
    return u64(b) < 8 * sizeof(T) ? T(Wrapping<T>(a) << b) : T(0);
}

template <class T> CUPOLA_INLINE T bitwise_right_shift(T a, T b) {
    return u64(b) < 8 * sizeof(T) ? T(a >> b) : less(a, T(0)) ? T(-1) : T(0);
}

template <class T> CUPOLA_INLINE T logaddexp(T a, T b) {
    if (a == b) // also equal infinities, whose difference is NaN
        return a + T(0.693147180559945309417);
    return maximum(a, b) + ::log1p(::exp(-::fabs(a - b)));
}

template <class T> constexpr T pi = T(3.14159265358979323846);

template <class T> CUPOLA_INLINE T deg2rad(T a) {
    return a * (pi<T> / 180);
}

template <class T> CUPOLA_INLINE T rad2deg(T a) {
    return a * (180 / pi<T>);
}

template <class T> CUPOLA_INLINE T sinc(T a) {
    T angle = pi<T> * a;
    return a == 0 ? T(1) : ::sin(angle) / angle;
}

template <class T> CUPOLA_INLINE T ldexp(T a, i64 exponent) {
    return ::ldexp(a, int(clip<i64>(exponent, -5000, 5000)));
}

template <class T> CUPOLA_INLINE T frexp_significand(T a) {
    int exponent;
    return ::frexp(a, &exponent);
}

template <class T> CUPOLA_INLINE i32 frexp_exponent(T a) {
    int exponent;
    ::frexp(a, &exponent);
    return exponent;
}

template <class T> CUPOLA_INLINE T modf_fraction(T a) {
    return ::copysign(::isinf(a) ? T(0) : a - ::trunc(a), a);
}

template <class T> CUPOLA_INLINE T nextafter(T a, T b) {
    if constexpr (is_narrow_float<T>) {
        using Bits = decltype(a.bits);
        if (a != a || b != b || a == b)
            return a != a ? a : b;
        if (a == 0)
            return bit_cast<T>(Bits((b.bits & (1 << (8 * sizeof(T) - 1))) | 1));
        return bit_cast<T>(Bits(a.bits + ((a < b) == (a > 0) ? 1 : -1)));
    } else {
        return ::nextafter(a, b);
    }
}

} // namespace cupola::op
