#include "array/read_back.h"

#include "base/memory.h"
#include "runtime/memory/buffer.h"

#include <cupola/host.h>

#include <string.h>
#include <time.h>

enum {
    /* How many reductions send a copy after one result was read. */
    CREDIT = 4,
    /* The interpreter's lock is held meanwhile, and longer work gains little. */
    PATIENCE_NANOSECONDS = 40000,
};

typedef struct read_back {
    cpl_mutex mutex;
    cupola_buffer *slot; /* two words, each a ticket above half of the result */
    atomic_int credit;
    atomic_uint last_ticket;
    /* What is on its way. The pointers are only compared. */
    const cupola_buffer *buffer;
    const cupola_stream *stream;
    cupola_dtype dtype;
    uint64_t ticket, work_count;
} read_back;

static void destroy(void *data, bool has_handles) {
    (void)has_handles;
    cupola_buffer_release(((read_back *)data)->slot);
    free(data);
}

static read_back *read_back_of(const cpl_operation *operation) {
    return cpl_context_attachment(operation->context, CPL_OWNER_READ_BACK);
}

/* A failure costs only the short cut. */
static void open_slot(read_back *box) {
    cupola_buffer *slot;
    if (cupola_buffer_allocate_pinned(2 * sizeof(uint64_t), CUPOLA_PINNED_DEVICE_MAP, &slot) !=
        CUPOLA_OK)
        return;
    memset(slot->host, 0, slot->size);
    cpl_buffer_weaken(slot);
    cpl_lock(&box->mutex);
    bool first = !box->slot;
    if (first)
        box->slot = slot;
    cpl_unlock(&box->mutex);
    if (!first)
        cupola_buffer_release(slot);
}

void cpl_read_back_address(const cpl_operation *operation, cpl_reduction *reduction) {
    read_back *box = read_back_of(operation);
    if (!box || atomic_load(&box->credit) <= 0 || cpl_stream_is_capturing(operation->stream))
        return;
    atomic_fetch_sub(&box->credit, 1);
    cpl_lock(&box->mutex);
    reduction->read_back = box->slot ? box->slot->address : 0;
    cpl_unlock(&box->mutex);
    reduction->ticket = atomic_fetch_add(&box->last_ticket, 1) + 1U;
}

void cpl_read_back_expect(const cpl_operation *operation, const cpl_reduction *reduction,
                          const cupola_array *result) {
    read_back *box = read_back_of(operation);
    cpl_lock(&box->mutex);
    box->buffer = result->buffer;
    box->stream = operation->stream;
    box->dtype = result->dtype;
    box->ticket = reduction->ticket;
    box->work_count = atomic_load(&operation->context->work_count);
    cpl_unlock(&box->mutex);
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The device writes the words meanwhile. On the CPU device a sanitizer would call that a race. */
__attribute__((no_sanitize("thread"))) static bool watch(const _Atomic uint64_t *words,
                                                         uint64_t ticket, uint64_t *bits) {
    for (int64_t deadline = nanoseconds() + PATIENCE_NANOSECONDS; nanoseconds() < deadline;) {
        uint64_t low = atomic_load(&words[0]), high = atomic_load(&words[1]);
        if (low >> 32 == ticket && high >> 32 == ticket) {
            *bits = high << 32 | (uint32_t)low;
            return true;
        }
    }
    return false;
}

bool cpl_read_back_collect(const cpl_operation *operation, const cupola_array *array,
                           void *element) {
    if (array->buffer->size > sizeof(uint64_t) || atomic_load(&array->buffer->eager) ||
        cpl_stream_is_capturing(operation->stream))
        return false;
    read_back *box = read_back_of(operation);
    if (!box) {
        /* The slot waits for a second read, so that a short program does not pay for it. */
        if ((box = cpl_malloc(sizeof *box))) {
            *box = (read_back){CPL_MUTEX_INIT};
            cpl_context_attach(operation->context, CPL_OWNER_READ_BACK, box, destroy);
        }
        return false;
    }
    atomic_store(&box->credit, CREDIT);
    cpl_lock(&box->mutex);
    const cupola_buffer *slot = box->slot;
    uint64_t ticket = box->ticket, bits;
    bool expected = box->buffer == array->buffer && box->stream == operation->stream &&
                    box->dtype == array->dtype &&
                    box->work_count == atomic_load(&operation->context->work_count);
    cpl_unlock(&box->mutex);
    if (!slot)
        open_slot(box);
    if (!slot || !expected || !watch(slot->host, ticket, &bits))
        return false;
    memcpy(element, &bits, (size_t)cpl_itemsize(array->dtype));
    return true;
}
