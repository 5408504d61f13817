#include "lazy/queue.h"

#include "base/memory.h"
#include "lazy/task.h"
#include "runtime/context/client.h"
#include "runtime/context/deferred.h"

enum { USUAL_NUMBERS = 20, MOST_NUMBERS = (2 + CPL_MAX_TERMS) * CUPOLA_MAX_DIMS };

_Static_assert(CPL_MAX_TASK_BYTES <= MOST_NUMBERS * sizeof(int64_t), "a node holds any task");

cpl_queue_set cpl_queue_sets[CPL_QUEUE_SETS];

/* An initialiser would put the whole table into the library's file. */
__attribute__((constructor)) static void make_locks(void) {
    for (int s = 0; s < CPL_QUEUE_SETS; s++)
        pthread_mutex_init(&cpl_queue_sets[s].mutex, NULL);
}

/* What a set keeps for speed goes with its last context. */
static void free_spares(cupola_context *context) {
    cpl_queue_set *set = cpl_queues_of(context);
    cpl_lock(&set->mutex);
    if (!set->in_use) {
        for (int q = 0; q < CPL_SET_QUEUES; q++) {
            free(set->queues[q].planner);
            set->queues[q].planner = NULL;
            cpl_text_free(&set->queues[q].message);
        }
        for (int roomy = 0; roomy < 2; roomy++)
            for (cpl_node *node; (node = set->spare[roomy]); free(node))
                set->spare[roomy] = node->next_spare;
        free(set->launcher);
        set->launcher = NULL;
    }
    cpl_unlock(&set->mutex);
}

CPL_CLIENT(4, .close_context = free_spares)

bool cpl_buffers_may_alias(const cupola_buffer *a, const cupola_buffer *b, int64_t *distance) {
    *distance = 0;
    if (!a || !b || a == b)
        return a && b;
    /* Wrapped memory can lie within another buffer. */
    uint64_t a_start = cpl_known_address(a), b_start = a_start ? cpl_known_address(b) : 0;
    *distance = (int64_t)(b_start - a_start);
    return b_start && a_start < b_start + b->size && b_start < a_start + a->size;
}

cpl_queue *cpl_queue_open(cpl_queue_set *set, cupola_stream *stream, const cpl_thread *thread) {
    unsigned in_use = cpl_tag_read(&set->in_use), number = (unsigned)__builtin_ctz(~in_use);
    if (number >= CPL_SET_QUEUES)
        return NULL;
    cpl_queue *queue = &set->queues[number];
    queue->stream = cupola_stream_retain(stream);
    queue->owner = thread;
    queue->bit = (uint16_t)(1U << number);
    queue->first_work_count =
        atomic_load_explicit(&stream->context->work_count, memory_order_relaxed);
    cpl_tag_write(&set->in_use, (int)in_use | queue->bit);
    cpl_deferred_begin();
    return queue;
}

static inline void take_buffer(cpl_queue *queue, cupola_buffer *buffer) {
    if (!cpl_queue_tags(queue, buffer))
        return;
    cpl_buffer_tag *tag = &buffer->tag;
    cpl_tag_write(&tag->count, cpl_tag_read(&tag->count) + 1);
    tag->queues |= queue->bit;
}

static inline void give_buffer(cpl_queue *queue, cupola_buffer *buffer) {
    if (cpl_queue_tags(queue, buffer)) {
        cpl_buffer_tag *tag = &buffer->tag;
        int count = cpl_tag_read(&tag->count) - 1;
        cpl_tag_write(&tag->count, count);
        if (count == 0)
            tag->queues = 0;
    }
    cupola_buffer_release(buffer);
}

/* The queue, which has taken the buffer, has it alone from now on. */
static inline void begin_write(cpl_queue *queue, cupola_buffer *buffer) {
    cpl_buffer_may_change(buffer);
    if (cpl_queue_tags(queue, buffer)) {
        buffer->tag.queues = queue->bit;
        cpl_tag_write(&buffer->tag.writes, cpl_tag_read(&buffer->tag.writes) + 1);
    }
}

static inline void end_write(cpl_queue *queue, cupola_buffer *buffer) {
    if (cpl_queue_tags(queue, buffer))
        cpl_tag_write(&buffer->tag.writes, cpl_tag_read(&buffer->tag.writes) - 1);
}

static void begin_task(cpl_queue *queue, const cpl_node *node) {
    const cpl_task *task = &node->expression.task;
    for (int t = 0; t < task->written; t++)
        if (cpl_node_buffer(node, t))
            begin_write(queue, cpl_node_buffer(node, t));
    if (task->type && task->type->retain)
        task->type->retain(task->arguments);
}

static void end_task(cpl_queue *queue, const cpl_node *node) {
    const cpl_task *task = &node->expression.task;
    for (int t = 0; t < task->written; t++)
        end_write(queue, cpl_node_buffer(node, t));
    if (task->type && task->type->release)
        task->type->release(task->arguments);
}

cupola_status cpl_queue_add(cpl_queue_set *set, cpl_queue *queue, const cpl_expression *expression,
                            bool is_fresh, uint32_t location) {
    bool is_roomy = cpl_node_numbers(expression) > USUAL_NUMBERS;
    cpl_node *node = set->spare[is_roomy];
    if (node)
        set->spare[is_roomy] = node->next_spare;
    else if (!(node = cpl_malloc(sizeof *node +
                                 sizeof(int64_t) * (is_roomy ? MOST_NUMBERS : USUAL_NUMBERS))))
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    cpl_node_init(node, expression, is_fresh, queue->stream->context->multiprocessors);
    node->is_roomy = is_roomy;
    node->location = location;
    for (int t = 0; t < expression->term_count; t++) {
        cupola_buffer *buffer = expression->terms[t].view.buffer;
        if (buffer) {
            cpl_retain(&buffer->references);
            take_buffer(queue, buffer);
        }
    }
    cupola_buffer *target = expression->target.buffer;
    if (is_fresh) /* no other thread knows the new buffer */
        atomic_store_explicit(&target->references,
                              atomic_load_explicit(&target->references, memory_order_relaxed) + 1,
                              memory_order_relaxed);
    else
        cpl_retain(&target->references);
    take_buffer(queue, target);
    begin_write(queue, target);
    if (cpl_node_is_task(node))
        begin_task(queue, node);
    queue->nodes[queue->length++] = node;
    queue->large_count += cpl_node_needs_plan(node);
    queue->changes++;
    return CUPOLA_OK;
}

void cpl_queue_redirect(cpl_queue *queue, cpl_view *view, cupola_buffer *buffer) {
    take_buffer(queue, cupola_buffer_retain(buffer));
    give_buffer(queue, view->buffer);
    view->buffer = buffer;
    queue->changes++;
}

void cpl_queue_finish(cpl_queue_set *set, cpl_queue *queue, cpl_node *node) {
    const cpl_expression *expression = &node->expression;
    cupola_buffer *target = expression->target.buffer;
    if (cpl_node_is_task(node))
        end_task(queue, node);
    for (int t = 0; t < expression->term_count; t++)
        if (expression->terms[t].view.buffer)
            give_buffer(queue, expression->terms[t].view.buffer);
    end_write(queue, target);
    give_buffer(queue, target);
    queue->large_count -= cpl_node_needs_plan(node);
    node->is_done = true;
    node->next_spare = set->spare[node->is_roomy];
    set->spare[node->is_roomy] = node;
}

void cpl_node_abandon(const cpl_node *node, cupola_status status) {
    for (int t = -1; t < cpl_first_read_term(&node->expression); t++)
        if (cpl_node_buffer(node, t))
            cpl_buffer_abandon(cpl_node_buffer(node, t), status);
}

void cpl_queue_tidy(cpl_queue_set *set, cpl_queue *queue) {
    int length = 0;
    for (int i = 0; i < queue->length; i++)
        if (!queue->nodes[i]->is_done)
            queue->nodes[length++] = queue->nodes[i];
    queue->length = length;
    if (length > 0 || queue->visitors > 0)
        return;
    cupola_stream *stream = queue->stream;
    queue->stream = NULL;
    cpl_tag_write(&set->in_use, cpl_tag_read(&set->in_use) & ~queue->bit);
    cpl_deferred_end();
    cupola_stream_release(stream);
}
