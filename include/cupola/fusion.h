/* Deferring and fusing elementwise work.
 *
 * An elementwise operation checks its shapes and types at once, but may run later, in one kernel
 * with the operations that use its result. The values are the same either way. Anything that could
 * observe the difference runs the work first. */
#ifndef CUPOLA_FUSION_H
#define CUPOLA_FUSION_H

#include <cupola/status.h>

/* For the whole process. Fusion is on unless the variable CUPOLA_FUSE is 0. */
CUPOLA_API cupola_status cupola_fusion_set_enabled(bool enabled);
CUPOLA_API bool cupola_fusion_is_enabled(void);

/* An expression over at least this many elements gets a kernel of its own at first sight. A smaller
 * one runs on one cached kernel for each operation until it repeats. 2^22 at first. */
CUPOLA_API void cupola_fusion_set_threshold(uint64_t elements);
CUPOLA_API uint64_t cupola_fusion_threshold(void);

/* Launches all deferred work whose results are still referenced, and does not wait for it. */
CUPOLA_API cupola_status cupola_fusion_flush(void);

/* The CUDA C++ of the generated kernel that the current context launched last, or "". It stays
 * valid while the context lives. */
CUPOLA_API cupola_status cupola_fusion_last_source(const char **source);
/* How many generated kernels this process has compiled or taken from the disk cache. */
CUPOLA_API uint64_t cupola_fusion_kernel_count(void);

#endif
