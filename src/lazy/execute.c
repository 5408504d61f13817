/* Decides when pending work runs, and which of it shares a kernel.
 *
 * An operation that makes a new array is only queued. Work runs when something must see it: a flush
 * runs every result that the program still holds, and a write or a reduction runs at once, with the
 * nodes behind it inlined. Other pending results that read the same data join that kernel as its
 * companions. In
 *
 *     y = x * 2;  x += 1
 *
 * the write must not change x before y has read it, so one kernel stores y and then x.
 *
 * A small fused kernel that has not been compiled yet may be declined; see issue.h. Its operations
 * then run one by one, on kernels that are likelier to exist. */
#include "base/memory.h"
#include "lazy/fuser.h"
#include "lazy/issue.h"
#include "runtime/context/deferred.h"
#include "runtime/context/process.h"

#include <cupola/fusion.h>

#include <string.h>

/* These caps bound the size of kernels, and so the number of different ones that a loop needs. */
enum { MAX_DEPTH = 48, MAX_WAITING = 256, MAX_COMPANION_MISSES = 2 };
enum { MAX_EXCESS_BYTES = 64 << 20, NOTABLE_BYTES = MAX_EXCESS_BYTES / MAX_WAITING / 2 };

/* A locked queue, the stream of its work, and room for one job. */
typedef struct runner {
    cpl_queue *queue;
    cupola_stream *stream;
    int64_t horizon; /* the serial of the newest node that may join a kernel unasked */
    cpl_fuser *fuser;
} runner;

/* Each is guarded by its queue's lock. They are too large for the stack of every operation. */
static cpl_fuser fusers[CPL_QUEUE_COUNT];

static runner lock_queue(cpl_queue *queue) {
    cpl_lock(&queue->mutex);
    return (runner){queue, NULL, INT64_MAX, &fusers[queue - cpl_queues]};
}

/* Launches the fuser's job, and removes the nodes that it has completed. */
static cupola_status launch(runner *run, const cpl_reduction *reduction, bool *declined) {
    cpl_fuser *fuser = run->fuser;
    CPL_TRY(cpl_job_launch(&fuser->job, reduction, run->stream, fuser->operations > 1, declined));
    if (*declined)
        return CUPOLA_OK;
    for (int i = 0; i < fuser->inlined_count; i++)
        fuser->inlined[i].node->computed = true;
    /* They are in order of age, and removing a node takes only older ones with it. */
    for (int i = 0; i < fuser->stored_count; i++)
        cpl_queue_remove(run->queue, fuser->stored[i]);
    return CUPOLA_OK;
}

/* A result that cannot be computed is given up, so that the failure is reported once and the
 * program can go on. Any use of the result says what happened. */
static cupola_status abandon(runner *run, cpl_node *node, cupola_status status) {
    cpl_buffer_abandon(node->expression.target.buffer, status);
    cpl_queue_remove(run->queue, node);
    return status;
}

static cupola_status complete_terms_singly(runner *run, const cpl_expression *expression);

/* With one kernel for each operation. */
static cupola_status complete_singly(runner *run, cpl_node *node) {
    CPL_TRY(complete_terms_singly(run, &node->expression));
    bool declined;
    cpl_fuse_node(run->fuser, node);
    cupola_status status = launch(run, NULL, &declined);
    return status == CUPOLA_OK ? status : abandon(run, node, status);
}

static cupola_status complete_terms_singly(runner *run, const cpl_expression *expression) {
    for (int i = 0; i < expression->term_count; i++) {
        cpl_node *node = cpl_producer(expression->terms[i].view.buffer);
        if (node)
            CPL_TRY(complete_singly(run, node));
    }
    return CUPOLA_OK;
}

static void add_companions(runner *run, const cpl_node *node) {
    int misses = 0;
    for (cpl_node *next = node->newer;
         next && next->serial <= run->horizon && run->fuser->other_readers > 0 &&
         misses < MAX_COMPANION_MISSES;
         next = next->newer)
        if (cpl_node_is_live(next))
            misses += !cpl_fuse_companion(run->fuser, next);
}

/* Runs the nodes of a job that was declined. */
static cupola_status complete_stored_singly(runner *run) {
    cpl_node *nodes[CPL_MAX_STORED];
    int count = run->fuser->stored_count;
    memcpy((void *)nodes, (const void *)run->fuser->stored, sizeof nodes);
    for (int i = 0; i < count; i++)
        CPL_TRY(complete_singly(run, nodes[i]));
    return CUPOLA_OK;
}

/* Completes `node` or, if something is in its way, that. Callers look again afterwards. */
static cupola_status advance(runner *run, cpl_node *node, bool with_companions) {
    while (!cpl_fuse_node(run->fuser, node)) {
        node = run->fuser->obstacle;
        with_companions = false;
    }
    if (with_companions)
        add_companions(run, node);
    bool declined;
    cupola_status status = launch(run, NULL, &declined);
    if (status != CUPOLA_OK && run->fuser->stored_count > 1 && status != CUPOLA_ERROR_INTERRUPTED)
        return advance(run, node, false); /* the fault may be a companion's */
    if (status != CUPOLA_OK)
        return abandon(run, node, status);
    return declined ? complete_stored_singly(run) : CUPOLA_OK;
}

static cpl_node *oldest_live(const cpl_queue *queue) {
    cpl_node *node = queue->oldest;
    while (node && !cpl_node_is_live(node))
        node = node->newer;
    return node;
}

/* Empties the queue whatever fails, and returns the last failure. */
static cupola_status flush(runner *run) {
    cpl_queue *queue = run->queue;
    if (!queue->oldest)
        return CUPOLA_OK;
    run->stream = cupola_stream_retain(queue->stream);
    cpl_scope scope;
    cupola_status entered = cpl_context_enter(run->stream->context, &scope), outcome = CUPOLA_OK;
    for (cpl_node *node; (node = oldest_live(queue));) {
        /* Results in a context that has died are of no use, and no reason to fail. */
        cupola_status status = CUPOLA_OK;
        if (entered == CUPOLA_OK)
            status = advance(run, node, true);
        else
            abandon(run, node, entered);
        outcome = status == CUPOLA_OK ? outcome : status;
    }
    while (queue->newest)
        cpl_queue_remove(queue, queue->newest);
    if (entered == CUPOLA_OK)
        cpl_context_leave(&scope);
    cupola_stream_release(run->stream);
    return outcome;
}

static cupola_status flush_all(void) {
    CPL_TRY(cpl_start());
    for (int q = 0; q < CPL_QUEUE_COUNT; q++) {
        if (atomic_load_explicit(&cpl_queues[q].length, memory_order_acquire) == 0)
            continue;
        runner run = lock_queue(&cpl_queues[q]);
        cupola_status status = flush(&run);
        cpl_unlock(&run.queue->mutex);
        CPL_TRY(status);
    }
    return CUPOLA_OK;
}

__attribute__((constructor)) static void register_flush(void) {
    cpl_deferred_register(flush_all);
}

/* Takes the lock, even if it fails, and runs what another stream has left waiting. */
static cupola_status begin(runner *run, cupola_stream *stream) {
    *run = lock_queue(cpl_queue_of(stream->context));
    cupola_status status = run->queue->stream == stream ? CUPOLA_OK : flush(run);
    run->stream = stream;
    return status;
}

static cupola_status end(runner *run, cupola_status status) {
    cpl_unlock(&run->queue->mutex);
    return status;
}

/* Whether a thread could overwrite an element of `target` that another has yet to read. */
static bool races(const cpl_job *job, const cpl_view *target) {
    cpl_layout written = {job->ndim, job->shape, target->strides, cpl_itemsize(target->dtype)};
    for (int t = 0; t < job->tensor_count; t++) {
        const cpl_tensor *tensor = &job->tensors[t];
        const cpl_step *step = cpl_tensor_step(job, tensor);
        int64_t distance;
        if (step->code != CPL_STEP_INPUT ||
            !cpl_buffers_may_alias(target->buffer, tensor->buffer, &distance))
            continue;
        distance += tensor->offset - target->offset;
        cpl_layout read = {job->ndim, job->shape, tensor->strides, cpl_itemsize(step->dtype)};
        bool in_step = distance == 0 && read.itemsize == written.itemsize &&
                       cpl_strides_equal(job->ndim, job->shape, read.strides, written.strides);
        if (in_step ? cpl_layout_may_self_overlap(written)
                    : cpl_layouts_may_overlap(written, read, distance))
            return true;
    }
    return false;
}

static bool overwrites_buffer(const cpl_expression *expression) {
    const cpl_view *target = &expression->target;
    cpl_layout layout = {expression->ndim, expression->shape, target->strides,
                         cpl_itemsize(target->dtype)};
    int64_t low, high;
    return cpl_layout_extent(layout, &low, &high) &&
           (uint64_t)(high - low) == target->buffer->size && cpl_layout_is_dense(layout);
}

/* Results that still need the target's old values join the job. Gives one that cannot. */
static cpl_node *add_dependents(runner *run, const cupola_buffer *target) {
    if (cpl_readers(target) == 0)
        return NULL;
    cpl_queue_mark_dependents(run->queue, target);
    for (cpl_node *node = run->queue->oldest; node; node = node->newer)
        if (node->marked && cpl_node_is_live(node) && !cpl_fuse_companion(run->fuser, node))
            return node;
    return NULL;
}

/* Builds the job of a write. Gives a node that must run first, or NULL. */
static cpl_node *prepare_write(runner *run, const cpl_expression *expression, bool *racy) {
    cpl_fuser *fuser = run->fuser;
    cupola_buffer *target = expression->target.buffer;
    cpl_node *first = cpl_producer(target);
    if (first && (cpl_readers(target) > 0 || !overwrites_buffer(expression)))
        return first;
    if (!cpl_fuse_expression(fuser, expression))
        return fuser->obstacle;
    first = add_dependents(run, target);
    *racy = !first && races(&fuser->job, &expression->target);
    return *racy && fuser->stored_count > 0 ? fuser->stored[0] : first;
}

static cupola_status write_target(runner *run, const cpl_expression *expression);

static cupola_status write_through_copy(runner *run, const cpl_expression *expression) {
    cpl_view target = expression->target;
    int64_t strides[CUPOLA_MAX_DIMS], bytes = cpl_itemsize(target.dtype);
    cpl_strides_like(expression->ndim, expression->shape, bytes, 1, &target.strides, strides);
    for (int d = 0; d < expression->ndim; d++)
        bytes *= expression->shape[d];
    cpl_view copy = {NULL, 0, strides, target.dtype};
    CPL_TRY(cpl_buffer_reserve(run->stream->context, (uint64_t)bytes, &copy.buffer));
    cpl_expression first = *expression;
    first.target = copy;
    cpl_expression second = {CUPOLA_OP_COPY,
                             target.dtype,
                             1,
                             expression->ndim,
                             expression->shape,
                             target,
                             {{CPL_TERM_VIEW, target.dtype, copy}}};
    cupola_status status = write_target(run, &first);
    if (status == CUPOLA_OK)
        status = write_target(run, &second);
    cupola_buffer_release(copy.buffer);
    return status;
}

static cupola_status write_target(runner *run, const cpl_expression *expression) {
    for (bool declined = true; declined;) {
        bool racy = false;
        cpl_node *first = prepare_write(run, expression, &racy);
        if (first) {
            CPL_TRY(advance(run, first, false));
            continue;
        }
        if (racy)
            return write_through_copy(run, expression);
        CPL_TRY(launch(run, NULL, &declined));
        if (declined) {
            CPL_TRY(complete_stored_singly(run));
            CPL_TRY(complete_terms_singly(run, expression));
        }
    }
    cpl_node *replaced = cpl_producer(expression->target.buffer);
    if (replaced)
        cpl_queue_remove(run->queue, replaced);
    return CUPOLA_OK;
}

cupola_status cpl_expression_run(cupola_stream *stream, const cpl_expression *expression) {
    runner run;
    cupola_status status = begin(&run, stream);
    return end(&run, status == CUPOLA_OK ? write_target(&run, expression) : status);
}

static cupola_status reduce(runner *run, const cpl_expression *expression,
                            const cpl_reduction *reduction) {
    for (bool declined = true; declined;) {
        if (!cpl_fuse_reduction(run->fuser, expression, reduction)) {
            CPL_TRY(advance(run, run->fuser->obstacle, false));
            continue;
        }
        CPL_TRY(launch(run, reduction, &declined));
        if (declined)
            CPL_TRY(complete_terms_singly(run, expression));
    }
    return CUPOLA_OK;
}

cupola_status cpl_expression_reduce(cupola_stream *stream, const cpl_expression *expression,
                                    const cpl_reduction *reduction) {
    runner run;
    cupola_status status = begin(&run, stream);
    return end(&run, status == CUPOLA_OK ? reduce(&run, expression, reduction) : status);
}

/* Other code may use such memory at any time, so the work cannot wait. */
static bool touches_eager_memory(const cpl_expression *expression) {
    for (int i = 0; i < expression->term_count; i++) {
        const cupola_buffer *buffer = expression->terms[i].view.buffer;
        if (buffer &&
            (atomic_load(&buffer->eager) || buffer->context != expression->target.buffer->context))
            return true;
    }
    return atomic_load(&expression->target.buffer->eager);
}

/* Runs the older half. The newest nodes may be the temporaries of an unfinished expression, and a
 * cut at a different place in each round of a loop would need a different kernel each time. */
static cupola_status shorten(runner *run) {
    cpl_queue *queue = run->queue;
    cupola_status status = CUPOLA_OK;
    int64_t last = queue->newest->serial - MAX_WAITING / 2;
    run->horizon = last + MAX_WAITING / 8;
    for (cpl_node *node;
         status == CUPOLA_OK && (node = oldest_live(queue)) && node->serial <= last;)
        status = advance(run, node, true);
    run->horizon = INT64_MAX;
    return status;
}

static bool is_full(const cpl_queue *queue) {
    return atomic_load_explicit(&queue->length, memory_order_relaxed) >= MAX_WAITING;
}

static bool is_over_a_cap(const cpl_queue *queue, const cpl_expression *expression) {
    return is_full(queue) || cpl_expression_depth(expression) > MAX_DEPTH ||
           (expression->target.buffer->size >= NOTABLE_BYTES &&
            cpl_queue_excess_bytes(queue) > MAX_EXCESS_BYTES);
}

static cupola_status defer(runner *run, const cpl_expression *expression) {
    bool now =
        !cupola_fusion_is_enabled() || run->stream->foreign || touches_eager_memory(expression);
    if (now || is_full(run->queue)) {
        cpl_scope scope;
        CPL_TRY(cpl_context_enter(run->stream->context, &scope));
        cupola_status status = now ? write_target(run, expression) : shorten(run);
        cpl_context_leave(&scope);
        if (now || status != CUPOLA_OK)
            return status;
    }
    if (is_over_a_cap(run->queue, expression))
        CPL_TRY(flush(run));
    return cpl_queue_add(run->queue, run->stream, expression);
}

cupola_status cpl_expression_defer(cupola_stream *stream, const cpl_expression *expression) {
    runner run;
    cupola_status status = begin(&run, stream);
    return end(&run, status == CUPOLA_OK ? defer(&run, expression) : status);
}
