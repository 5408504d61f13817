// Draws each element from one block of the stream, with parameters of its own.
// Settings: T; sampler, a Sampler; threads.
#include "algo/random/counts.cuh"
#include "algo/random/gamma.cuh"

namespace cupola::algo {

enum class Sampler { gamma, log_gamma, poisson, binomial, integers_below, integers_up_to };
constexpr Sampler chosen = Sampler(sampler);

// A parameter has 64 bits, which are those of a double or of an integer.
struct ParametricDraw {
    T *out;
    const u64 *arrays[2];
    i64 count;
    u64 seed, sequence, position;
    struct {
        u64 bits; // if there is no array
        i32 step, is_unsigned;
    } parameters[2];

    CUPOLA_INLINE u64 parameter(int which, i64 at) const {
        return arrays[which] ? arrays[which][at * parameters[which].step] : parameters[which].bits;
    }
};

template <class E> CUPOLA_INLINE E clip_bound(u64 bound, bool is_unsigned) {
    constexpr u64 most = is_same<E, bool> ? 1 : ~u64(0) >> (64 - 8 * sizeof(E) + is_signed<E>);
    constexpr i64 least = is_signed<E> ? -i64(most) - 1 : 0;
    return !is_unsigned && i64(bound) < 0 ? E(::max(i64(bound), least)) : E(::min(bound, most));
}

template <class E> CUPOLA_INLINE E sample(const ParametricDraw &draw, i64 at) {
    const Bits bits = philox(draw.seed, draw.sequence, draw.position + at);
    const u64 first = draw.parameter(0, at), second = draw.parameter(1, at);
    if constexpr (chosen == Sampler::gamma || chosen == Sampler::log_gamma) {
        constexpr bool as_logarithm = chosen == Sampler::log_gamma;
        return E(sample_gamma<as_logarithm>({bits}, bit_cast<double>(first)));
    } else if constexpr (chosen == Sampler::poisson) {
        return E(sample_poisson({bits}, bit_cast<double>(first)));
    } else if constexpr (chosen == Sampler::binomial) {
        return E(sample_binomial({bits}, i64(first), bit_cast<double>(second)));
    } else {
        const bool is_unsigned = draw.parameters[1].is_unsigned;
        const u64 lowest = u64(!is_unsigned) << 63; // a step below it would wrap
        const bool steps_down = chosen == Sampler::integers_below && second != lowest;
        const E low = clip_bound<E>(first, draw.parameters[0].is_unsigned);
        const E high = clip_bound<E>(second - steps_down, is_unsigned);
        return high <= low ? low : E(u64(low) + up_to(bits, u64(high) - u64(low)));
    }
}

extern "C" __global__ void __launch_bounds__(threads)
    cupola_random_sample(const ParametricDraw draw) {
    const i64 at = i64(blockIdx.x) * threads + threadIdx.x;
    if (at < draw.count)
        draw.out[at] = sample<T>(draw, at);
}

} // namespace cupola::algo
