/* Turns the options of a launch into what the driver takes, and refuses with the cause what the
 * driver would only call an invalid value. The usual launch passes a few inline comparisons. */
#ifndef CPL_RUNTIME_MODULE_CONFIGURATION_H
#define CPL_RUNTIME_MODULE_CONFIGURATION_H

#include "runtime/module/module.h"

enum { CPL_MAX_LAUNCH_ATTRIBUTES = 4 };

typedef struct cpl_configuration {
    CUlaunchConfig driver; /* with no stream yet */
    CUlaunchAttribute attributes[CPL_MAX_LAUNCH_ATTRIBUTES];
} cpl_configuration;

/* The kernel's context must be current. */
cupola_status cpl_configure_fully(cupola_kernel *kernel, const cupola_launch_options *options,
                                  cpl_configuration *configuration);

/* The same on every device that CUDA 12 and 13 support. */
enum { CPL_MAX_BLOCK_THREADS = 1024, CPL_MAX_BLOCK_DEPTH = 64 };

static inline cupola_status cpl_configure(cupola_kernel *kernel,
                                          const cupola_launch_options *options,
                                          cpl_configuration *configuration) {
    const int64_t *threads = options->threads, *cluster = options->cluster;
    uint64_t grid[3], block[3];
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        grid[axis] = (uint64_t)options->grid[axis] + (axis > 0 && options->grid[axis] == 0);
        block[axis] = (uint64_t)options->block[axis] + (axis > 0 && options->block[axis] == 0);
    }
    int max_shared = atomic_load_explicit(&kernel->max_dynamic_shared_bytes, memory_order_acquire);
    bool is_usual =
        !(threads[0] | threads[1] | threads[2] | cluster[0] | cluster[1] | cluster[2] |
          options->priority | options->programmatic | options->cooperative | kernel->has_demands) &&
        grid[0] - 1 < INT32_MAX && (grid[1] | grid[2]) <= UINT16_MAX &&
        ((block[0] - 1) | (block[1] - 1)) < CPL_MAX_BLOCK_THREADS &&
        block[2] <= CPL_MAX_BLOCK_DEPTH &&
        block[0] * block[1] * block[2] <= (uint64_t)kernel->max_threads &&
        (uint64_t)options->shared_bytes <= (uint64_t)max_shared;
    if (__builtin_expect(!is_usual, 0))
        return cpl_configure_fully(kernel, options, configuration);
    configuration->driver = (CUlaunchConfig){(unsigned)grid[0],
                                             (unsigned)grid[1],
                                             (unsigned)grid[2],
                                             (unsigned)block[0],
                                             (unsigned)block[1],
                                             (unsigned)block[2],
                                             (unsigned)options->shared_bytes};
    return CUPOLA_OK;
}

#endif
