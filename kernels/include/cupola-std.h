// What <cmath>, <cstdint>, <algorithm> and their kin give device code under nvcc: names in std, and
// math functions that take integers or mixed types.
#if !defined(__CUPOLA_STD_H) && defined(__CUDACC_RTC__)
#define __CUPOLA_STD_H

#include <cupola-prelude.h>

extern "C++" {

template <class T> struct __cupola_number {};
#define __CUPOLA_NUMBER(T, is_integer)      \
    template <> struct __cupola_number<T> { \
        enum { integer = is_integer };      \
    };
__CUPOLA_NUMBER(bool, 1)
__CUPOLA_NUMBER(char, 1)
__CUPOLA_NUMBER(signed char, 1)
__CUPOLA_NUMBER(unsigned char, 1)
__CUPOLA_NUMBER(short, 1)
__CUPOLA_NUMBER(unsigned short, 1)
__CUPOLA_NUMBER(int, 1)
__CUPOLA_NUMBER(unsigned, 1)
__CUPOLA_NUMBER(long, 1)
__CUPOLA_NUMBER(unsigned long, 1)
__CUPOLA_NUMBER(long long, 1)
__CUPOLA_NUMBER(unsigned long long, 1)
__CUPOLA_NUMBER(float, 0)
__CUPOLA_NUMBER(double, 0)
#undef __CUPOLA_NUMBER

template <int condition, class Result> struct __cupola_when {};
template <class Result> struct __cupola_when<1, Result> {
    typedef Result type;
};

// Where the arguments fit a float or double overload exactly, that one wins over these templates.
#define __CUPOLA_UNARY(Result, name)                                                         \
    template <class T>                                                                       \
    __device__ typename __cupola_when<__cupola_number<T>::integer, Result>::type name(T x) { \
        return name((double)x);                                                              \
    }                                                                                        \
    __CUPOLA_STD(name)
#define __CUPOLA_BINARY(name)                                                                    \
    template <class A, class B>                                                                  \
    __device__                                                                                   \
        typename __cupola_when<(__cupola_number<A>::integer + __cupola_number<B>::integer >= 0), \
                               double>::type                                                     \
        name(A a, B b) {                                                                         \
        return name((double)a, (double)b);                                                       \
    }                                                                                            \
    __CUPOLA_STD(name)
#define __CUPOLA_STD(name) \
    namespace std {        \
    using ::name;          \
    }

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
__CUPOLA_UNARY(bool, signbit)
__CUPOLA_BINARY(atan2) __CUPOLA_BINARY(copysign) __CUPOLA_BINARY(fdim) __CUPOLA_BINARY(fmax)
__CUPOLA_BINARY(fmin) __CUPOLA_BINARY(fmod) __CUPOLA_BINARY(hypot) __CUPOLA_BINARY(nextafter)
__CUPOLA_BINARY(pow) __CUPOLA_BINARY(remainder)
__CUPOLA_STD(abs) __CUPOLA_STD(labs) __CUPOLA_STD(llabs) __CUPOLA_STD(fma) __CUPOLA_STD(frexp)
__CUPOLA_STD(ldexp) __CUPOLA_STD(modf) __CUPOLA_STD(scalbn) __CUPOLA_STD(ilogb) __CUPOLA_STD(lrint)
__CUPOLA_STD(llrint) __CUPOLA_STD(lround) __CUPOLA_STD(llround) __CUPOLA_STD(remquo)
__CUPOLA_STD(sqrtf) __CUPOLA_STD(powf) __CUPOLA_STD(expf) __CUPOLA_STD(logf) __CUPOLA_STD(sinf)
__CUPOLA_STD(cosf) __CUPOLA_STD(tanf) __CUPOLA_STD(fabsf) __CUPOLA_STD(floorf) __CUPOLA_STD(ceilf)
__CUPOLA_STD(printf) __CUPOLA_STD(malloc) __CUPOLA_STD(free) __CUPOLA_STD(memcpy)
__CUPOLA_STD(memset) __CUPOLA_STD(size_t) __CUPOLA_STD(ptrdiff_t)
#ifndef __CUPOLA_NO_INTEGER_TYPES
__CUPOLA_STD(int8_t) __CUPOLA_STD(uint8_t) __CUPOLA_STD(int16_t) __CUPOLA_STD(uint16_t)
__CUPOLA_STD(int32_t) __CUPOLA_STD(uint32_t) __CUPOLA_STD(int64_t) __CUPOLA_STD(uint64_t)
__CUPOLA_STD(intptr_t) __CUPOLA_STD(uintptr_t) __CUPOLA_STD(intmax_t) __CUPOLA_STD(uintmax_t)
#endif
// clang-format on
#undef __CUPOLA_UNARY
#undef __CUPOLA_BINARY
#undef __CUPOLA_STD

                                                                                    namespace std {
    template <class T> __device__ const T &min(const T &a, const T &b) {
        return b < a ? b : a;
    }
    template <class T> __device__ const T &max(const T &a, const T &b) {
        return a < b ? b : a;
    }
} // namespace std
}

#endif
