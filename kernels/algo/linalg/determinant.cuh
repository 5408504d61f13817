// Determinants of tiny matrices, or with `variant` their signs and the logarithms of their sizes.
#include "algo/linalg/lu.cuh"

namespace cupola::algo {

extern "C" __global__ void __launch_bounds__(threads) cupola_determinant(const Call call) {
    const i64 matrix = thread_number();
    if (matrix >= call.count)
        return;
    const Factors lu(call, matrix);
    Real parity = 1;
    CUPOLA_EACH(k, 0, rows)
        parity = lu.pivots[k] == k ? parity : -parity;
    T product = number(parity);
    bool is_in_range = !variant;
    CUPOLA_EACH(k, 0, rows) {
        product = product * lu.a[k][k];
        constexpr Real least = sizeof(Real) == 4 ? 0x1p-120 : 0x1p-1000;
        is_in_range &= largest_part(product) > least && largest_part(product) < 1 / least;
    }
    // Logarithms also serve where a partial product leaves the range of floats.
    if (!is_in_range && !lu.is_singular) {
        double logarithm = 0;
        product = number(parity);
        CUPOLA_EACH(k, 0, rows) {
            const Real size = op::abs(lu.a[k][k]);
            product = product * (is_complex<T> ? lu.a[k][k] / size
                                               : number(::copysign(Real(1), op::real(lu.a[k][k]))));
            logarithm += ::log(double(size));
        }
        if constexpr (variant)
            static_cast<Real *>(call.out[1])[matrix] = logarithm;
        else
            product = product * Real(::exp(logarithm));
    }
    if (variant && lu.is_singular)
        static_cast<Real *>(call.out[1])[matrix] = ::log(Real(0));
    static_cast<T *>(call.out[0])[matrix] = lu.is_singular ? number(0) : product;
}

} // namespace cupola::algo
