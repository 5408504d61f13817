// The overloads of maths functions that <cmath> gives under nvcc. A call with an integer among its
// arguments computes in double, where NVRTC alone would convert the integer to float.
#if !defined(__CUPOLA_MATH_H) && defined(__CUDACC_RTC__)
#define __CUPOLA_MATH_H

extern "C++" {

// Declared for the arithmetic types alone: one byte for an integer, and two for the others.
template <class T> void __cupola_kind(T);
char __cupola_kind(int), __cupola_kind(unsigned), __cupola_kind(long), __cupola_kind(unsigned long),
    __cupola_kind(long long), __cupola_kind(unsigned long long), __cupola_kind(short),
    __cupola_kind(unsigned short), __cupola_kind(char), __cupola_kind(signed char),
    __cupola_kind(unsigned char), __cupola_kind(bool);
short __cupola_kind(float), __cupola_kind(double);

template <class T, class = decltype(__cupola_kind(*(T *)0))> struct __cupola_number {};
template <class T> struct __cupola_number<T, char> {
    typedef void integer, any;
};
template <class T> struct __cupola_number<T, short> {
    typedef void any;
};
#define __CUPOLA_NUMBER(T) class T, class = typename __cupola_number<T>::any
#define __CUPOLA_INTEGER(T) class T, class = typename __cupola_number<T>::integer

// NVRTC's own pow(float, int) gives a float, and its tests give an int. No overload can beat those,
// so source that names them gets other functions.
#ifdef __CUPOLA_RENAME_POW
__device__ __forceinline__ float __cupola_pow(float a, float b) {
    return pow(a, b);
}
__device__ __forceinline__ double __cupola_pow(double a, double b) {
    return pow(a, b);
}
#define pow __cupola_pow
#endif

#ifdef __CUPOLA_RENAME_TESTS
#define __CUPOLA_TEST(name)                                     \
    __device__ __forceinline__ bool __cupola_##name(float x) {  \
        return name(x);                                         \
    }                                                           \
    __device__ __forceinline__ bool __cupola_##name(double x) { \
        return name(x);                                         \
    }
__CUPOLA_TEST(isfinite)
__CUPOLA_TEST(isinf)
__CUPOLA_TEST(isnan)
__CUPOLA_TEST(signbit)
#undef __CUPOLA_TEST
#define isfinite __cupola_isfinite
#define isinf __cupola_isinf
#define isnan __cupola_isnan
#define signbit __cupola_signbit
#endif

// Where the arguments fit a float or double overload exactly, that one wins over these templates.
#define __CUPOLA_BINARY(name)                                                            \
    template <__CUPOLA_NUMBER(A), __CUPOLA_NUMBER(B)> __device__ double name(A a, B b) { \
        return name((double)a, (double)b);                                               \
    }
__CUPOLA_BINARY(atan2)
__CUPOLA_BINARY(copysign)
__CUPOLA_BINARY(fdim)
__CUPOLA_BINARY(fmax)
__CUPOLA_BINARY(fmin)
__CUPOLA_BINARY(fmod)
__CUPOLA_BINARY(hypot)
__CUPOLA_BINARY(nextafter)
__CUPOLA_BINARY(pow)
__CUPOLA_BINARY(remainder)
#undef __CUPOLA_BINARY

template <__CUPOLA_NUMBER(A), __CUPOLA_NUMBER(B)>
__device__ double remquo(A a, B b, int *quotient) {
    return remquo((double)a, (double)b, quotient);
}
template <__CUPOLA_NUMBER(A), __CUPOLA_NUMBER(B), __CUPOLA_NUMBER(C)>
__device__ double fma(A a, B b, C c) {
    return fma((double)a, (double)b, (double)c);
}
}

#endif
