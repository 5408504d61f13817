/* Memory that is freed all at once, for work that gives up at its first error. */
#ifndef CPL_PTX_HEAP_H
#define CPL_PTX_HEAP_H

#include "base/error.h"

#include <setjmp.h>

/* Start from {0}, and call setjmp on `escape` before anything that can fail. */
typedef struct ptx_heap {
    struct cpl_ptx_heap_chunk *chunks;
    size_t used, capacity; /* of the newest chunk */
    jmp_buf escape;
    bool out_of_memory;
    char message[320];
} ptx_heap;

_Noreturn void cpl_ptx_heap_fail(ptx_heap *heap, const char *format, ...) CPL_PRINTF(2);
_Noreturn void cpl_ptx_heap_fail_memory(ptx_heap *heap);

/* Zeroed. These jump to `escape` when memory runs out. */
void *cpl_ptx_heap_allocate(ptx_heap *heap, size_t bytes);
char *cpl_ptx_heap_copy(ptx_heap *heap, const char *text, size_t length);
/* Gives an array that has grown only through this call room for one more than `count` items. */
void *cpl_ptx_heap_extend(ptx_heap *heap, void *items, size_t count, size_t item_bytes);

/* Adds a zeroed item to an array and gives its address. */
#define PTX_PUSH(heap, items, count) \
    ((items) = cpl_ptx_heap_extend((heap), (items), (count), sizeof *(items)), &(items)[(count)++])

void cpl_ptx_heap_free(ptx_heap *heap);

#endif
