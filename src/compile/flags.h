/* Sorting nvcc-style flags into what NVRTC takes, what nvcc takes, and what the library acts on. */
#ifndef CPL_COMPILE_FLAGS_H
#define CPL_COMPILE_FLAGS_H

#include "base/arena.h"

/* Start from {0}. */
typedef struct cpl_flags {
    cpl_strings nvrtc, nvcc; /* without those that the fields below hold */
    cpl_strings include_dirs, pre_includes;
    int architecture;         /* of -arch or -code, or 0 */
    char architecture_suffix; /* the letter of sm_90a, or 0 */
    int generated;            /* that of the last -gencode, or 0 */
    bool relocatable, debug, keep;
    bool has_standard;
} cpl_flags;

/* Adds the flags of a list that is NULL or ended by NULL. One that is unknown goes to both
 * compilers, which judge it. */
cupola_status cpl_flags_read(cpl_arena *arena, const char *const *given, cpl_flags *flags);

#endif
