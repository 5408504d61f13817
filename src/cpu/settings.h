/* What the environment says about the CPU device; see docs/cpu-device.md. */
#ifndef CPL_CPU_SETTINGS_H
#define CPL_CPU_SETTINGS_H

#include "cpu/program.h"
#include "driver/driver.h"

/* The GPU that it passes for by default, as 10 * major + minor. */
enum { CPL_CPU_ARCHITECTURE = 80 };
enum { MAX_DEVICES = 8, MAX_WORKERS = 256, EXPLANATION_BYTES = 2048 };
enum { MAX_STATIC_SHARED = 48 * 1024, MAX_CONST_BYTES = 64 * 1024 };
enum { MAX_CALL_DEPTH = 1024, MAX_LOCAL_BYTES = 512 * 1024, MAX_PARAMETER_BYTES = 32764 };

/* Fixed by cuInit, but for the checker and the shuffle, which change between launches. */
extern struct cpl_cpu_settings {
    size_t memory_bytes, checker_bytes;
    unsigned devices, workers, multiprocessors;
    unsigned architecture, max_shared; /* of the GPU that it passes for; bytes of a block */
    bool checks, shuffles;
    bool delays, wants_delays; /* the checker turns them off */
    uint64_t delay_seed, shuffle_seed;
    const cpl_cpu_vector_unit *vector;
} cpl_cpu;

/* `avx2` may be NULL. */
CUresult cpl_cpu_read_settings(const cpl_cpu_vector_unit *portable,
                               const cpl_cpu_vector_unit *avx2);

/* Keeps the explanation for the driver table's failure_detail, and gives `result`. */
#define cpl_cpu_fail(result, ...) (cpl_cpu_explain(__VA_ARGS__), (CUresult)(result))
void cpl_cpu_explain(const char *format, ...) CPL_PRINTF(1) __attribute__((cold));
const char *cpl_cpu_take_explanation(void);

#define CPL_CPU_TRY(call)           \
    do {                            \
        CUresult tried_ = (call);   \
        if (tried_ != CUDA_SUCCESS) \
            return tried_;          \
    } while (0)

/* The number that SplitMix64 gives at its `turn` from a seed. */
static inline uint64_t cpl_cpu_draw(uint64_t seed, uint64_t turn) {
    uint64_t bits = seed + turn * 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

#endif
