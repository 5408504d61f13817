/* Makes one chosen driver call or host allocation fail, and counts the driver's live objects. */
#ifndef CUPOLA_TESTS_FAULTS_H
#define CUPOLA_TESTS_FAULTS_H

#include "kernels.h"

#include "driver/driver.h"

#include <stdatomic.h>

static cpl_driver_table real;
/* The call that fails is the one that takes this to zero. */
static long countdown;
static bool failing_driver;
/* Not on the compiler's threads, whose allocations come at any time. */
static _Thread_local bool failing_allocator;
static atomic_long driver_objects;

static bool is_due(bool enabled) {
    if (!enabled || countdown == 0)
        return false;
    return --countdown == 0;
}

/* Lets no further call fail, and tells whether the countdown had run out. */
static inline bool end_countdown(void) {
    bool ran_out = countdown == 0;
    countdown = 0;
    return ran_out;
}

static void *reallocate(void *memory, size_t bytes) {
    return is_due(failing_allocator) ? NULL : realloc(memory, bytes);
}

static bool mentions(const char *name, const char *const *words) {
    while (*words && !strstr(name, *words))
        words++;
    return *words != NULL;
}

/* Nothing can be done if giving back fails, or finding the context to give back to. */
static const char *const infallible[] = {"Destroy", "Free",     "Unload",     "Release",
                                         "Current", "GetError", "EndCapture", NULL};
static const char *const makers[] = {"Create",      "MemAlloc",   "HostAlloc", "Load",
                                     "Instantiate", "EndCapture", NULL};
static const char *const enders[] = {"Destroy", "Free", "Unload", NULL};

static CUresult count_objects(const char *name, CUresult result) {
    if (result == CUDA_SUCCESS)
        driver_objects += mentions(name, makers) - mentions(name, enders);
    return result;
}

#define WRAPPER(name, version, parameters, arguments)               \
    static CUresult wrap_##name parameters {                        \
        if (!mentions(#name, infallible) && is_due(failing_driver)) \
            return CUDA_ERROR_UNKNOWN;                              \
        return count_objects(#name, real.name arguments);           \
    }
CPL_DRIVER_FUNCTIONS(WRAPPER)

/* Which calls fail: every one with the argument "all", and otherwise a sample that a number seeds.
 */
static struct {
    bool is_exhaustive;
    uint64_t seed;
} sampling;

static inline void read_sampling(int count, char **arguments) {
    sampling.is_exhaustive = count > 1 && strcmp(arguments[1], "all") == 0;
    sampling.seed = count > 1 ? strtoull(arguments[1], NULL, 10) : 0;
}

/* How far on the next call to fail lies: `mean` on average. */
static inline long next_gap(unsigned mean) {
    return sampling.is_exhaustive ? 1 : 1 + random_below(&sampling.seed, 2 * mean * SLOWDOWN - 1);
}

/* Call it before anything else. It starts the device. */
static inline void prepare_faults(void) {
    CHECK_OK(cupola_hooks_set(&(cupola_hooks){sizeof(cupola_hooks), .reallocate = reallocate}));
    CHECK_OK(cupola_init());
    real = cpl_driver;
#define INSTALL(name, version, parameters, arguments) cpl_driver.name = wrap_##name;
    CPL_DRIVER_FUNCTIONS(INSTALL)
}

#endif
