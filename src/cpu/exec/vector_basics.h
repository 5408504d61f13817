/* Types and masks for code that the compiler vectorises. Part of vector_unit.h. */
#ifndef CPL_CPU_EXEC_VECTOR_BASICS_H
#define CPL_CPU_EXEC_VECTOR_BASICS_H

#include "cpu/check/check.h"
#include "cpu/exec/steps.h"

#ifdef CPL_VECTOR_AVX2
#include <immintrin.h>
#define VECTOR static __attribute__((target("avx2,fma,bmi,bmi2,popcnt")))
#else
#define VECTOR static
#endif
#define VECTOR_INLINE VECTOR inline __attribute__((always_inline))

#ifdef __clang__
#define EACH_LANE(i) for (int i = 0; i < LANES; i++) /* NOLINT(bugprone-macro-parentheses) */
#else
#define EACH_LANE(i) _Pragma("GCC ivdep") _Pragma("GCC unroll 8") for (int i = 0; i < LANES; i++)
#endif

typedef uint32_t u32, no; /* `no` is an absent source */
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;
typedef float f32;
typedef double f64;

typedef u32 word __attribute__((may_alias));
typedef u32 octet __attribute__((vector_size(32), aligned(4), may_alias));
typedef u64 quartet __attribute__((vector_size(32), aligned(8), may_alias));

#ifdef CPL_VECTOR_AVX2
#define IS_ZERO(vector) _mm256_testz_si256((__m256i)(vector), (__m256i)(vector))
#else
#define IS_ZERO(vector)                                                           \
    (!(((quartet)(vector))[0] | ((quartet)(vector))[1] | ((quartet)(vector))[2] | \
       ((quartet)(vector))[3]))
#endif

#define FOUR_BITS(n) 1u << (n), 2u << (n), 4u << (n), 8u << (n)
static const u32 lane_bits[LANES] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
                                     FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};

/* The lanes where a predicate is true. */
VECTOR_INLINE u32 lanes_of(const u32 *predicate) {
    u32 lanes = 0;
#ifdef CPL_VECTOR_AVX2
    _Pragma("GCC unroll 4") for (int i = 0; i < LANES; i += 8) {
        __m256i signs = _mm256_slli_epi32(_mm256_loadu_si256((const __m256i *)(predicate + i)), 31);
        lanes |= (u32)_mm256_movemask_ps(_mm256_castsi256_ps(signs)) << i;
    }
#else
    EACH_LANE(i)
        lanes |= -(predicate[i] & 1) & lane_bits[i];
#endif
    return lanes;
}

VECTOR_INLINE void blend(void *to, const void *from, u32 lanes, bool is_wide) {
    if (is_wide) {
        u64 *old = to;
        EACH_LANE(i)
            old[i] ^= (old[i] ^ ((const u64 *)from)[i]) & -(u64)((lanes & lane_bits[i]) != 0);
    } else {
        u32 *old = to;
        EACH_LANE(i)
            old[i] ^= (old[i] ^ ((const u32 *)from)[i]) & -(u32)((lanes & lane_bits[i]) != 0);
    }
}

/* Whether `lanes` may write whole rows. */
VECTOR_INLINE bool owns_rows(const cpl_cpu_warp *warp, const cpl_cpu_op *op, u32 lanes) {
    return op->overwrites || lanes == warp->call->lanes;
}

#endif
