#ifndef CPL_COMPILE_BINARY_H
#define CPL_COMPILE_BINARY_H

#include "base/refcount.h"
#include "compile/compilation.h"
#include "compile/image.h"

struct cupola_binary {
    cpl_refcount references;
    cpl_arena arena;
    cpl_recipe recipe; /* with no source, for a binary made from an image */
    cpl_compiled compiled;
    cpl_contents contents;
    bool was_cached;
};

/* An empty binary, or NULL with the error recorded. */
cupola_binary *cpl_binary_new(void);

/* Gives the binary its own copy of `compiled`, and lists its kernels and variables.
 * `outline` has the names of parameters; NULL skips the lists. */
cupola_status cpl_binary_fill(cupola_binary *binary, const cpl_compiled *compiled,
                              const cpl_outline *outline);

#endif
