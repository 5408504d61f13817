// Fills contiguous memory with uniform or normal floats, or with integers.
//
// Settings: T; distribution (0 uniform, 1 normal, 2 integers); width, the elements that one block
// of 128 bits gives; threads; items, the blocks for each thread.
#include "algo/random/philox.cuh"

namespace cupola::algo {

using Real = choose<is_same<T, double>, double, float>;

struct Draw {
    T *out;
    i64 count;
    u64 seed, sequence, position;
    double offset, scale;
    u64 low, span; // integers lie in low .. low + span
};

// In [0, 1), with no more digits than `Precision` holds, so that rounding cannot give 1.
template <class Precision> CUPOLA_INLINE Real unit(const Bits &bits, int k) {
    if constexpr (is_same<Precision, double>)
        return double(wide_word(bits, k) >> 11) * 0x1p-53;
    else if constexpr (is_same<Precision, float>)
        return float(bits[k] >> 8) * 0x1p-24f;
    else
        return float(bits[k] >> 21) * 0x1p-11f;
}

// In (0, 1], and finest near 0, where the normal distribution's tails come from.
CUPOLA_INLINE Real positive_unit(const Bits &bits, int k) {
    if constexpr (is_same<Real, double>)
        return ::fma(double(wide_word(bits, k)), 0x1p-64, 0x1p-65);
    else
        return ::fmaf(float(bits[k]), 0x1p-32f, 0x1p-33f);
}

template <class E> CUPOLA_INLINE Pack<E, width> shape_bits(const Bits &bits, const Draw &draw) {
    Pack<E, width> values;
    const Real offset = draw.offset, scale = draw.scale;
    if constexpr (distribution == 0) {
#pragma unroll
        for (int k = 0; k < width; k++)
            values[k] = E(::fma(unit<E>(bits, k), scale, offset));
    } else if constexpr (distribution == 1) {
#pragma unroll
        for (int k = 0; k < width; k += 2) { // Box and Muller's method
            const Real radius = ::sqrt(-2 * logarithm(positive_unit(bits, k)));
            Real sine, cosine;
            turn(2 * unit<Real>(bits, k + 1), sine, cosine);
            values[k] = E(::fma(radius * cosine, scale, offset));
            values[k + 1] = E(::fma(radius * sine, scale, offset));
        }
    } else {
        values[0] = E(draw.low + up_to(bits, draw.span));
    }
    return values;
}

extern "C" __global__ void __launch_bounds__(threads) cupola_random_fill(const Draw draw) {
    using Values = Pack<T, width>;
    const bool aligned = u64(draw.out) % alignof(Values) == 0;
#pragma unroll
    for (int item = 0; item < items; item++) {
        const i64 block = (i64(blockIdx.x) * items + item) * threads + threadIdx.x;
        const i64 remaining = draw.count - block * width;
        if (remaining <= 0)
            return;
        const Values values =
            shape_bits<T>(philox(draw.seed, draw.sequence, draw.position + block), draw);
        if (aligned && remaining >= width) {
            reinterpret_cast<Values *>(draw.out)[block] = values;
            continue;
        }
#pragma unroll
        for (int k = 0; k < width; k++)
            if (k < remaining)
                draw.out[block * width + k] = values[k];
    }
}

} // namespace cupola::algo
