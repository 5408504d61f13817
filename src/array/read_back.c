#include "array/read_back.h"

#include "base/clock.h"
#include "base/memory.h"

#include <cupola/host.h>

#include <string.h>

enum {
    /* One for each stream's stamp, so that streams never race. Its two words each have a ticket
     * above half of the element. */
    SLOTS = 64,
    SLOT_BYTES = 16,
    /* The interpreter's lock is held meanwhile, and longer work gains little. */
    PATIENCE_NANOSECONDS = 100000,
};

typedef struct read_back_slots {
    atomic_bool is_wanted;
    _Atomic(cupola_buffer *) memory;
    atomic_uint last_ticket;
} read_back_slots;

static void destroy(void *data, bool has_handles) {
    (void)has_handles;
    cupola_buffer_release(((read_back_slots *)data)->memory);
    free(data);
}

/* The memory waits for a second read, so that a short program does not pay for it. A failure costs
 * only the short cut. */
static read_back_slots *open_slots(cupola_context *context) {
    read_back_slots *slots = cpl_context_attachment(context, CPL_OWNER_READ_BACK);
    cupola_buffer *memory;
    if (!slots) {
        if ((slots = cpl_calloc(1, sizeof *slots)))
            cpl_context_attach(context, CPL_OWNER_READ_BACK, slots, destroy);
        return NULL;
    }
    if (!atomic_load(&slots->memory) && !atomic_exchange(&slots->is_wanted, true) &&
        cupola_buffer_allocate_pinned((uint64_t)SLOTS * SLOT_BYTES, CUPOLA_PINNED_DEVICE_MAP,
                                      &memory) == CUPOLA_OK) {
        memset(memory->host, 0, memory->size);
        cpl_buffer_weaken(memory);
        atomic_store(&slots->memory, memory);
    }
    return atomic_load(&slots->memory) ? slots : NULL;
}

bool cpl_read_back_prepare(const cpl_operation *operation, const cupola_array *array,
                           cpl_read_back *request) {
    const cupola_stream *stream = operation->stream;
    int64_t itemsize = cpl_itemsize(array->dtype);
    if (itemsize > 8 || itemsize & (itemsize - 1) || array->offset & (itemsize - 1) ||
        atomic_load(&array->buffer->eager) || array->buffer->context != operation->context ||
        stream->foreign || !(stream->stamp & ~CPL_STAMP_UNKNOWN))
        return false;
    read_back_slots *slots = open_slots(operation->context);
    if (!slots)
        return false;
    uint32_t ticket = atomic_fetch_add(&slots->last_ticket, 1) + 1U;
    uint64_t slot = slots->memory->address + (uint64_t)__builtin_ctzll(stream->stamp) * SLOT_BYTES;
    *request = (cpl_read_back){{array->buffer, array->offset, NULL, array->dtype}, slot, ticket};
    return ticket != 0;
}

/* The device writes the words meanwhile. On the CPU device a sanitizer would call that a race. */
__attribute__((no_sanitize("thread"))) static bool watch(const _Atomic uint64_t *words,
                                                         uint64_t ticket, uint64_t *bits) {
    for (uint64_t deadline = cpl_nanoseconds() + PATIENCE_NANOSECONDS;
         cpl_nanoseconds() < deadline;) {
        uint64_t low = atomic_load(&words[0]), high = atomic_load(&words[1]);
        if (low >> 32 == ticket && high >> 32 == ticket) {
            *bits = high << 32 | (uint32_t)low;
            return true;
        }
    }
    return false;
}

bool cpl_read_back_collect(const cpl_operation *operation, const cpl_read_back *request,
                           void *element) {
    const read_back_slots *slots = cpl_context_attachment(operation->context, CPL_OWNER_READ_BACK);
    const cupola_buffer *memory = slots->memory;
    const void *words = (const char *)memory->host + (request->slot - memory->address);
    uint64_t bits;
    /* The CPU device's checker must see the wait. */
    if (!watch(words, request->ticket, &bits) ||
        (operation->context->is_cpu && cpl_stream_finish(operation->stream) != CUPOLA_OK))
        return false;
    memcpy(element, &bits, (size_t)cpl_itemsize(request->element.dtype));
    return true;
}
