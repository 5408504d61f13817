// <thrust/complex.h>, which NVRTC cannot read, from libcu++. The two types have the same layout.
#ifndef __CUPOLA_THRUST_COMPLEX_H
#define __CUPOLA_THRUST_COMPLEX_H

#include <cupola-std-complex.h>

extern "C++" {

namespace thrust {
using ::cuda::std::abs, ::cuda::std::arg, ::cuda::std::norm, ::cuda::std::conj, ::cuda::std::proj;
using ::cuda::std::asin, ::cuda::std::acos, ::cuda::std::atan;
using ::cuda::std::asinh, ::cuda::std::acosh, ::cuda::std::atanh;
using ::cuda::std::complex, ::cuda::std::polar, ::cuda::std::pow, ::cuda::std::sqrt;
using ::cuda::std::exp, ::cuda::std::log, ::cuda::std::log10;
using ::cuda::std::sin, ::cuda::std::cos, ::cuda::std::tan;
using ::cuda::std::sinh, ::cuda::std::cosh, ::cuda::std::tanh;
} // namespace thrust

// Thrust's operators also mix precisions and integers. With one type, libcu++'s are more
// specialised.
#define __CUPOLA_MIXED(op)                                                                  \
    template <class A, class B, class T = decltype(A() + B())>                              \
    __device__ auto operator op(const thrust::complex<A> &a, const thrust::complex<B> &b) { \
        return thrust::complex<T>(a) op thrust::complex<T>(b);                              \
    }                                                                                       \
    template <class A, __CUPOLA_NUMBER(B), class T = decltype(A() + B())>                   \
    __device__ auto operator op(const thrust::complex<A> &a, const B &b) {                  \
        return thrust::complex<T>(a) op T(b);                                               \
    }                                                                                       \
    template <class B, __CUPOLA_NUMBER(A), class T = decltype(A() + B())>                   \
    __device__ auto operator op(const A &a, const thrust::complex<B> &b) {                  \
        return T(a) op thrust::complex<T>(b);                                               \
    }
// clang-format off
__CUPOLA_MIXED(+) __CUPOLA_MIXED(-) __CUPOLA_MIXED(*) __CUPOLA_MIXED(/)
__CUPOLA_MIXED(==) __CUPOLA_MIXED(!=)
// clang-format on
#undef __CUPOLA_MIXED
}

#endif
