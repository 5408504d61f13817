/* The operations that wait to be run, oldest first. Each thread has a queue for each stream.
 *
 * A node holds a reference to each buffer that it names. Any further reference is the program's, so
 * the counts tell which results the program has dropped. A buffer's tag says which queues name it.
 * Several may read it at once, but one that writes it has it alone: recording sees to that.
 *
 * The queues of a context share a lock, which everything here needs unless it says otherwise. */
#ifndef CPL_LAZY_QUEUE_H
#define CPL_LAZY_QUEUE_H

#include "base/text.h"
#include "lazy/plan/planner.h"
#include "runtime/context/thread.h"
#include "runtime/memory/buffer.h"

enum { CPL_SET_QUEUES = 16, CPL_QUEUE_SETS = 16 };

typedef struct cpl_queue {
    cupola_stream *stream; /* retained while the queue is in use, and otherwise NULL */
    const cpl_thread *owner;
    uint16_t bit;              /* its own, in masks of queues */
    int visitors;              /* flushes under way, which may have let the lock go */
    uint64_t changes;          /* rises whenever a plan of its nodes may be outdated */
    uint64_t first_work_count; /* the context's, when it came into use */
    int length, large_count;
    /* Past its usual length: the place of a result that the program held at the last look. */
    int witness;
    bool is_blocked; /* the last flush left nodes that it could not run */
    /* Why. */
    cupola_status failure;
    int driver_code;
    cpl_text message;
    cpl_planner *planner; /* made on first use */
    cpl_node *nodes[CPL_MAX_NODES];
} cpl_queue;

typedef struct cpl_queue_set {
    cpl_mutex mutex;
    _Atomic uint16_t in_use;
    cpl_node *spare[2];            /* usual and roomy ones; malloc is slow for bursts of them */
    struct cpl_launcher *launcher; /* made on first use */
    cpl_queue queues[CPL_SET_QUEUES];
} cpl_queue_set;

/* Sets outlive contexts, which rarely share one. These need no lock. */
extern cpl_queue_set cpl_queue_sets[CPL_QUEUE_SETS];

static inline cpl_queue_set *cpl_queues_of(const cupola_context *context) {
    return &cpl_queue_sets[context->id % CPL_QUEUE_SETS];
}

static inline uint16_t cpl_tag_read(const _Atomic uint16_t *field) {
    return atomic_load_explicit(field, memory_order_acquire);
}

/* The lock orders the writers, so they need no atomic arithmetic. */
static inline void cpl_tag_write(_Atomic uint16_t *field, int value) {
    atomic_store_explicit(field, (uint16_t)value, memory_order_release);
}

/* For use without the lock. Deferred work may give a buffer its memory at any time, but that is
 * aligned and shared with no other buffer, and zero stands well for it. */
static inline uint64_t cpl_known_address(const cupola_buffer *buffer) {
    return buffer && atomic_load_explicit(&buffer->eager, memory_order_relaxed) &&
                   cpl_tag_read(&buffer->tag.writes) == 0
               ? buffer->address
               : 0;
}

/* Whether two buffers may share memory, and if so how many bytes after `a` `b` starts. No lock. */
bool cpl_buffers_may_alias(const cupola_buffer *a, const cupola_buffer *b, int64_t *distance);

/* Runs the statement that follows for each `queue` whose bit is in `mask`. */
#define CPL_EACH_QUEUE(queue, set, mask)                                           \
    for (unsigned left_ = (mask); left_; left_ &= left_ - 1)                       \
        for (cpl_queue *queue = &(set)->queues[__builtin_ctz(left_)]; /* NOLINT */ \
             (queue) && (queue)->stream; (queue) = NULL)

/* The thread's queue for the stream, or NULL. */
static inline cpl_queue *cpl_queue_find(cpl_queue_set *set, const cupola_stream *stream,
                                        const cpl_thread *thread) {
    CPL_EACH_QUEUE(queue, set, cpl_tag_read(&set->in_use))
    if (queue->stream == stream && queue->owner == thread)
        return queue;
    return NULL;
}

/* An empty queue, or NULL if all are in use. It must get a node, or be tidied. */
cpl_queue *cpl_queue_open(cpl_queue_set *set, cupola_stream *stream, const cpl_thread *thread);
/* The queue has room. */
cupola_status cpl_queue_add(cpl_queue_set *set, cpl_queue *queue, const cpl_expression *expression,
                            bool is_fresh, uint32_t location);
/* Makes a node's term read another buffer. */
void cpl_queue_redirect(cpl_queue *queue, cpl_view *view, cupola_buffer *buffer);
/* Releases the node's buffers. It stays listed until the queue is tidied, which must come before
 * the lock is let go. */
void cpl_queue_finish(cpl_queue_set *set, cpl_queue *queue, cpl_node *node);
/* Drops the nodes that are done, and frees the queue if that leaves it empty and unvisited. */
void cpl_queue_tidy(cpl_queue_set *set, cpl_queue *queue);

/* The buffer of a node's term, or of its target for a `term` of -1. NULL if the term has none. */
static inline cupola_buffer *cpl_node_buffer(const cpl_node *node, int term) {
    return term < 0 ? node->expression.target.buffer : node->expression.terms[term].view.buffer;
}

static inline bool cpl_node_writes(const cpl_node *node, const cupola_buffer *buffer) {
    for (int t = -1; buffer && t < cpl_first_read_term(&node->expression); t++)
        if (cpl_node_buffer(node, t) == buffer)
            return true;
    return false;
}

/* Makes every later use of what the node was to write fail with `status`. */
void cpl_node_abandon(const cpl_node *node, cupola_status status);

/* A buffer of another context is under another lock, and work on it is never deferred. */
static inline bool cpl_queue_tags(const cpl_queue *queue, const cupola_buffer *buffer) {
    return buffer && buffer->context == queue->stream->context;
}

#endif
