#include "lazy/queue.h"

#include "base/memory.h"
#include "runtime/context/deferred.h"
#include "runtime/context/process.h"

#include <string.h>

#define FOUR_QUEUES                                         \
    {CPL_MUTEX_INIT}, {CPL_MUTEX_INIT}, {CPL_MUTEX_INIT}, { \
        CPL_MUTEX_INIT                                      \
    }
cpl_queue cpl_queues[CPL_QUEUE_COUNT] = {FOUR_QUEUES, FOUR_QUEUES, FOUR_QUEUES, FOUR_QUEUES};

bool cpl_buffers_may_alias(const cupola_buffer *a, const cupola_buffer *b, int64_t *distance) {
    *distance = 0;
    if (!a || !b || a == b)
        return a && b;
    /* Wrapped memory can lie within another buffer. */
    uint64_t a_start = cpl_known_address(a), b_start = cpl_known_address(b);
    *distance = (int64_t)(b_start - a_start);
    return a_start && b_start && a_start < b_start + b->size && b_start < a_start + a->size;
}

int cpl_expression_depth(const cpl_expression *expression) {
    int depth = 0;
    for (int i = 0; i < expression->term_count; i++) {
        const cpl_node *producer = cpl_producer(expression->terms[i].view.buffer);
        if (producer && producer->depth > depth)
            depth = producer->depth;
    }
    return depth + 1;
}

/* Copies `*numbers` to `room`, points it there, and returns the room that is left. */
static int64_t *keep_numbers(const int64_t **numbers, int count, int64_t *room) {
    for (int d = 0; d < count; d++)
        room[d] = (*numbers)[d];
    *numbers = room;
    return room + count;
}

/* The lock orders these counts, so they need no atomic addition. */
static void count(atomic_int *counter, int change) {
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + change,
                          memory_order_release);
}

enum { USUAL_NDIM = 3 };

static cpl_node *take_node(cpl_queue *queue, int ndim) {
    cpl_node *node = queue->spare;
    if (!node || ndim > USUAL_NDIM)
        return cpl_malloc(sizeof *node + (2 + CPL_MAX_OPERANDS) * sizeof(int64_t) *
                                             (size_t)cpl_max(ndim, USUAL_NDIM));
    queue->spare = node->newer;
    return node;
}

static void give_node(cpl_queue *queue, cpl_node *node) {
    if (node->expression.ndim > USUAL_NDIM) {
        free(node);
        return;
    }
    node->newer = queue->spare;
    queue->spare = node;
}

cupola_status cpl_queue_add(cpl_queue *queue, cupola_stream *stream,
                            const cpl_expression *expression) {
    int ndim = expression->ndim;
    cpl_node *node = take_node(queue, ndim);
    if (!node)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    node->older = queue->newest;
    node->newer = NULL;
    memcpy(&node->expression, expression, offsetof(cpl_expression, terms));
    node->serial = queue->newest ? queue->newest->serial + 1 : 0;
    node->depth = cpl_expression_depth(expression);
    node->computed = false;
    cpl_expression *kept = &node->expression;
    int64_t *room = keep_numbers(&kept->shape, ndim, node->numbers);
    room = keep_numbers(&kept->target.strides, ndim, room);
    for (int i = 0; i < kept->term_count; i++) {
        kept->terms[i] = expression->terms[i];
        cpl_view *view = &kept->terms[i].view;
        if (kept->terms[i].kind != CPL_TERM_NUMBER)
            room = keep_numbers(&view->strides, ndim, room);
        if (view->buffer)
            count(&cupola_buffer_retain(view->buffer)->tag.count, 1);
    }
    count(&kept->target.buffer->references, 1); /* no other thread knows the new buffer */
    atomic_store_explicit(&kept->target.buffer->tag.pointer, node, memory_order_release);

    if (!queue->newest) {
        queue->stream = cupola_stream_retain(stream);
        atomic_fetch_add(&cpl_deferred_count, 1);
    }
    *(queue->newest ? &queue->newest->newer : &queue->oldest) = node;
    queue->newest = node;
    count(&queue->length, 1);
    return CUPOLA_OK;
}

/* Releases a reference, and with it the producer if that then holds the only one. */
static void release_and_prune(cpl_queue *queue, cupola_buffer *buffer) {
    cpl_node *producer = cpl_producer(buffer);
    cupola_buffer_release(buffer);
    if (producer && atomic_load(&buffer->references) == 1)
        cpl_queue_remove(queue, producer);
}

void cpl_queue_remove(cpl_queue *queue, cpl_node *node) {
    const cpl_expression *expression = &node->expression;
    for (int i = 0; i < expression->term_count; i++) {
        cupola_buffer *buffer = expression->terms[i].view.buffer;
        if (buffer) {
            count(&buffer->tag.count, -1);
            release_and_prune(queue, buffer);
        }
    }
    *(node->older ? &node->older->newer : &queue->oldest) = node->newer;
    *(node->newer ? &node->newer->older : &queue->newest) = node->older;
    atomic_store_explicit(&expression->target.buffer->tag.pointer, NULL, memory_order_release);
    cupola_buffer_release(expression->target.buffer);
    give_node(queue, node);

    count(&queue->length, -1);
    cpl_stream_note_deferred_run(queue->stream);
    if (!queue->oldest) {
        atomic_fetch_sub(&cpl_deferred_count, 1);
        cupola_stream_release(queue->stream);
        queue->stream = NULL;
    }
}

void cpl_queue_mark_dependents(cpl_queue *queue, const cupola_buffer *buffer) {
    for (cpl_node *node = queue->oldest; node; node = node->newer) {
        node->marked = false;
        for (int i = 0; i < node->expression.term_count; i++) {
            const cupola_buffer *read = node->expression.terms[i].view.buffer;
            const cpl_node *producer = cpl_producer(read);
            node->marked |= read == buffer || (producer && producer->marked);
        }
    }
}

int64_t cpl_queue_excess_bytes(const cpl_queue *queue) {
    int64_t excess = 0;
    for (const cpl_node *node = queue->oldest; node; node = node->newer) {
        if (cpl_node_is_live(node))
            excess -= (int64_t)node->expression.target.buffer->size;
        for (int i = 0; i < node->expression.term_count; i++) {
            const cupola_buffer *read = node->expression.terms[i].view.buffer;
            if (read && !cpl_producer(read) && atomic_load(&read->references) == cpl_readers(read))
                excess += (int64_t)read->size / cpl_readers(read);
        }
    }
    return excess;
}

void cpl_queue_release_buffer(cupola_buffer *buffer) {
    /* A result with readers goes with the last of them. After a fork the lock may be held by a
     * thread that is gone. */
    if (!cpl_producer(buffer) || cpl_readers(buffer) > 0 || !cpl_running()) {
        cupola_buffer_release(buffer);
        return;
    }
    cpl_queue *queue = cpl_queue_of(buffer->context);
    cpl_lock(&queue->mutex);
    release_and_prune(queue, buffer);
    cpl_unlock(&queue->mutex);
}
