// The gamma distribution, by Marsaglia and Tsang's method (2000).
#pragma once

#include "algo/random/rejection.cuh"

namespace cupola::algo {

// For a finite shape of at least 1.
CUPOLA_INLINE double gamma_by_rejection(Substream &stream, double shape) {
    const double d = shape - 1.0 / 3, c = 1 / (3 * ::sqrt(d));
#pragma unroll 1
    for (int attempt = 0; attempt < most_attempts; attempt++) {
        // The normal deviate takes 52 bits for its radius and 32 for its angle, and the test 32.
        const Bits bits = stream.next();
        double sine, cosine;
        turn(::fma(double(bits[2]), 0x1p-31, 0x1p-32), sine, cosine);
        const double x = ::sqrt(-2 * logarithm(open_unit(bits, 0))) * cosine;
        const double u = ::fma(double(bits[3]), 0x1p-32, 0x1p-33);
        const double t = c * x, root = 1 + t, value = d * (root * root * root);
        if (root <= 0)
            continue;
        if (u < 1 - 0.0331 * (x * x) * (x * x))
            return value;
        // The paper's bound, x^2 / 2 + d (1 - v + log v) for v = (1 + t)^3, is 3 d times this.
        const double remainder = ::fabs(t) < series_limit
                                     ? log_remainder(t)
                                     : logarithm(root) - t * (1 - t * (0.5 - t * (1.0 / 3)));
        if (logarithm(u) < d * (3 * remainder))
            return value;
    }
    return d;
}

template <bool as_logarithm> CUPOLA_INLINE double sample_gamma(Substream stream, double shape) {
    const double infinity = bit_cast<double>(u64(0x7ff) << 52);
    if (!(shape >= 0))
        return bit_cast<double>(u64(0xfff) << 51);
    if (shape == 0 || shape == infinity)
        return as_logarithm && shape == 0 ? -infinity : ::fabs(shape);
    const double value = gamma_by_rejection(stream, shape < 1 ? shape + 1 : shape);
    if (shape >= 1)
        return as_logarithm ? logarithm(value) : value;
    // G(a) is distributed as G(a + 1) U^(1 / a). The least divisor keeps the logarithm finite.
    const double exponent = logarithm(open_unit(stream.next(), 0)) / ::fmax(shape, 1e-306);
    return as_logarithm ? logarithm(value) + exponent : value * ::exp(exponent);
}

} // namespace cupola::algo
