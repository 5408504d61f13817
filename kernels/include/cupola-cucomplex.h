// Arithmetic operators for cuFloatComplex and cuDoubleComplex, which are float2 and double2.
//
// Each operand arrives through a conversion, so these are the worst match that there can be. Any
// operator that the source defines for itself wins, even a template.
#ifndef __CUPOLA_CUCOMPLEX_H
#define __CUPOLA_CUCOMPLEX_H

#include <pycuda-complex.hpp>

template <class Pair, class Real> struct __cupola_operand {
    pycuda::complex<Real> value;
    __CUPOLA_INLINE __cupola_operand(Pair z) : value(z.x, z.y) {}
    static __CUPOLA_INLINE Pair result(pycuda::complex<Real> z) {
        return {z.real(), z.imag()};
    }
};

template <class Real> struct __cupola_operand<Real, Real> {
    Real value;
    __CUPOLA_INLINE __cupola_operand(Real x) : value(x) {}
};

#define __CUPOLA_OPERATOR(Pair, Real, op, Left, Right)                   \
    __CUPOLA_INLINE Pair operator op(__cupola_operand<Left, Real> a,     \
                                     __cupola_operand<Right, Real> b) {  \
        return __cupola_operand<Pair, Real>::result(a.value op b.value); \
    }
#define __CUPOLA_ASSIGNMENT(Pair, Real, op, Right)                                    \
    __CUPOLA_INLINE Pair &operator op##=(Pair & a, __cupola_operand<Right, Real> b) { \
        return a = __cupola_operand<Pair, Real>(a) op b;                              \
    }
#define __CUPOLA_ARITHMETIC(Pair, Real, op)       \
    __CUPOLA_OPERATOR(Pair, Real, op, Pair, Pair) \
    __CUPOLA_OPERATOR(Pair, Real, op, Pair, Real) \
    __CUPOLA_OPERATOR(Pair, Real, op, Real, Pair) \
    __CUPOLA_ASSIGNMENT(Pair, Real, op, Pair)     \
    __CUPOLA_ASSIGNMENT(Pair, Real, op, Real)
#define __CUPOLA_COMPARISON(Pair, Real, op)                            \
    __CUPOLA_INLINE bool operator op(__cupola_operand<Pair, Real> a,   \
                                     __cupola_operand<Pair, Real> b) { \
        return a.value op b.value;                                     \
    }
#define __CUPOLA_OPERATORS(Pair, Real)                               \
    __CUPOLA_ARITHMETIC(Pair, Real, +)                               \
    __CUPOLA_ARITHMETIC(Pair, Real, -)                               \
    __CUPOLA_ARITHMETIC(Pair, Real, *)                               \
    __CUPOLA_ARITHMETIC(Pair, Real, /)                               \
    __CUPOLA_COMPARISON(Pair, Real, ==)                              \
    __CUPOLA_COMPARISON(Pair, Real, !=)                              \
    __CUPOLA_INLINE Pair operator-(__cupola_operand<Pair, Real> a) { \
        return a.result(-a.value);                                   \
    }

__CUPOLA_OPERATORS(float2, float)
__CUPOLA_OPERATORS(double2, double)

#undef __CUPOLA_OPERATOR
#undef __CUPOLA_ASSIGNMENT
#undef __CUPOLA_ARITHMETIC
#undef __CUPOLA_COMPARISON
#undef __CUPOLA_OPERATORS

#endif
