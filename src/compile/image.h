/* Lists the kernels and variables of PTX or a cubin. Any bytes are safe. */
#ifndef CPL_COMPILE_IMAGE_H
#define CPL_COMPILE_IMAGE_H

#include "base/arena.h"

#include <cupola/compile.h>

/* Only what an image tells: symbols, sizes and offsets. */
typedef struct cpl_contents {
    cupola_format format;
    const char *architecture; /* such as "sm_90a", or ""; a cubin does not show its suffix */
    cupola_signature *kernels;
    size_t kernel_count;
    cupola_variable *variables;
    size_t variable_count;
} cpl_contents;

/* A zero byte must follow the image. Strings may point into it. */
cpl_contents cpl_image_read(cpl_arena *arena, const char *image, size_t size);

/* Fills all but the spills, which a cubin does not record. */
void cpl_cubin_resources(const char *image, size_t size, const char *symbol,
                         cupola_resources *resources);

/* grid_sync.c: a quick test, false if the PTX can hold no kernel that waits for its grid. */
bool cpl_grid_sync_is_possible(const char *ptx);

/* Raises the `grid_sync` of those `kernels` that `ptx` defines. The text may be that of several
 * modules, one after the other. */
void cpl_grid_sync_read(cpl_arena *arena, const char *ptx, cupola_signature *kernels, size_t count);

#endif
