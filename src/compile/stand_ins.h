/* What NVRTC is handed in place of the headers that only a host compiler has, or can read. */
#ifndef CPL_COMPILE_STAND_INS_H
#define CPL_COMPILE_STAND_INS_H

#include "base/arena.h"

/* The text for the header `name`, or NULL if there is none. Adds CPL_USES_ bits to `uses`. */
const char *cpl_stand_in_text(cpl_arena *arena, const char *name, unsigned *uses);

/* Whether a file of this name in the user's folders wins even as <name>: their own copy of CUB,
 * say. */
bool cpl_stand_in_yields(const char *name);

/* The headers of C's library, in both spellings, which any of CUDA's headers may include. */
cpl_strings cpl_stand_ins_for_c(cpl_arena *arena);

#endif
