// The elements of a matrix, which may be real or complex. Settings: T.
#pragma once

#include "algo/arithmetic.cuh"

namespace cupola::algo {

using Real = RealOf<T>;
constexpr Real epsilon = sizeof(Real) == 4 ? 0x1p-23 : 0x1p-52;

CUPOLA_INLINE T number(Real x) {
    return convert<T>(x);
}

CUPOLA_INLINE Real squared(T x) {
    return op::real(x * conjugate(x));
}

// The larger of the parts' magnitudes, or NaN. It cannot overflow, as abs() can.
CUPOLA_INLINE Real largest_part(T x) {
    return op::maximum(op::abs(op::real(x)), op::abs(Real(op::imag(x))));
}

template <class U> CUPOLA_INLINE void swap_if(bool condition, U &a, U &b) {
    const U former = a;
    a = condition ? b : a;
    b = condition ? former : b;
}

} // namespace cupola::algo
