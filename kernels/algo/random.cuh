// Fills contiguous memory from Philox4x32-10 (Salmon et al., 2011). Every operation on the way is
// exactly rounded, so that all devices give the same bits.
//
// Settings: T; distribution (0 uniform, 1 normal, 2 integers); width, the elements that one block
// of 128 bits gives; threads; items, the blocks for each thread.
#include "cupola/types.cuh"

namespace cupola::algo {

using Bits = Pack<u32, 4>;
using Real = choose<is_same<T, double>, double, float>;

struct Draw {
    T *out;
    i64 count;
    u64 seed, sequence, position;
    double offset, scale;
    u64 low, span; // integers lie in low .. low + span
};

CUPOLA_INLINE Bits philox(u64 seed, u64 sequence, u64 position) {
    Bits bits = {u32(position), u32(position >> 32), u32(sequence), u32(sequence >> 32)};
#pragma unroll
    for (u32 round = 0; round < 10; round++) {
        const u64 a = u64(0xd2511f53) * bits[0], b = u64(0xcd9e8d57) * bits[2];
        const u32 key_low = u32(seed) + round * 0x9e3779b9;
        const u32 key_high = u32(seed >> 32) + round * 0xbb67ae85;
        bits = {u32(b >> 32) ^ bits[1] ^ key_low, u32(b), u32(a >> 32) ^ bits[3] ^ key_high,
                u32(a)};
    }
    return bits;
}

CUPOLA_INLINE u64 wide_word(const Bits &bits, int k) {
    return u64(bits[2 * k + 1]) << 32 | bits[2 * k];
}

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

// CUDA's log starts from an approximate reciprocal, which devices round differently. This sums
// log m = 2 atanh((m - 1) / (m + 1)) for a significand m between sqrt(1/2) and sqrt(2).
template <class R> CUPOLA_INLINE R logarithm(R x) {
    using Integer = choose<sizeof(R) == 8, i64, i32>;
    constexpr int fraction_bits = sizeof(R) == 8 ? 52 : 23, terms = sizeof(R) == 8 ? 10 : 5;
    const Integer bits = bit_cast<Integer>(x);
    const Integer exponent = (bits - bit_cast<Integer>(R(0.7071067811865476))) >> fraction_bits;
    const R m = bit_cast<R>(bits - exponent * (Integer(1) << fraction_bits));
    const R s = (m - 1) / (m + 1);
    R series = 0;
#pragma unroll
    for (int k = terms - 1; k >= 0; k--)
        series = ::fma(series, s * s, R(2) / (2 * k + 1));
    return ::fma(R(i32(exponent)), R(0.6931471805599453), series * s);
}

CUPOLA_INLINE void turn(float half_turns, float &sine, float &cosine) {
    ::sincospif(half_turns, &sine, &cosine);
}
CUPOLA_INLINE void turn(double half_turns, double &sine, double &cosine) {
    ::sincospi(half_turns, &sine, &cosine);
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
        // Scaling all 128 bits needs no rejection: the bias is below 2^-64.
        const u64 low = wide_word(bits, 0), high = wide_word(bits, 1), range = draw.span + 1;
        const u64 middle = high * range;
        const u64 scaled = __umul64hi(high, range) + (middle + __umul64hi(low, range) < middle);
        values[0] = E(draw.low + (range == 0 ? high : scaled));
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
