// Poisson and binomial counts: by inversion for small means, and otherwise by Hoermann's
// transformed rejection (PTRS and BTRS, 1993), whose constants these are.
#pragma once

#include "algo/random/rejection.cuh"

namespace cupola::algo {

constexpr double least_mean_for_rejection = 10, largest_poisson_mean = 9.223372006484771e18;
constexpr i64 largest_count = ~u64(0) >> 1, bad_count = -1;

// For masses that start at `first`, and go on as P(k + 1) = P(k) (rate - k slope) / (k + 1).
CUPOLA_INLINE i64 count_by_inversion(Substream &stream, double first, double rate, double slope,
                                     i64 most) {
    const int last = int(::min(most, i64(100))); // a small mean leaves less than 1e-60 beyond
#pragma unroll 1
    for (int attempt = 0; attempt < most_attempts; attempt++) {
        // Both sides are kept times k!, which saves a division at each step.
        double rest = open_unit(stream.next(), 0), mass = first;
#pragma unroll 1
        for (int k = 0; k <= last; k++) {
            if (rest < mass)
                return k;
            rest = (rest - mass) * (k + 1);
            mass *= rate - k * slope;
        }
    }
    return 0;
}

// The logarithm of Poisson's mass at k = mean + excess. The usual k log(mean) - mean - log(k!)
// loses every digit at large means, so this expands it about the mean.
__device__ __noinline__ double log_poisson_mass(double k, double mean, double excess) {
    if (k < 16) {
        double factorial = 1;
#pragma unroll 1
        for (int factor = 2; factor <= int(k); factor++)
            factorial *= factor;
        return k * logarithm(mean) - mean - logarithm(factorial);
    }
    const double t = excess / mean, r = 1 / k, rr = r * r;
    const double deviance =
        ::fabs(t) < series_limit
            ? mean * ((1 + t) * log_remainder(t) + t * t * (0.5 - t * (1.0 / 6 - t * (1.0 / 3))))
            : k * logarithm(k / mean) - excess;
    const double stirling =
        r *
        (1.0 / 12 - rr * (1.0 / 360 - rr * (1.0 / 1260 - rr * (1.0 / 1680 - rr * (1.0 / 1188)))));
    return -deviance - stirling - 0.5 * logarithm(6.283185307179586 * k);
}

// A uniform u in (-1/2, 1/2) proposes floor(mean + shift + u (2 a / (1/2 - |u|) + b)).
struct Hat {
    double a, b, shift, squeeze, height;
};

template <class LogMass>
CUPOLA_INLINE i64 count_by_rejection(Substream &stream, double mean, i64 most, const Hat &hat,
                                     LogMass log_mass) {
    // The mean's whole part is added as an integer, since a double skips counts above 2^53.
    const i64 whole = i64(mean);
    const double fraction = mean - double(whole);
#pragma unroll 1
    for (int attempt = 0; attempt < most_attempts; attempt++) {
        const Bits bits = stream.next();
        const double u = open_unit(bits, 0) - 0.5, v = open_unit(bits, 1);
        const double margin = 0.5 - ::fabs(u), steep = hat.a / margin;
        const double step = ::floor((2 * steep + hat.b) * u + fraction + hat.shift);
        if (::fabs(step) > 0x1p52 || i64(step) < -whole || i64(step) > most - whole)
            continue;
        const i64 k = whole + i64(step);
        if (margin >= 0.07 && v <= hat.squeeze)
            return k;
        if (logarithm(v * hat.height / (steep / margin + hat.b)) <= log_mass(k, step - fraction))
            return k;
    }
    return whole;
}

CUPOLA_INLINE i64 sample_poisson(Substream stream, double mean) {
    if (!(mean >= 0 && mean <= largest_poisson_mean))
        return bad_count;
    if (mean < least_mean_for_rejection)
        return count_by_inversion(stream, ::exp(-mean), mean, 0, largest_count);
    const double b = 0.931 + 2.53 * ::sqrt(mean);
    const Hat hat = {-0.059 + 0.02483 * b, b, 0.43, 0.9277 - 3.6224 / (b - 2),
                     1.1239 + 1.1328 / (b - 3.4)};
    return count_by_rejection(stream, mean, largest_count, hat, [=](i64 k, double excess) {
        return log_poisson_mass(double(k), mean, excess);
    });
}

// For p of at most 1/2.
CUPOLA_INLINE i64 count_successes(Substream &stream, i64 n, double p) {
    const double trials = double(n), q = 1 - p, mean = trials * p;
    if (mean < least_mean_for_rejection)
        return count_by_inversion(stream, ::exp(trials * ::log1p(-p)), trials * (p / q), p / q, n);
    // Up to a factor, the mass is Poisson's for the successes times Poisson's for the failures.
    const auto log_mass = [=](i64 k, double excess) {
        return log_poisson_mass(double(k), mean, excess) +
               log_poisson_mass(double(n - k), trials * q, -excess);
    };
    const double mode = ::floor(mean + p), at_mode = log_mass(i64(mode), mode - mean);
    const double deviation = ::sqrt(mean * q), b = 1.15 + 2.53 * deviation;
    const Hat hat = {-0.0873 + 0.0248 * b + 0.01 * p, b, 0.5, 0.92 - 4.2 / b,
                     (2.83 + 5.1 / b) * deviation};
    return count_by_rejection(stream, mean, n, hat,
                              [=](i64 k, double excess) { return log_mass(k, excess) - at_mode; });
}

CUPOLA_INLINE i64 sample_binomial(Substream stream, i64 n, double p) {
    if (n < 0 || !(p >= 0 && p <= 1))
        return bad_count;
    const i64 rarer = count_successes(stream, n, ::fmin(p, 1 - p));
    return p > 0.5 ? n - rarer : rarer;
}

} // namespace cupola::algo
