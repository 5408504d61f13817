// pycuda::complex<T>: the interface of std::complex, for device code.
//
// A value is laid out as NumPy's complex64 or complex128. It is aligned like its parts, so that it
// can be a struct's member, or lie in any array that NumPy could hold.
#ifndef __CUPOLA_PYCUDA_COMPLEX_HPP
#define __CUPOLA_PYCUDA_COMPLEX_HPP

#define __CUPOLA_INLINE __host__ __device__ inline

extern "C++" {
namespace pycuda {

template <class T> struct complex;

namespace detail {
template <bool condition, class Result> struct when {};
template <class Result> struct when<true, Result> {
    typedef Result type;
};

// Has a member only for real numbers.
template <class Number, class Result>
using with_real = typename when<!__is_class(Number) && sizeof(Number() * 1.0) != 0, Result>::type;

template <class A, class B> using common = complex<decltype(A() + B())>;
} // namespace detail

template <class T> struct complex {
    typedef T value_type;

    // Existing kernels use these names.
    T _M_re, _M_im;

    // Not trivial, so that `complex<T> sum;` starts from zero.
    __CUPOLA_INLINE constexpr complex(T real = T(), T imag = T()) : _M_re(real), _M_im(imag) {}
    template <class U>
    __CUPOLA_INLINE constexpr complex(const complex<U> &z) : _M_re(T(z._M_re)), _M_im(T(z._M_im)) {}
    template <class U> __CUPOLA_INLINE complex &operator=(const complex<U> &z) {
        return *this = complex(z);
    }

    // Reductions keep their partial results in volatile shared memory.
    template <class U>
    __CUPOLA_INLINE complex(const volatile complex<U> &z) : _M_re(T(z._M_re)), _M_im(T(z._M_im)) {}
    template <class U> __CUPOLA_INLINE complex &operator=(const volatile complex<U> &z) {
        return *this = complex(T(z._M_re), T(z._M_im));
    }
    template <class = void> __CUPOLA_INLINE void operator=(const complex &z) volatile {
        _M_re = z._M_re;
        _M_im = z._M_im;
    }

    __CUPOLA_INLINE constexpr T real() const {
        return _M_re;
    }
    __CUPOLA_INLINE constexpr T imag() const {
        return _M_im;
    }
    __CUPOLA_INLINE void real(T value) {
        _M_re = value;
    }
    __CUPOLA_INLINE void imag(T value) {
        _M_im = value;
    }
    __CUPOLA_INLINE explicit constexpr operator bool() const {
        return _M_re != 0 || _M_im != 0;
    }

    template <class U> __CUPOLA_INLINE complex &operator+=(const U &z) {
        return *this = *this + z;
    }
    template <class U> __CUPOLA_INLINE complex &operator-=(const U &z) {
        return *this = *this - z;
    }
    template <class U> __CUPOLA_INLINE complex &operator*=(const U &z) {
        return *this = *this * z;
    }
    template <class U> __CUPOLA_INLINE complex &operator/=(const U &z) {
        return *this = *this / z;
    }
};

template <class T> __CUPOLA_INLINE complex<T> operator+(const complex<T> &z) {
    return z;
}
template <class T> __CUPOLA_INLINE complex<T> operator-(const complex<T> &z) {
    return complex<T>(-z._M_re, -z._M_im);
}

template <class A, class B>
__CUPOLA_INLINE detail::common<A, B> operator+(const complex<A> &a, const complex<B> &b) {
    return detail::common<A, B>(a._M_re + b._M_re, a._M_im + b._M_im);
}
template <class A, class B>
__CUPOLA_INLINE detail::common<A, B> operator-(const complex<A> &a, const complex<B> &b) {
    return detail::common<A, B>(a._M_re - b._M_re, a._M_im - b._M_im);
}
template <class A, class B>
__CUPOLA_INLINE detail::common<A, B> operator*(const complex<A> &a, const complex<B> &b) {
    return detail::common<A, B>(a._M_re * b._M_re - a._M_im * b._M_im,
                                a._M_re * b._M_im + a._M_im * b._M_re);
}

// Smith's method, which does not overflow on the way to a result that is in range.
template <class A, class B>
__CUPOLA_INLINE detail::common<A, B> operator/(const complex<A> &a, const complex<B> &b) {
    typedef decltype(A() + B()) T;
    T c = b._M_re, d = b._M_im;
    if (c == 0 && d == 0)
        return complex<T>(a._M_re / ::fabs(c), a._M_im / ::fabs(c));
    if (::fabs(c) >= ::fabs(d)) {
        T ratio = d / c, scale = c + d * ratio;
        return complex<T>((a._M_re + a._M_im * ratio) / scale, (a._M_im - a._M_re * ratio) / scale);
    }
    T ratio = c / d, scale = d + c * ratio;
    return complex<T>((a._M_re * ratio + a._M_im) / scale, (a._M_im * ratio - a._M_re) / scale);
}

template <class A, class B>
__CUPOLA_INLINE bool operator==(const complex<A> &a, const complex<B> &b) {
    return a._M_re == b._M_re && a._M_im == b._M_im;
}
template <class A, class B>
__CUPOLA_INLINE bool operator!=(const complex<A> &a, const complex<B> &b) {
    return !(a == b);
}

// With a real number of any type, the complex one keeps its precision.
#define __CUPOLA_WITH_REAL(Result, op, complex_first, real_first)                             \
    template <class T, class R>                                                               \
    __CUPOLA_INLINE detail::with_real<R, Result> operator op(const complex<T> &z, R number) { \
        T x = T(number);                                                                      \
        return complex_first;                                                                 \
    }                                                                                         \
    template <class T, class R>                                                               \
    __CUPOLA_INLINE detail::with_real<R, Result> operator op(R number, const complex<T> &z) { \
        T x = T(number);                                                                      \
        return real_first;                                                                    \
    }
__CUPOLA_WITH_REAL(complex<T>, +, complex<T>(z._M_re + x, z._M_im), z + x)
__CUPOLA_WITH_REAL(complex<T>, -, complex<T>(z._M_re - x, z._M_im), complex<T>(x) - z)
__CUPOLA_WITH_REAL(complex<T>, *, complex<T>(z._M_re *x, z._M_im *x), z *x)
__CUPOLA_WITH_REAL(complex<T>, /, complex<T>(z._M_re / x, z._M_im / x), complex<T>(x) / z)
__CUPOLA_WITH_REAL(bool, ==, z._M_re == x && z._M_im == 0, z == x)
__CUPOLA_WITH_REAL(bool, !=, !(z == x), !(z == x))
#undef __CUPOLA_WITH_REAL

} // namespace pycuda
}

#include <pycuda-complex-impl.hpp>

#endif
