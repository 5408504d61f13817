#include "array/known_mask.h"

#include "runtime/context/process.h"
#include "runtime/memory/buffer.h"

enum { MOST_BYTES = 16 << 20 };

static struct {
    cpl_mutex mutex;
    const cupola_array *mask; /* holds no reference */
    cupola_array *places;
} known = {CPL_MUTEX_INIT};

void cpl_mask_note(const cupola_array *mask, const cupola_array *places) {
    /* Only such memory changes by nothing but the library's work in its context. */
    if (!mask->buffer || !cpl_buffer_can_pass_memory(mask->buffer) ||
        places->size * cpl_itemsize(places->dtype) > MOST_BYTES)
        return;
    ((cupola_array *)mask)->was_noted = true;
    cpl_lock(&known.mutex);
    cupola_array *older = known.places;
    known.mask = mask;
    known.places = cupola_array_retain((cupola_array *)places);
    atomic_store(&mask->buffer->context->unchanged, mask->buffer);
    cpl_unlock(&known.mutex);
    cupola_array_release(older);
}

cupola_array *cpl_mask_recall(const cupola_array *mask, const cupola_stream *stream) {
    if (!mask->was_noted || cpl_stream_is_capturing(stream) ||
        !cpl_buffer_can_pass_memory(mask->buffer))
        return NULL;
    cpl_lock(&known.mutex);
    bool holds = known.mask == mask && atomic_load(&stream->context->unchanged) == mask->buffer &&
                 (known.places->size == 0 || cpl_buffer_is_ready(known.places->buffer, stream));
    cupola_array *places = holds ? cupola_array_retain(known.places) : NULL;
    cpl_unlock(&known.mutex);
    return places;
}

void cpl_mask_forget(const cupola_array *mask) {
    /* In a forked child, the lock may be held by a thread that is not there. */
    if (!cpl_running())
        return;
    cupola_array *places = NULL;
    cpl_lock(&known.mutex);
    if (known.mask == mask) {
        places = known.places;
        known.mask = known.places = NULL;
    }
    cpl_unlock(&known.mutex);
    cupola_array_release(places);
}
