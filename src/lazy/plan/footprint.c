#include "lazy/plan/footprint.h"

int64_t cpl_footprint_of_results(const cpl_window *window, int index) {
    const cpl_window_node *entry = &window->nodes[index];
    int64_t bytes = 0;
    for (int t = -1; t < cpl_first_read_term(&entry->node->expression); t++) {
        int written = cpl_window_operand(entry, t);
        if (written >= 0 && window->buffers[written].producer == index)
            bytes += window->buffers[written].facts.size;
    }
    return bytes;
}

int64_t cpl_footprint_one_by_one(const cpl_window *window, const int16_t *nodes, int count,
                                 bool alone) {
    int16_t last_use[CPL_MAX_WINDOW_BUFFERS];
    for (int n = 0; n < count; n++) {
        const cpl_window_node *entry = &window->nodes[nodes[n]];
        last_use[entry->target] = (int16_t)n;
        for (int t = 0; t < entry->node->expression.term_count; t++)
            if (entry->sources[t] >= 0)
                last_use[entry->sources[t]] = (int16_t)n;
    }
    int64_t bytes = 0, peak = 0;
    for (int n = 0; n < count; n++) {
        const cpl_window_node *entry = &window->nodes[nodes[n]];
        bytes += cpl_footprint_of_results(window, nodes[n]);
        peak = cpl_max(peak, bytes);
        for (int t = -1; t < entry->node->expression.term_count; t++) {
            int used = cpl_window_operand(entry, t);
            const cpl_window_buffer *buffer = used < 0 ? NULL : &window->buffers[used];
            if (buffer && last_use[used] == n && !buffer->is_live && (alone || buffer->uses == 0)) {
                bytes -= buffer->facts.size;
                last_use[used] = CPL_NO_NODE;
            }
        }
    }
    return peak;
}

static void release(cpl_planner *planner, cpl_window_buffer *buffer) {
    if (--buffer->uses == 0 && !buffer->is_live && buffer->is_backed)
        planner->bytes -= buffer->facts.size;
}

/* An inlined node is done with the last of its readers. */
static void retire(cpl_planner *planner, int index) {
    cpl_window *window = &planner->window;
    cpl_window_node *entry = &window->nodes[index];
    entry->role = CPL_ROLE_DONE;
    planner->record.done[planner->record.done_count++] = (int16_t)index;
    release(planner, &window->buffers[entry->target]);
    for (int t = 0; t < entry->node->expression.term_count; t++) {
        if (entry->sources[t] < 0)
            continue;
        cpl_window_buffer *source = &window->buffers[entry->sources[t]];
        int producer = cpl_window_inlined(window, index, t);
        release(planner, source);
        if (producer != CPL_NO_NODE && source->uses == 1)
            retire(planner, producer);
    }
}

/* Whether each thread reads of `from` only the elements that it writes of `to`. */
static bool reads_in_step(const cpl_job *job, const cupola_buffer *from, const cupola_buffer *to) {
    bool reads = false;
    for (int t = 0; t < job->counts.tensors; t++) {
        const cpl_tensor *tensor = &job->tensors[t];
        if (tensor->buffer != from)
            continue;
        cpl_view read = cpl_tensor_view(job, tensor);
        reads = false;
        for (int o = t + 1; o < job->counts.tensors && !reads; o++) {
            cpl_view written = cpl_tensor_view(job, &job->tensors[o]);
            reads =
                written.buffer == to && cpl_views_in_step(job->ndim, job->shape, &read, &written);
        }
        if (!reads || tensor->reach.bits || !cpl_tensor_is_read(job, tensor))
            return false;
    }
    return reads;
}

static cpl_window_buffer *find_giver(cpl_planner *planner, const cpl_window_buffer *taker) {
    cpl_window *window = &planner->window;
    const cpl_record *record = &planner->record;
    for (int n = 0; n < record->done_count; n++) {
        const cpl_window_node *entry = &window->nodes[record->done[n]];
        for (int t = 0; t < entry->node->expression.term_count; t++) {
            cpl_window_buffer *giver =
                entry->sources[t] < 0 ? NULL : &window->buffers[entry->sources[t]];
            if (giver && giver->uses == 0 && !giver->is_live && giver->is_backed &&
                giver->facts.size == taker->facts.size && giver->facts.pool == taker->facts.pool &&
                reads_in_step(record->job, giver->buffer, taker->buffer))
                return giver;
        }
    }
    return NULL;
}

static bool stores(const cpl_job *job, const cupola_buffer *buffer) {
    for (int t = job->counts.tensors - 1; t >= 0 && !cpl_tensor_is_read(job, &job->tensors[t]); t--)
        if (job->tensors[t].buffer == buffer)
            return true;
    return false;
}

void cpl_footprint_settle(cpl_planner *planner) {
    cpl_window *window = &planner->window;
    cpl_record *record = &planner->record;
    cpl_window_buffer *takers[CPL_MAX_WRITTEN];
    int taker_count = 0;
    planner->bytes_before_record = planner->bytes;
    for (int r = 0; r < record->root_count; r++) {
        const cpl_window_node *entry = &window->nodes[record->roots[r]];
        for (int t = -1; t < cpl_first_read_term(&entry->node->expression); t++) {
            int written = cpl_window_operand(entry, t);
            cpl_window_buffer *target = written < 0 ? NULL : &window->buffers[written];
            if (target && !target->is_backed &&
                (!record->job || stores(record->job, target->buffer))) {
                target->is_backed = true;
                planner->bytes += target->facts.size;
                takers[taker_count++] = target;
            }
        }
    }
    int64_t peak = planner->bytes;
    record->done_count = record->handover_count = 0;
    for (int r = 0; r < record->root_count; r++)
        retire(planner, record->roots[r]);
    for (int n = 0; n < taker_count && record->job && window->options.reuses_memory; n++) {
        cpl_window_buffer *giver = takers[n]->facts.pool ? find_giver(planner, takers[n]) : NULL;
        if (giver) {
            giver->is_backed = false;
            peak -= giver->facts.size;
            record->handovers[record->handover_count++] =
                (cpl_handover){giver->buffer, takers[n]->buffer};
        }
    }
    planner->peak = cpl_max(planner->peak, peak);
}

void cpl_footprint_store(cpl_planner *planner, int index) {
    cpl_window_buffer *target = &planner->window.buffers[planner->window.nodes[index].target];
    target->is_backed = true;
    planner->bytes += target->facts.size;
    retire(planner, index);
}
