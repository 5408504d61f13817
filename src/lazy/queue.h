/* The operations that wait to be run, oldest first. Each is a node, which produces all of one new
 * buffer.
 *
 * A result that the program has dropped never needs memory, and reference counts tell which those
 * are. A node holds one reference to its result, and one to the buffer of each operand. The latter
 * are also counted in the buffer's tag, as its readers. Any further reference is the program's.
 * After
 *
 *     c = (a + b) * 2
 *
 * the buffer for a + b has two references, its producer's and its one reader's. So it is a
 * temporary: it is computed only inside the kernel for c, and its node goes when that one does.
 *
 * A queue holds the work of one stream at a time, which keeps the order between streams as the
 * program gave it. Everything here needs the queue's lock, unless it says otherwise. */
#ifndef CPL_LAZY_QUEUE_H
#define CPL_LAZY_QUEUE_H

#include "lazy/expression.h"
#include "runtime/memory/buffer.h"

typedef struct cpl_node {
    struct cpl_node *older, *newer;
    cpl_expression expression;
    int64_t serial; /* rises by one with each node */
    int depth;      /* of the longest chain of nodes that ends here */
    bool computed;  /* inside some kernel that did not store it */
    bool marked;    /* by cpl_queue_mark_dependents */
    int64_t numbers[];
} cpl_node;

typedef struct cpl_queue {
    cpl_mutex mutex;
    atomic_int length;
    cupola_stream *stream; /* retained while there are nodes */
    cpl_node *oldest, *newest;
    cpl_node *spare; /* of the usual size, linked by `newer`; malloc is slow for bursts of them */
} cpl_queue;

/* Queues outlive contexts, so that an array may be released at any time. Contexts rarely share
 * one. These two need no lock. */
enum { CPL_QUEUE_COUNT = 16 };
extern cpl_queue cpl_queues[CPL_QUEUE_COUNT];

static inline cpl_queue *cpl_queue_of(const cupola_context *context) {
    return &cpl_queues[context->id % CPL_QUEUE_COUNT];
}

static inline cpl_node *cpl_producer(const cupola_buffer *buffer) {
    return buffer ? atomic_load_explicit(&buffer->tag.pointer, memory_order_acquire) : NULL;
}

/* For use without the lock: another thread may be giving a pending result its memory. Zero stands
 * well for that, since it will be aligned and shared with no other buffer. */
static inline uint64_t cpl_known_address(const cupola_buffer *buffer) {
    return !buffer || cpl_producer(buffer) ? 0 : buffer->address;
}

/* Whether two buffers may share memory, and if so how many bytes after `a` `b` starts. */
bool cpl_buffers_may_alias(const cupola_buffer *a, const cupola_buffer *b, int64_t *distance);

static inline int cpl_readers(const cupola_buffer *buffer) {
    return atomic_load_explicit(&buffer->tag.count, memory_order_relaxed);
}

/* Whether the program can still reach the node's result. */
static inline bool cpl_node_is_live(const cpl_node *node) {
    const cupola_buffer *buffer = node->expression.target.buffer;
    return atomic_load_explicit(&buffer->references, memory_order_relaxed) >
           1 + cpl_readers(buffer);
}

/* The depth that a node for `expression` would have. */
int cpl_expression_depth(const cpl_expression *expression);

cupola_status cpl_queue_add(cpl_queue *queue, cupola_stream *stream,
                            const cpl_expression *expression);
/* Also removes the temporaries that only this node read. All of those are older. */
void cpl_queue_remove(cpl_queue *queue, cpl_node *node);
/* Marks the nodes that read `buffer`, directly or through others. */
void cpl_queue_mark_dependents(cpl_queue *queue, const cupola_buffer *buffer);
/* The memory that only nodes keep alive, less what their live results will need. */
int64_t cpl_queue_excess_bytes(const cpl_queue *queue);

/* Releases an array's reference, and drops work that has become useless. Takes the lock. */
void cpl_queue_release_buffer(cupola_buffer *buffer);

#endif
