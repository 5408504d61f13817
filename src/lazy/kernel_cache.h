/* A context's generated kernels, found by a packed key so that a cached call builds no text. */
#ifndef CPL_LAZY_KERNEL_CACHE_H
#define CPL_LAZY_KERNEL_CACHE_H

#include "base/text.h"

/* Writes the source for `key`: definitions, then an #include of an embedded .cuh file. */
typedef void cpl_source_writer(cpl_text *source, const void *key);

/* The extern "C" kernel `name` of the source that `write` makes from `key`, compiled on first use.
 * It is borrowed from the context, which must be current. Every byte of the key counts, padding
 * too; keys of different writers never meet. */
cupola_status cpl_kernel_cache_get(cupola_context *context, cpl_source_writer *write,
                                   const char *name, const void *key, size_t key_bytes,
                                   cupola_kernel **kernel);

typedef struct cpl_plan_request {
    cpl_source_writer *write;
    const char *name;
    const void *key;
    size_t key_bytes;
    bool optional; /* the caller can do without, so compile it only once it repeats */
} cpl_plan_request;

typedef struct cpl_plan cpl_plan;

/* The same in two steps. The plan lives as long as the context, and an optional one may be NULL. */
cupola_status cpl_plan_find(cupola_context *context, const cpl_plan_request *request,
                            const cpl_plan **result);
cupola_kernel *cpl_plan_use(const cpl_plan *used);

#endif
