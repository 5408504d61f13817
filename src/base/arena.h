/* Small allocations that are freed together. Start from {0}. A failure is remembered, and the
 * string functions then give "", so check once before the results are used for anything lasting. */
#ifndef CPL_BASE_ARENA_H
#define CPL_BASE_ARENA_H

#include "base/text.h"

typedef struct cpl_arena {
    struct cpl_arena_block *blocks;
    bool failed;
} cpl_arena;

/* Zeroed memory, or NULL. */
void *cpl_arena_alloc(cpl_arena *arena, size_t bytes);
/* A terminated copy. */
const char *cpl_arena_copy(cpl_arena *arena, const char *text, size_t length);
const char *cpl_arena_printf(cpl_arena *arena, const char *format, ...) CPL_PRINTF(2);
/* Copies `text` and frees it. */
const char *cpl_arena_take(cpl_arena *arena, cpl_text *text);

/* Appends a zeroed item to an array that only this function grows, and returns it, or NULL. `items`
 * is the address of the array's pointer. One more zeroed item always follows the last. */
void *cpl_arena_push(cpl_arena *arena, void *items, size_t *count, size_t item_bytes);
#define CPL_ARENA_PUSH(arena, items, count) \
    ((__typeof__(items))cpl_arena_push((arena), (void *)&(items), &(count), sizeof *(items)))

cupola_status cpl_arena_status(const cpl_arena *arena);
void cpl_arena_free(cpl_arena *arena);

/* A list of borrowed strings, ended by NULL unless it is empty. Start from {0}. */
typedef struct cpl_strings {
    const char **items;
    size_t count;
} cpl_strings;

void cpl_strings_add(cpl_arena *arena, cpl_strings *list, const char *string);
/* Appends copies of the strings of a list that is NULL or ended by NULL. */
void cpl_strings_extend(cpl_arena *arena, cpl_strings *list, const char *const *strings);
bool cpl_strings_contain(const cpl_strings *list, const char *string);

#endif
