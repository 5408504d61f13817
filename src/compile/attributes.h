/* Makes NVRTC lay types out as nvcc does.
 *
 * nvcc follows GCC, where an attribute after a type's closing brace belongs to the type. NVRTC
 * gives it to what is being declared, or drops it. Both agree on one that follows the keyword, so
 *
 *     typedef struct { float a, b, c; } __align__(16) S;
 *
 * becomes `typedef struct __align__(16) { float a, b, c; } S;`, and every line keeps its number.
 * Macros that stand for attributes move too. Where a move is not safe, __CUPOLA_NVCC_ONLY is put
 * beside the attribute, which NVRTC refuses unless a conditional skips it. Any text is safe. */
#ifndef CPL_COMPILE_ATTRIBUTES_H
#define CPL_COMPILE_ATTRIBUTES_H

#include "base/arena.h"

/* The macros of a program that have to do with attributes. */
typedef struct cpl_attribute_macros {
    struct cpl_attribute_macro *items;
    size_t count;
} cpl_attribute_macros;

/* Reads the definitions in all of a program's texts, whatever their order and conditions. */
cpl_attribute_macros cpl_attribute_macros_read(cpl_arena *arena, const cpl_strings *texts);

/* `text` itself if nothing has to change. Adds CPL_USES_ bits to `uses`. */
const char *cpl_attributes_move(cpl_arena *arena, const cpl_attribute_macros *macros,
                                const char *text, unsigned *uses);

#endif
