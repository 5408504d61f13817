/* What the runtime asks of deferred work: see runtime/context/deferred.h. */
#include "lazy/issue/flush.h"
#include "lazy/record/record.h"
#include "runtime/context/deferred.h"
#include "runtime/context/process.h"

/* Whether any node does more than compute a new array from others, element by element. */
static bool has_effects(const cpl_queue *queue) {
    for (int i = 0; i < queue->length; i++) {
        const cpl_expression *expression = &queue->nodes[i]->expression;
        bool fills =
            expression->op == CUPOLA_OP_COPY && expression->terms[0].kind == CPL_TERM_NUMBER;
        if (!queue->nodes[i]->is_fresh || expression->kind != CPL_EXPRESSION_MAP || fills)
            return true;
    }
    return false;
}

static cupola_status flush_queue(cpl_queue_set *set, cpl_queue *queue, cpl_flush_kind kind) {
    /* Only its own thread may use such a stream's handle. */
    if (queue->owner != cpl_thread_state() && queue->stream->foreign)
        return CUPOLA_OK;
    /* Leaving every root still drops the work that has become useless. */
    bool may_wait = kind == CPL_FLUSH_EFFECTS && !has_effects(queue);
    return cpl_queue_flush(set, queue,
                           (cpl_flush){may_wait ? CPL_MAX_NODES : 0, kind != CPL_FLUSH_ALL});
}

/* Goes on after a failure, since the caller may. */
static cupola_status flush_all(cpl_flush_kind kind) {
    CPL_TRY(cpl_start());
    cupola_status outcome = CUPOLA_OK;
    for (int s = 0; s < CPL_QUEUE_SETS && outcome != CUPOLA_ERROR_INTERRUPTED; s++) {
        cpl_queue_set *set = &cpl_queue_sets[s];
        if (cpl_tag_read(&set->in_use) == 0)
            continue;
        cpl_lock(&set->mutex);
        CPL_EACH_QUEUE(queue, set, cpl_tag_read(&set->in_use)) {
            cupola_status status =
                outcome == CUPOLA_ERROR_INTERRUPTED ? outcome : flush_queue(set, queue, kind);
            outcome = status == CUPOLA_OK ? outcome : status;
        }
        cpl_unlock(&set->mutex);
    }
    return outcome;
}

static cupola_status settle(cupola_buffer *buffer, bool writes) {
    cpl_queue_set *set = cpl_queues_of(buffer->context);
    cpl_lock(&set->mutex);
    cupola_status status =
        cpl_queues_settle(set, cpl_tag_read(&buffer->tag.blocked), buffer, writes);
    cpl_unlock(&set->mutex);
    return status;
}

__attribute__((constructor)) static void register_hooks(void) {
    cpl_deferred_register((cpl_deferred_hooks){flush_all, settle});
}
