// What <cmath>, <cstdint>, <algorithm> and their kin give device code under nvcc: names in std, and
// math functions that take integers or mixed types.
#if !defined(__CUPOLA_STD_H) && defined(__CUDACC_RTC__)
#define __CUPOLA_STD_H

#include <cupola-math.h>
#include <cupola-prelude.h>

extern "C++" {

#define __CUPOLA_STD(name) \
    namespace std {        \
    using ::name;          \
    }
#define __CUPOLA_UNARY(Result, name)                             \
    template <__CUPOLA_INTEGER(T)> __device__ Result name(T x) { \
        return name((double)x);                                  \
    }                                                            \
    __CUPOLA_STD(name)
#define __CUPOLA_SCALING(name, Exponent)                                     \
    template <__CUPOLA_INTEGER(T)> __device__ double name(T x, Exponent e) { \
        return name((double)x, e);                                           \
    }                                                                        \
    __CUPOLA_STD(name)
#define __CUPOLA_COMPARISON(name, test)                                                \
    template <__CUPOLA_NUMBER(A), __CUPOLA_NUMBER(B)> __device__ bool name(A a, B b) { \
        return test;                                                                   \
    }                                                                                  \
    __CUPOLA_STD(name)

template <__CUPOLA_NUMBER(T)> __device__ int fpclassify(T x) {
    double size = fabs((double)x), least = sizeof x == sizeof(float) ? FLT_MIN : DBL_MIN;
    return x != x           ? FP_NAN
           : size > DBL_MAX ? FP_INFINITE
           : size >= least  ? FP_NORMAL
           : size > 0       ? FP_SUBNORMAL
                            : FP_ZERO;
}
template <__CUPOLA_NUMBER(T)> __device__ bool isnormal(T x) {
    return fpclassify(x) == FP_NORMAL;
}

namespace std {
template <class T> __device__ const T &min(const T &a, const T &b) {
    return b < a ? b : a;
}
template <class T> __device__ const T &max(const T &a, const T &b) {
    return a < b ? b : a;
}
} // namespace std

// clang-format off
__CUPOLA_UNARY(double, acos) __CUPOLA_UNARY(double, acosh) __CUPOLA_UNARY(double, asin)
__CUPOLA_UNARY(double, asinh) __CUPOLA_UNARY(double, atan) __CUPOLA_UNARY(double, atanh)
__CUPOLA_UNARY(double, cbrt) __CUPOLA_UNARY(double, ceil) __CUPOLA_UNARY(double, cos)
__CUPOLA_UNARY(double, cosh) __CUPOLA_UNARY(double, erf) __CUPOLA_UNARY(double, erfc)
__CUPOLA_UNARY(double, exp) __CUPOLA_UNARY(double, exp2) __CUPOLA_UNARY(double, expm1)
__CUPOLA_UNARY(double, fabs) __CUPOLA_UNARY(double, floor) __CUPOLA_UNARY(double, lgamma)
__CUPOLA_UNARY(double, log) __CUPOLA_UNARY(double, log10) __CUPOLA_UNARY(double, log1p)
__CUPOLA_UNARY(double, log2) __CUPOLA_UNARY(double, logb) __CUPOLA_UNARY(double, nearbyint)
__CUPOLA_UNARY(double, rint) __CUPOLA_UNARY(double, round) __CUPOLA_UNARY(double, sin)
__CUPOLA_UNARY(double, sinh) __CUPOLA_UNARY(double, sqrt) __CUPOLA_UNARY(double, tan)
__CUPOLA_UNARY(double, tanh) __CUPOLA_UNARY(double, tgamma) __CUPOLA_UNARY(double, trunc)
__CUPOLA_UNARY(bool, isfinite) __CUPOLA_UNARY(bool, isinf) __CUPOLA_UNARY(bool, isnan)
__CUPOLA_UNARY(bool, signbit) __CUPOLA_UNARY(int, ilogb) __CUPOLA_UNARY(long, lrint)
__CUPOLA_UNARY(long, lround) __CUPOLA_UNARY(long long, llrint) __CUPOLA_UNARY(long long, llround)
__CUPOLA_SCALING(frexp, int *) __CUPOLA_SCALING(ldexp, int) __CUPOLA_SCALING(scalbn, int)
__CUPOLA_SCALING(scalbln, long)
__CUPOLA_COMPARISON(isgreater, a > b) __CUPOLA_COMPARISON(isgreaterequal, a >= b)
__CUPOLA_COMPARISON(isless, a < b) __CUPOLA_COMPARISON(islessequal, a <= b)
__CUPOLA_COMPARISON(islessgreater, a < b || a > b) __CUPOLA_COMPARISON(isunordered, a != a || b != b)
__CUPOLA_STD(atan2) __CUPOLA_STD(copysign) __CUPOLA_STD(fdim) __CUPOLA_STD(fmax) __CUPOLA_STD(fmin)
__CUPOLA_STD(fmod) __CUPOLA_STD(hypot) __CUPOLA_STD(nextafter) __CUPOLA_STD(pow)
__CUPOLA_STD(remainder) __CUPOLA_STD(remquo) __CUPOLA_STD(fma) __CUPOLA_STD(modf) __CUPOLA_STD(abs)
__CUPOLA_STD(labs) __CUPOLA_STD(llabs) __CUPOLA_STD(fpclassify) __CUPOLA_STD(isnormal)
__CUPOLA_STD(sqrtf) __CUPOLA_STD(powf) __CUPOLA_STD(expf) __CUPOLA_STD(logf) __CUPOLA_STD(sinf)
__CUPOLA_STD(cosf) __CUPOLA_STD(tanf) __CUPOLA_STD(fabsf) __CUPOLA_STD(floorf) __CUPOLA_STD(ceilf)
__CUPOLA_STD(printf) __CUPOLA_STD(malloc) __CUPOLA_STD(free) __CUPOLA_STD(memcpy)
__CUPOLA_STD(memset) __CUPOLA_STD(size_t) __CUPOLA_STD(ptrdiff_t)
#ifndef __CUPOLA_NO_INTEGER_TYPES
__CUPOLA_STD(int8_t) __CUPOLA_STD(uint8_t) __CUPOLA_STD(int16_t) __CUPOLA_STD(uint16_t)
__CUPOLA_STD(int32_t) __CUPOLA_STD(uint32_t) __CUPOLA_STD(int64_t) __CUPOLA_STD(uint64_t)
__CUPOLA_STD(intptr_t) __CUPOLA_STD(uintptr_t) __CUPOLA_STD(intmax_t) __CUPOLA_STD(uintmax_t)
#endif
#undef __CUPOLA_UNARY
#undef __CUPOLA_SCALING
#undef __CUPOLA_COMPARISON
#undef __CUPOLA_STD
}
// clang-format on

#endif
