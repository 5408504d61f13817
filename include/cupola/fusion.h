/* Deferring and fusing array operations.
 *
 * An operation checks its shapes and types at once, but may run later, in one kernel
 * with the operations that use its result. The values are the same either way. Anything that could
 * observe the difference runs the work first. */
#ifndef CUPOLA_FUSION_H
#define CUPOLA_FUSION_H

#include <cupola/status.h>

/* For the whole process. Fusion is on unless the variable CUPOLA_FUSE is 0. */
CUPOLA_API cupola_status cupola_fusion_set_enabled(bool enabled);
CUPOLA_API bool cupola_fusion_is_enabled(void);

/* Whether runs of small operations leave in one launch. They do unless CUPOLA_BATCH is 0. */
CUPOLA_API void cupola_fusion_set_batching(bool batching);
CUPOLA_API bool cupola_fusion_is_batching(void);

/* What runs work whose generated kernel has not been compiled yet. The variable CUPOLA_KERNELS
 * gives the first choice, in lower case. */
typedef enum cupola_fusion_kernels {
    CUPOLA_KERNELS_AUTO,      /* the general kernel, while the other compiles in the background */
    CUPOLA_KERNELS_GENERATED, /* nothing: it waits */
    CUPOLA_KERNELS_GENERAL,   /* the general kernel, for good, wherever it can */
} cupola_fusion_kernels;

CUPOLA_API cupola_status cupola_fusion_set_kernels(cupola_fusion_kernels kernels);
CUPOLA_API cupola_fusion_kernels cupola_fusion_get_kernels(void);

/* An expression over at least this many elements gets a kernel of its own at first sight. A smaller
 * one runs on the general kernel until its own is ready. At the usual 2^22, so does one with no
 * large temporaries, and a program whose large expressions never repeat stops waiting for their
 * kernels. */
CUPOLA_API void cupola_fusion_set_threshold(uint64_t elements);
CUPOLA_API uint64_t cupola_fusion_threshold(void);

/* Launches all deferred work whose results are still referenced, and does not wait for it. */
CUPOLA_API cupola_status cupola_fusion_flush(void);

/* The CUDA C++ of the generated kernel that the current context launched last, or "". After a list
 * of small steps, it names them in comments. It stays valid while the context lives. */
CUPOLA_API cupola_status cupola_fusion_last_source(const char **source);
/* How many generated kernels this process has compiled or taken from the disk cache. */
CUPOLA_API uint64_t cupola_fusion_kernel_count(void);

/* Writes where the calling program is, such as "solver.py:12", as a string of at most `size` bytes.
 * It is called for each operation, under no lock of the library. */
typedef void (*cupola_fusion_locator)(char *text, size_t size);

/* Between these, the library notes which operations of any thread share a launch, and why each
 * kernel ends where it does. `locate` may be NULL. The end flushes. Its text is for people, and
 * stays valid until the next beginning. */
CUPOLA_API cupola_status cupola_fusion_explain_begin(cupola_fusion_locator locate);
CUPOLA_API cupola_status cupola_fusion_explain_end(const char **text);

#endif
