/* Finding CUDA's compiler, headers and libraries, in NVIDIA's wheels or an installed toolkit. */
#ifndef CPL_COMPILE_TOOLKIT_H
#define CPL_COMPILE_TOOLKIT_H

#include "base/arena.h"

#ifdef __aarch64__
#define CPL_MACHINE "aarch64"
#else
#define CPL_MACHINE "x86_64"
#endif

/* Found without opening any library, and never freed. */
typedef struct cpl_toolkit {
    int major;
    const char *nvrtc;    /* the library's path */
    const char *identity; /* changes with the compiler's build */
    cpl_strings include_dirs, library_dirs;
    const char *nvcc; /* the default one, or NULL */
    cpl_arena arena;
} cpl_toolkit;

cupola_status cpl_toolkit_get(const cpl_toolkit **toolkit);

/* The program that `name` means: a path as it is, or else looked for on PATH. NULL if none. */
const char *cpl_find_program(cpl_arena *arena, const char *name);

#endif
