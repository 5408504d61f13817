/* A context's general kernel, which interprets any program: kernels/cupola/general.cuh.
 *
 * It is usually shipped in the library, and the first poll loads it. Otherwise it comes from the
 * disk cache, or from a compile in the background, and polls give NULL until then. */
#ifndef CPL_LAZY_GENERAL_KERNEL_H
#define CPL_LAZY_GENERAL_KERNEL_H

#include <cupola/status.h>

typedef struct cpl_general_kernel {
    cupola_kernel *steps;     /* takes 4 KiB of parameters */
    cupola_kernel *few_steps; /* takes 256 bytes */
} cpl_general_kernel;

/* Borrowed for the life of the context, which must be current. Callable under a lock. */
const cpl_general_kernel *cpl_general_kernel_poll(cupola_context *context);
/* Compiles it if need be; after success a poll gives it. Under no lock, with the context current.
 */
cupola_status cpl_general_kernel_wait(cupola_context *context);

#endif
