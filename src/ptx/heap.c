#include "ptx/heap.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { CHUNK_BYTES = 32 * 1024, FIRST_CAPACITY = 4 };

struct cpl_ptx_heap_chunk {
    struct cpl_ptx_heap_chunk *next;
    _Alignas(16) char bytes[];
};

void cpl_ptx_heap_fail(ptx_heap *heap, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(heap->message, sizeof heap->message, format, arguments);
    va_end(arguments);
    longjmp(heap->escape, 1);
}

void cpl_ptx_heap_fail_memory(ptx_heap *heap) {
    heap->out_of_memory = true;
    cpl_ptx_heap_fail(heap, "out of host memory");
}

void *cpl_ptx_heap_allocate(ptx_heap *heap, size_t bytes) {
    bytes = (bytes + 15) & ~(size_t)15;
    if (!heap->chunks || bytes > heap->capacity - heap->used) {
        size_t capacity = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
        struct cpl_ptx_heap_chunk *chunk = cpl_calloc(1, sizeof *chunk + capacity);
        if (!chunk)
            cpl_ptx_heap_fail_memory(heap);
        chunk->next = heap->chunks;
        heap->chunks = chunk;
        heap->used = 0;
        heap->capacity = capacity;
    }
    heap->used += bytes;
    return heap->chunks->bytes + heap->used - bytes;
}

char *cpl_ptx_heap_copy(ptx_heap *heap, const char *text, size_t length) {
    return memcpy(cpl_ptx_heap_allocate(heap, length + 1), text, length);
}

void *cpl_ptx_heap_extend(ptx_heap *heap, void *items, size_t count, size_t item_bytes) {
    if (!items)
        return cpl_ptx_heap_allocate(heap, FIRST_CAPACITY * item_bytes);
    bool is_full = count >= FIRST_CAPACITY && (count & (count - 1)) == 0;
    if (!is_full)
        return items;
    return memcpy(cpl_ptx_heap_allocate(heap, 2 * count * item_bytes), items, count * item_bytes);
}

void cpl_ptx_heap_free(ptx_heap *heap) {
    while (heap->chunks) {
        struct cpl_ptx_heap_chunk *next = heap->chunks->next;
        free(heap->chunks);
        heap->chunks = next;
    }
}
