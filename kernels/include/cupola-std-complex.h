// <complex>, from libcu++.
#ifndef __CUPOLA_STD_COMPLEX_H
#define __CUPOLA_STD_COMPLEX_H

#include <cupola-std.h>

extern "C++" {
#include <cuda/std/complex>

template <class T> __device__ void __cupola_is_complex(const cuda::std::complex<T> &);

namespace std {
using namespace ::cuda::std;

// The real functions in std hide libcu++'s of the same names, so these pass complex numbers on.
// Where a call finds libcu++'s own too, that one is more specialised, and wins.
#define __CUPOLA_PASS_ON(name)                                               \
    template <class Z, class... More>                                        \
    __device__ auto name(const Z &z, const More &...more)                    \
        -> decltype(__cupola_is_complex(z), ::cuda::std::name(z, more...)) { \
        return ::cuda::std::name(z, more...);                                \
    }
// clang-format off
__CUPOLA_PASS_ON(abs) __CUPOLA_PASS_ON(sqrt) __CUPOLA_PASS_ON(pow)
__CUPOLA_PASS_ON(exp) __CUPOLA_PASS_ON(log) __CUPOLA_PASS_ON(log10)
__CUPOLA_PASS_ON(sin) __CUPOLA_PASS_ON(cos) __CUPOLA_PASS_ON(tan)
__CUPOLA_PASS_ON(asin) __CUPOLA_PASS_ON(acos) __CUPOLA_PASS_ON(atan)
__CUPOLA_PASS_ON(sinh) __CUPOLA_PASS_ON(cosh) __CUPOLA_PASS_ON(tanh)
__CUPOLA_PASS_ON(asinh) __CUPOLA_PASS_ON(acosh) __CUPOLA_PASS_ON(atanh)
#undef __CUPOLA_PASS_ON

template <__CUPOLA_NUMBER(X), class Z>
__device__ auto pow(X x, const Z &z) -> decltype(__cupola_is_complex(z), ::cuda::std::pow(x, z)) {
    return ::cuda::std::pow(x, z);
}
// clang-format on
} // namespace std
}

#endif
