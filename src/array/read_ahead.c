/* Keeps host copies of the parts of arrays that a loop reads its indices from.
 *
 * `columns[starts[i]:starts[i + 1]]` would wait twice at every turn, though `starts` never changes.
 * So the first read of a buffer gives it a ticket, which any write takes away. A read that finds
 * the ticket still there downloads the whole page around its element, and later ones look there. */
#include "array/array.h"
#include "base/error.h"
#include "lazy/record/record.h"
#include "runtime/memory/copy.h"

#include <cupola/transfer.h>

#include <stdlib.h>
#include <string.h>

enum { PAGES = 8, PAGE_BYTES = 2048 };

typedef struct read_page {
    uint32_t ticket; /* of its buffer, or 0 */
    int64_t start;
    char bytes[PAGE_BYTES];
} read_page;

typedef struct read_pages {
    cpl_mutex mutex;
    uint32_t first_ticket, next_ticket; /* earlier ones are void */
    unsigned fills;
    read_page pages[PAGES];
} read_pages;

static void destroy(void *pages, bool has_handles) {
    (void)has_handles;
    free(pages);
}

static read_pages *pages_of(cupola_context *context) {
    read_pages *all = cpl_context_attachment(context, CPL_OWNER_READ_AHEAD);
    if (all || !(all = calloc(1, sizeof *all)))
        return all;
    pthread_mutex_init(&all->mutex, NULL);
    all->first_ticket = all->next_ticket = 1;
    return cpl_context_attach(context, CPL_OWNER_READ_AHEAD, all, destroy);
}

/* Gives the buffer's ticket. If it had none, it gets one and this gives 0. */
static uint32_t check_ticket(read_pages *all, cupola_buffer *buffer) {
    if (atomic_exchange(&buffer->context->has_untracked_work, false))
        all->first_ticket = all->next_ticket;
    uint32_t ticket = atomic_load(&buffer->ticket);
    if (ticket >= all->first_ticket)
        return ticket;
    if (all->next_ticket < UINT32_MAX)
        atomic_store(&buffer->ticket, all->next_ticket++);
    return 0;
}

/* Only such memory changes by nothing but this stream's work, in order. */
static bool is_followed(const cupola_buffer *buffer, const cupola_stream *stream) {
    return cpl_buffer_can_pass_memory(buffer) && cpl_buffer_is_ready(buffer, stream) &&
           atomic_load(&buffer->used) == stream->sufficient_stamp && !stream->foreign;
}

static cupola_status fill(read_pages *all, read_page *page, cupola_buffer *buffer,
                          cupola_stream *stream) {
    uint64_t start = (uint64_t)page->start;
    CPL_TRY(cpl_flush_for_read(buffer, stream, NULL));
    CPL_TRY(cpl_copy_to_host(page->bytes, (cupola_pointer){buffer, start},
                             (uint64_t)cpl_min(PAGE_BYTES, (int64_t)(buffer->size - start)),
                             stream));
    cpl_lock(&all->mutex);
    all->pages[all->fills++ % PAGES] = *page;
    cpl_unlock(&all->mutex);
    return CUPOLA_OK;
}

static cupola_status peek(const cpl_operation *operation, const cupola_array *array,
                          cupola_scalar *item) {
    cupola_buffer *buffer = array->buffer;
    int64_t itemsize = cpl_itemsize(array->dtype), within = array->offset % PAGE_BYTES;
    read_pages *all = within + itemsize <= PAGE_BYTES && (int64_t)buffer->size > itemsize &&
                              is_followed(buffer, operation->stream)
                          ? pages_of(buffer->context)
                          : NULL;
    if (!all)
        return cupola_array_item(array, item);
    read_page page;
    bool is_known = false;
    page.start = array->offset - within;
    cpl_lock(&all->mutex);
    page.ticket = check_ticket(all, buffer);
    for (const read_page *kept = all->pages; page.ticket && !is_known && kept < all->pages + PAGES;
         kept++)
        if ((is_known = kept->ticket == page.ticket && kept->start == page.start))
            memcpy(page.bytes + within, kept->bytes + within, (size_t)itemsize);
    cpl_unlock(&all->mutex);
    if (!page.ticket)
        return cupola_array_item(array, item);
    if (!is_known)
        CPL_TRY(fill(all, &page, buffer, operation->stream));
    *item = cupola_scalar_load(array->dtype, page.bytes + within);
    return CUPOLA_OK;
}

cupola_status cupola_array_peek(const cupola_array *array, cupola_scalar *item) {
    if (array->size != 1 || !cpl_dtype_is_numeric(array->dtype))
        return cupola_array_item(array, item);
    cpl_operation operation;
    CPL_TRY(cpl_operation_begin(&operation, NULL, 1, &array));
    return cpl_operation_end(&operation, peek(&operation, array, item));
}
