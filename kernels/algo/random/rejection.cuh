// What the rejection samplers share. They work in double, whatever the result's type.
#pragma once

#include "algo/random/philox.cuh"

namespace cupola::algo {

// Each attempt succeeds more often than not, so valid parameters never reach this.
constexpr int most_attempts = 128;

// An element's block of the generator's stream seeds a stream of the element's own. So it may take
// any number of attempts, and no other element's value depends on how many.
struct Substream {
    Bits origin;
    u32 position = 0;

    CUPOLA_INLINE Bits next() {
        return philox(wide_word(origin, 0), wide_word(origin, 1), position++);
    }
};

// In (0, 1), and symmetric about 1/2.
CUPOLA_INLINE double open_unit(const Bits &bits, int k) {
    return ::fma(double(wide_word(bits, k) >> 12), 0x1p-52, 0x1p-53);
}

// Below this size, the leading terms of log(1 + t) are cancelled by hand and not in floating point.
constexpr double series_limit = 0x1p-5;

// log(1 + t) - (t - t^2 / 2 + t^3 / 3), for |t| below series_limit.
CUPOLA_INLINE double log_remainder(double t) {
    double series = 0;
#pragma unroll
    for (int k = 14; k >= 4; k--)
        series = ::fma(series, -t, -1.0 / k);
    return series * (t * t) * (t * t);
}

} // namespace cupola::algo
