#include "runtime/memory/scratch.h"

#include "base/memory.h"
#include "runtime/context/client.h"
#include "runtime/memory/copy.h"

/* A workspace that was outgrown stays, since another thread may be about to launch on it. Sizes
 * double, so together they are smaller than the newest. */
typedef struct cpl_scratch {
    cupola_buffer *buffer;
    struct cpl_scratch *outgrown;
} cpl_scratch;

static cupola_status grow(cupola_stream *stream, uint64_t bytes, uint64_t *address) {
    uint64_t size = 2 * (uint64_t)CPL_SCRATCH_COUNTER_BYTES;
    while (size < bytes && size < UINT64_MAX / 2)
        size *= 2;
    cpl_scratch *scratch = cpl_calloc(1, sizeof *scratch);
    if (!scratch)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    cupola_status status = cpl_buffer_reserve(stream->context, size, &scratch->buffer);
    if (status == CUPOLA_OK)
        status = cpl_memset((cupola_pointer){scratch->buffer, 0}, 0, 4,
                            CPL_SCRATCH_COUNTER_BYTES / 4, stream);
    if (status != CUPOLA_OK) {
        cupola_buffer_release(scratch->buffer);
        free(scratch);
        return status;
    }
    cpl_buffer_weaken(scratch->buffer);
    stream->release_scratch = cpl_scratch_release;
    *address = scratch->buffer->address;
    scratch->outgrown = atomic_load(&stream->scratch);
    while (!atomic_compare_exchange_weak(&stream->scratch, &scratch->outgrown, scratch)) {
    }
    return CUPOLA_OK;
}

cupola_status cpl_stream_scratch(cupola_stream *stream, uint64_t bytes, uint64_t *address) {
    cpl_scratch *scratch = atomic_load_explicit(&stream->scratch, memory_order_acquire);
    if (!scratch || scratch->buffer->size < bytes)
        return grow(stream, bytes, address);
    *address = scratch->buffer->address;
    return CUPOLA_OK;
}

void cpl_scratch_release(cupola_stream *stream) {
    cpl_scratch *scratch = atomic_exchange(&stream->scratch, NULL);
    while (scratch) {
        cpl_scratch *outgrown = scratch->outgrown;
        cupola_buffer_release(scratch->buffer);
        free(scratch);
        scratch = outgrown;
    }
}

static void release_legacy_scratch(cupola_context *context) {
    cpl_scratch_release(context->legacy_stream);
}

/* Above the pool, which the memory returns to. */
CPL_CLIENT(3, .close_context = release_legacy_scratch)
