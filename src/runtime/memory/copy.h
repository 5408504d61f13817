/* Twins of the calls in cupola/copy.h that do not flush. `stream` is resolved, and its context
 * is current. They check bounds and use the buffers themselves. */
#ifndef CPL_RUNTIME_MEMORY_COPY_H
#define CPL_RUNTIME_MEMORY_COPY_H

#include "runtime/memory/buffer.h"

#include <cupola/copy.h>

cupola_status cpl_copy_to_device(cupola_pointer to, const void *from, uint64_t bytes,
                                 cupola_stream *stream);
cupola_status cpl_copy_to_host(void *to, cupola_pointer from, uint64_t bytes,
                               cupola_stream *stream);
cupola_status cpl_copy_to_device_async(cupola_pointer to, const void *from, uint64_t bytes,
                                       cupola_stream *stream);
cupola_status cpl_copy_to_host_async(void *to, cupola_pointer from, uint64_t bytes,
                                     cupola_stream *stream);
cupola_status cpl_copy_on_device(cupola_pointer to, cupola_pointer from, uint64_t bytes,
                                 cupola_stream *stream);
cupola_status cpl_memset(cupola_pointer to, uint32_t value, unsigned element_bytes, uint64_t count,
                         cupola_stream *stream);

/* Queues a copy between the contexts of two resolved streams, of which neither need be current. It
 * follows the earlier work of both, and their later work follows it. This one flushes. */
cupola_status cpl_copy_across(cupola_pointer to, cupola_stream *to_stream, cupola_pointer from,
                              cupola_stream *from_stream, uint64_t bytes);

/* Whether `host` is ordinary memory, which the driver has neither allocated nor pinned. */
bool cpl_is_pageable(const void *host);

/* The context that a copy on `pointer` runs in: the stream's, else the buffer's, else NULL. */
cupola_context *cpl_copy_context(cupola_pointer pointer, const cupola_stream *given);

/* One end of a copy between devices. */
typedef struct cpl_copy_end {
    uint64_t address;
    cupola_context *context;
} cpl_copy_end;

/* As cpl_pointer_use, but the memory may lie in another context, `named` or the buffer's. That one
 * is waited for, and the caller must then wait for the copy. */
cupola_status cpl_copy_end_use(cupola_pointer pointer, cupola_context *named, uint64_t bytes,
                               cupola_stream *stream, const char *role, cpl_copy_end *end);

/* The bytes from the start of the first of `rows` rows to the end of the last; saturates. */
uint64_t cpl_rows_extent(uint64_t row_bytes, uint64_t pitch, uint64_t rows);

#endif
