/* The general kernel, which takes seconds to compile, so that the build does it ahead of time. */
#ifndef CPL_COMPILE_BUILTIN_SHIPPED_H
#define CPL_COMPILE_BUILTIN_SHIPPED_H

#include "compile/compile.h"

#define CPL_GENERAL_SOURCE "#include \"cupola/general.cuh\"\n"

/* What cmake/precompile.c made of that source, with this build's own compiler code and headers. */
typedef struct cpl_shipped_image {
    cpl_target target;
    int compiler_version; /* 1000 * major + 10 * minor */
    const char *bytes;
    size_t size; /* zero if the build could not compile for this target */
} cpl_shipped_image;

/* Written by the build, and ended by NULL. */
extern const cpl_shipped_image *const cpl_shipped_images[];

/* The best of `images` that may run on `target` beside this process's other kernels, or NULL. */
const cpl_shipped_image *cpl_shipped_choose(const cpl_shipped_image *const *images,
                                            cpl_target target);

/* The general kernel if it needs no compile, being shipped or in the disk cache; otherwise NULL.
 * Neither opens NVRTC. */
cupola_binary *cpl_general_binary_shipped(cpl_target target);
cupola_binary *cpl_general_binary_cached(cpl_target target);

/* How many compiles of the general kernel for `target` were begun and never seen to end. The
 * number is kept in the disk cache, across processes. */
int cpl_general_attempts(cpl_target target);
void cpl_general_attempts_set(cpl_target target, int attempts);

#endif
