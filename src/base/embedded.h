/* The files under kernels/, and cupola/op_table.h, which the build embeds. */
#ifndef CPL_BASE_EMBEDDED_H
#define CPL_BASE_EMBEDDED_H

#include <stddef.h>

typedef struct cpl_embedded_file {
    const char *name; /* relative to kernels/ */
    const char *text;
    size_t size;
    const char *digest; /* SHA-256 of the text, in hexadecimal */
} cpl_embedded_file;

/* Sorted by name, and ended by a row whose name is NULL. */
extern const cpl_embedded_file cpl_embedded_files[];

#endif
