// Philox4x32-10 (Salmon et al., 2011), and the arithmetic that shapes its bits. Every operation is
// exactly rounded, so that all devices give the same bits.
#pragma once

#include "cupola/types.cuh"

namespace cupola::algo {

using Bits = Pack<u32, 4>;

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

// From 0 to `span`, both included. Scaling all 128 bits needs no rejection: the bias is below
// 2^-64.
CUPOLA_INLINE u64 up_to(const Bits &bits, u64 span) {
    const u64 low = wide_word(bits, 0), high = wide_word(bits, 1), range = span + 1;
    const u64 middle = high * range;
    const u64 scaled = __umul64hi(high, range) + (middle + __umul64hi(low, range) < middle);
    return range == 0 ? high : scaled;
}

// CUDA's log starts from an approximate reciprocal, which devices round differently. This sums
// log m = 2 atanh((m - 1) / (m + 1)) for a significand m between sqrt(1/2) and sqrt(2).
template <class R> CUPOLA_INLINE R logarithm(R x) {
    using Integer = Signed<R>;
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

} // namespace cupola::algo
