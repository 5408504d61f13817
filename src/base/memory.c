#include "base/memory.h"

#include "base/error.h"
#include "base/hooks.h"

#include <string.h>

void *cpl_realloc(void *memory, size_t bytes) {
    if (bytes == 0)
        bytes = 1;
    void *result = cpl_hooks.reallocate ? cpl_hooks.reallocate(memory, bytes)
                   : memory             ? realloc(memory, bytes)
                                        : malloc(bytes);
    if (!result)
        cpl_error_set("out of host memory while allocating %zu bytes", bytes);
    return result;
}

void *cpl_malloc(size_t bytes) {
    return cpl_realloc(NULL, bytes);
}

static size_t saturated_product(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? PTRDIFF_MAX : product;
}

void *cpl_calloc(size_t count, size_t bytes) {
    size_t total = saturated_product(count, bytes);
    void *memory = cpl_malloc(total);
    return memory ? memset(memory, 0, total) : NULL;
}

char *cpl_strndup(const char *text, size_t length) {
    char *copy = cpl_malloc(length + 1);
    if (copy) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

char *cpl_strdup(const char *text) {
    return cpl_strndup(text, strlen(text));
}

cupola_status cpl_reserve(void *items, size_t *capacity, size_t wanted, size_t item_bytes) {
    if (wanted <= *capacity)
        return CUPOLA_OK;
    size_t grown = *capacity + *capacity / 2 + 8;
    if (grown < wanted)
        grown = wanted;
    void *memory;
    memcpy((void *)&memory, items, sizeof memory);
    memory = cpl_realloc(memory, saturated_product(grown, item_bytes));
    if (!memory)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    memcpy(items, (const void *)&memory, sizeof memory);
    *capacity = grown;
    return CUPOLA_OK;
}
