// The kernel of a bank of cuRAND generators. A module defines STATE, STATE_BYTES and its task:
// START, or SKIP (the function that skips), or DRAW (one of the functions below) with ELEMENT.
#include <curand.h>

// XORWOW's tables for skipping are most of the time to compile, and drawing does not read them. So
// their header is passed over, in the releases where it is known to declare just this.
#if defined(DRAW) && CURAND_VERSION >= 10300 && CURAND_VERSION < 10500
#define CURAND_XORWOW_PRECALCULATED_H_
#define PRECALC_NUM_MATRICES 32
#define PRECALC_BLOCK_SIZE 2
#define PRECALC_BLOCK_MASK 3
#define XORWOW_SEQUENCE_SPACING 67
static __device__ unsigned precalc_xorwow_matrix[1][1], precalc_xorwow_offset_matrix[1][1];
#endif

#include <curand_kernel.h>

using State = STATE;
using u64 = unsigned long long;

// One layout for every kernel, as in src/algo/curand.c.
struct Job {
    State *states;
    void *data; // the elements, the seeds or the counts to skip
    const void *scrambles;
    long long generators;
    u64 count; // of elements, or of values to skip
    double a, b;
};

#if defined(START)

template <class Pseudorandom> __device__ void start(const Job &job, u64 i, Pseudorandom *state) {
    curand_init(static_cast<const u64 *>(job.data)[i], i, job.count, state);
}
__device__ void start(const Job &job, u64 i, curandStateSobol32 *state) {
    curand_init(static_cast<unsigned *>(job.data) + 32 * i, job.count, state);
}
__device__ void start(const Job &job, u64 i, curandStateSobol64 *state) {
    curand_init(static_cast<u64 *>(job.data) + 64 * i, job.count, state);
}
__device__ void start(const Job &job, u64 i, curandStateScrambledSobol32 *state) {
    curand_init(static_cast<unsigned *>(job.data) + 32 * i,
                static_cast<const unsigned *>(job.scrambles)[i], job.count, state);
}
__device__ void start(const Job &job, u64 i, curandStateScrambledSobol64 *state) {
    curand_init(static_cast<u64 *>(job.data) + 64 * i, static_cast<const u64 *>(job.scrambles)[i],
                job.count, state);
}

__device__ void work(const Job &job, u64 i) {
    start(job, i, &job.states[i]);
}

#elif defined(SKIP)

__device__ void work(const Job &job, u64 i) {
    SKIP(job.data ? static_cast<const u64 *>(job.data)[i] : job.count, &job.states[i]);
}

#else

using Element = ELEMENT;
constexpr bool is_integer = Element(0.5) == 0;
constexpr bool is_wide = sizeof(Element) == 8;

template <class T> __device__ T uniform(State *state, const Job &, const T *) {
    // A Sobol point must take one value of its dimension, and its high bits matter most.
    constexpr bool is_sobol = sizeof(State) > sizeof(curandStateXORWOW);
    if constexpr (!is_integer) {
        return is_wide ? curand_uniform_double(state) : curand_uniform(state);
    } else if constexpr (sizeof(curand(state)) == 8) {
        return T(u64(curand(state)) >> (is_wide ? 0 : 32));
    } else if constexpr (is_wide) {
        u64 high = u64(curand(state)) << 32;
        return T(is_sobol ? high : high | curand(state));
    } else {
        return T(curand(state));
    }
}

template <class T> __device__ T normal(State *state, const Job &job, const T *) {
    return T(job.a) + T(job.b) * T(is_wide ? curand_normal_double(state) : curand_normal(state));
}

template <class T> __device__ T log_normal(State *state, const Job &job, const T *) {
    return is_wide ? curand_log_normal_double(state, job.a, job.b)
                   : curand_log_normal(state, float(job.a), float(job.b));
}

// cuRAND's rejection loops do not end for a mean that is no number, and its counts have 32 bits.
template <class T> __device__ T count_with_mean(State *state, double mean) {
    if (mean > 1e9)
        return T(rint(mean + sqrt(mean) * curand_normal_double(state)));
    if (mean > 0)
        return T(curand_poisson(state, mean));
    return mean == 0 || is_integer ? T(0) : T(nan(""));
}

template <class T> __device__ T poisson(State *state, const Job &job, const T *) {
    return count_with_mean<T>(state, job.a);
}

template <class T> __device__ T poisson_in_place(State *state, const Job &, const T *element) {
    return count_with_mean<T>(state, double(*element));
}

__device__ void work(const Job &job, u64 generator) {
    if (generator >= job.count)
        return;
    State state = job.states[generator];
    Element *elements = static_cast<Element *>(job.data);
    for (u64 i = generator; i < job.count; i += job.generators)
        elements[i] = DRAW(&state, job, &elements[i]);
    job.states[generator] = state;
}

#endif

extern "C" __global__ void cupola_curand(Job job) {
    u64 generator = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (generator < job.generators)
        work(job, generator);
}

static_assert(sizeof(State) == STATE_BYTES, "this cuRAND lays out its states in another way");
