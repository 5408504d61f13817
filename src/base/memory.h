/* Host memory. Results go to free(). On NULL the error is recorded: return
 * CUPOLA_ERROR_OUT_OF_MEMORY. */
#ifndef CPL_BASE_MEMORY_H
#define CPL_BASE_MEMORY_H

#include <cupola/status.h>

#include <stdlib.h>

void *cpl_malloc(size_t bytes);
void *cpl_calloc(size_t count, size_t bytes);
/* On failure `memory` is untouched. */
void *cpl_realloc(void *memory, size_t bytes);
char *cpl_strdup(const char *text);
char *cpl_strndup(const char *text, size_t length);

/* Makes room for `wanted` items in a growing array; `items` is the address of its pointer. */
cupola_status cpl_reserve(void *items, size_t *capacity, size_t wanted, size_t item_bytes);

#endif
