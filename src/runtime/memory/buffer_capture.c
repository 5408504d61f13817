/* Buffers in a stream capture: held for the replays, sharing memory, and left unwritten.
 *
 * A capture holds a buffer in one of three roles. An input existed before. A result was allocated
 * during the capture, so it has no contents until the first replay. A temporary is a result that
 * each replay writes before it reads it, so its memory can pass to a later one. */
#include "runtime/memory/buffer.h"
#include "runtime/stream/capture.h"

static void retain(void *object, const cpl_capture *capture) {
    cupola_buffer *buffer = cupola_buffer_retain(object);
    atomic_fetch_add(&buffer->graph_holds, 1);
    if (capture->foreign)
        atomic_store(&buffer->eager, true);
}

static void release_input(void *buffer, const cpl_capture *capture) {
    (void)capture;
    cpl_buffer_drop_hold(buffer);
    cupola_buffer_release(buffer);
}

static void release_result(void *object, const cpl_capture *capture) {
    cupola_buffer *buffer = object;
    bool has_contents = capture->foreign || atomic_load(&capture->replayed) ||
                        atomic_load(&buffer->used) || atomic_load(&buffer->exposed);
    if (!has_contents && !atomic_load(&buffer->freed)) {
        atomic_store(&buffer->never_replayed, true);
        atomic_store(&buffer->eager, true); /* so that the warning comes at the line that uses it */
        if (!buffer->is_workspace)
            cpl_buffer_abandon(buffer, CUPOLA_ERROR_STATE);
    }
    release_input(buffer, capture);
}

static cupola_status prepare(void *buffer, cupola_stream *stream) {
    return cpl_buffer_stamp(buffer, stream);
}

static const cpl_resource_type input_type = {retain, release_input, prepare},
                               result_type = {retain, release_result, prepare},
                               temporary_type = {retain, release_result, prepare};

static bool can_give_memory(cpl_resource resource, const cupola_buffer *taker) {
    const cupola_buffer *giver = resource.object;
    return resource.type == &temporary_type && atomic_load(&giver->references) == 1 &&
           giver->block && giver->pool == taker->pool && giver->size == taker->size &&
           !giver->host && !giver->exposed && !giver->freed && !giver->used;
}

/* Takes the memory of an earlier temporary that only the capture still refers to, so that a
 * captured loop needs no more memory than one that runs at once. */
static void recycle(cpl_capture *capture, cupola_buffer *buffer) {
    enum { SEARCH_DEPTH = 256 };
    cpl_lock(&capture->mutex);
    for (size_t back = 1; back <= capture->count && back <= SEARCH_DEPTH; back++) {
        cpl_resource resource = capture->resources[capture->count - back];
        if (can_give_memory(resource, buffer)) {
            cupola_buffer *giver = resource.object;
            buffer->block = giver->block;
            buffer->inherited = atomic_exchange(&giver->inherited, 0);
            buffer->address = giver->address;
            giver->block = NULL;
            giver->address = 0;
            break;
        }
    }
    cpl_unlock(&capture->mutex);
}

cupola_status cpl_buffer_capture(cupola_buffer *buffer, cupola_stream *stream) {
    cpl_capture *capture = stream->capture;
    /* Only the result of an array operation is first used with no memory yet. */
    bool is_temporary = !buffer->address;
    if (is_temporary)
        recycle(capture, buffer);
    CPL_TRY(cpl_buffer_back(buffer, stream));
    /* No unseen replay can be ordered after the memory's earlier owner. */
    if (capture->foreign && buffer->context == stream->context)
        CPL_TRY(cpl_buffer_await_inheritance(buffer, false));
    bool is_result = atomic_exchange(&buffer->backed_in_capture, false);
    return cpl_capture_hold(capture,
                            is_temporary ? &temporary_type
                            : is_result  ? &result_type
                                         : &input_type,
                            buffer);
}
