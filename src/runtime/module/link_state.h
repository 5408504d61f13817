/* One link, by the driver's linker or by nvJitLink.
 *
 * A driver runs the cubins of any compiler of its major version, but its own compiler and linker
 * refuse the code of a later release. nvJitLink comes with the compiler, and does their work then.
 */
#ifndef CPL_RUNTIME_MODULE_LINK_STATE_H
#define CPL_RUNTIME_MODULE_LINK_STATE_H

#include "driver/driver.h"
#include "runtime/module/jit.h"
#include "vendor/nvjitlink.h"

#include <cupola/linker.h>

/* Start from {0}, and leave it in place. The context must be current for each call. */
typedef struct cpl_link_state {
    cpl_jit jit;
    CUlinkState driver_state;
    const cpl_nvjitlink *nvjitlink;
    cpl_nvjitlink_handle handle;
    const char *advice; /* for a failure, if nvJitLink should have been used and could not be */
    cpl_arena arena;
} cpl_link_state;

/* Whether the compiler for the context's GPU is of a later release than the driver. */
bool cpl_link_driver_is_behind(const cupola_context *context);

cupola_status cpl_link_open(cpl_link_state *link, const cupola_context *context,
                            const cupola_jit_options *options);
/* `bytes` counts the zero byte after PTX. */
cupola_status cpl_link_add(cpl_link_state *link, cupola_link_input input, const void *data,
                           size_t bytes, const char *name);
/* The cubin belongs to the link. */
cupola_status cpl_link_complete(cpl_link_state *link, const void **image, size_t *bytes);
/* Where the context is gone, so is the driver's state. */
void cpl_link_close(cpl_link_state *link, bool context_is_current);

#endif
