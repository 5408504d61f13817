#include "lazy/plan/window.h"

#include <string.h>

enum {
    MANY_OWNERS = -2,
    /* Longer chains are cut, counting from their start, so that a loop is cut alike each time. */
    MAX_DEPTH = 32,
    /* What is worth computing twice to save storing it, and what if it is also much larger than its
     * inputs. */
    CHEAP_COST = 10,
    BROADCAST_COST = 64,
    LOAD_COST = 2,
    /* What reading one element at random costs. A gather of few computes only those. */
    SCATTERED_BYTES = 32,
};

static int16_t add_use(cpl_window *window, uint32_t mask, cupola_buffer *buffer) {
    int16_t *places = window->places;
    uint32_t at = (uint32_t)((uintptr_t)buffer * 0x9E3779B97F4A7C15U >> 40) & mask;
    while (places[at] && window->buffers[places[at] - 1].buffer != buffer)
        at = (at + 1) & mask;
    if (!places[at]) {
        cpl_window_buffer *added = &window->buffers[window->buffer_count++];
        *added = (cpl_window_buffer){buffer, window->options.describe(buffer)};
        added->is_backed = added->facts.address != 0;
        added->producer = added->last_read = added->read_by = added->written_by = CPL_NO_NODE;
        added->next_write = added->owner = CPL_NO_NODE;
        places[at] = (int16_t)window->buffer_count;
    }
    window->buffers[places[at] - 1].uses++;
    return (int16_t)(places[at] - 1);
}

static void list_buffers(cpl_window *window, cpl_node *const *nodes) {
    uint32_t uses = 0;
    for (int i = 0; i < window->count; i++)
        uses += 1 + (uint32_t)nodes[i]->expression.term_count;
    uint32_t mask = UINT32_MAX >> __builtin_clz(2 * uses + 1);
    memset(window->places, 0, (mask + 1) * sizeof *window->places);
    window->buffer_count = 0;
    for (int i = 0; i < window->count; i++) {
        cpl_window_node *entry = &window->nodes[i];
        const cpl_expression *expression = &nodes[i]->expression;
        entry->node = nodes[i];
        entry->first_view = 0;
        entry->target = add_use(window, mask, expression->target.buffer);
        if (nodes[i]->is_fresh)
            window->buffers[entry->target].producer = (int16_t)i;
        for (int t = 0; t < expression->term_count; t++) {
            cupola_buffer *buffer = expression->terms[t].view.buffer;
            entry->sources[t] = buffer ? add_use(window, mask, buffer) : (int16_t)-1;
        }
        for (int t = -1; cpl_node_is_task(nodes[i]) && t < expression->task.written; t++) {
            int written = cpl_window_operand(entry, t);
            if (written >= 0 && window->buffers[written].uses == 1 &&
                !window->buffers[written].is_backed)
                window->buffers[written].producer = (int16_t)i;
        }
    }
    for (int b = 0; b < window->buffer_count; b++) {
        cpl_window_buffer *buffer = &window->buffers[b];
        buffer->is_live = buffer->facts.references > buffer->uses;
        buffer->horizon = buffer->horizon_before_write =
            buffer->is_live ? CPL_FOREVER : CPL_NO_NODE;
    }
}

static int64_t distinct_elements(const cpl_expression *expression, const cpl_view *view) {
    int64_t count = 1;
    for (int d = 0; d < expression->ndim; d++)
        count *= view->strides[d] ? expression->shape[d] : 1;
    return count;
}

static void estimate_cost(cpl_window *window, int index) {
    cpl_window_node *entry = &window->nodes[index];
    const cpl_expression *expression = &entry->node->expression;
    int64_t cost = cpl_op_cost(expression->op);
    entry->traffic = 0;
    for (int t = 0; t < expression->term_count; t++) {
        if (entry->sources[t] < 0)
            continue;
        const cpl_view *view = &expression->terms[t].view;
        const cpl_window_buffer *source = &window->buffers[entry->sources[t]];
        const cpl_window_node *producer =
            source->producer < 0 || source->is_live ? NULL : &window->nodes[source->producer];
        bool inlined =
            producer && producer->node->is_fresh && !cpl_node_is_long_reduction(producer->node);
        cost += inlined ? producer->cost : LOAD_COST;
        entry->traffic += inlined ? producer->traffic
                                  : distinct_elements(expression, view) * cpl_itemsize(view->dtype);
    }
    if (expression->kind == CPL_EXPRESSION_REDUCTION)
        cost *= cpl_min(entry->node->elements / entry->node->results, INT16_MAX);
    entry->cost = (int)cpl_min(cost, INT16_MAX);
    entry->traffic = cpl_min(entry->traffic, INT64_MAX / 64);
}

static bool covers_buffer(const cpl_node *node, const cpl_window_buffer *buffer) {
    return node->is_fresh ||
           (!node->self_overlaps &&
            node->results * cpl_itemsize(node->expression.target.dtype) == buffer->facts.size);
}

static bool write_the_same(const cpl_expression *a, const cpl_expression *b) {
    return b->kind != CPL_EXPRESSION_TASK &&
           cpl_shapes_equal(a->ndim, a->shape, b->ndim, b->shape) &&
           cpl_views_in_step(a->ndim, a->shape, &a->target, &b->target);
}

static bool is_worth_inlining(const cpl_window_node *entry, const cpl_window_buffer *result) {
    int64_t bytes = result->facts.size;
    if (entry->cost <= BROADCAST_COST && entry->traffic * 4 <= bytes)
        return true;
    /* Each shifted view computes it anew. */
    if (entry->cost > CHEAP_COST && result->elements_read * 2 > entry->node->results * 5)
        return false;
    return result->owner != MANY_OWNERS ||
           (entry->cost <= CHEAP_COST && entry->traffic <= bytes + bytes / 4);
}

static bool can_inline(const cpl_window *window, int index, int next_root) {
    const cpl_window_node *entry = &window->nodes[index];
    const cpl_window_buffer *result = &window->buffers[entry->target];
    cpl_fusing fusing = window->options.fusing;
    if (!entry->node->is_fresh || entry->horizon == CPL_FOREVER || result->needs_memory ||
        result->next_write != CPL_NO_NODE || cpl_node_is_long_reduction(entry->node) ||
        (cpl_window_is_step(window, index) && !result->has_large_reader) ||
        fusing == CPL_FUSE_NOTHING || (fusing == CPL_FUSE_FRUGALLY && entry->horizon != next_root))
        return false;
    /* Its inputs must still hold their values when its last reader runs. */
    for (int t = 0; t < entry->node->expression.term_count; t++) {
        int write =
            entry->sources[t] < 0 ? CPL_NO_NODE : window->buffers[entry->sources[t]].next_write;
        if (write != CPL_NO_NODE && write < entry->horizon)
            return false;
    }
    return is_worth_inlining(entry, result);
}

static void note_reads(cpl_window *window, int index) {
    const cpl_window_node *entry = &window->nodes[index];
    const cpl_expression *expression = &entry->node->expression;
    bool inlined = entry->role == CPL_ROLE_INLINED;
    int16_t place = (int16_t)(inlined ? entry->horizon : index);
    int16_t owner = (int16_t)(inlined ? window->buffers[entry->target].owner : index);
    for (int t = 0; t < expression->term_count; t++) {
        if (entry->sources[t] < 0)
            continue;
        cpl_window_buffer *source = &window->buffers[entry->sources[t]];
        const cpl_view *view = &expression->terms[t].view;
        if (source->elements_read == 0 || source->offset_read != view->offset)
            source->elements_read +=
                distinct_elements(expression, view) /
                (expression->kind == CPL_EXPRESSION_JOIN ? expression->term_count : 1);
        source->offset_read = view->offset;
        source->horizon = (int16_t)cpl_max(source->horizon, place);
        source->horizon_before_write = (int16_t)cpl_max(source->horizon_before_write, place);
        source->last_read = (int16_t)cpl_max(source->last_read, place);
        source->owner =
            source->owner == CPL_NO_NODE || source->owner == owner ? owner : (int16_t)MANY_OWNERS;
        source->has_large_reader |= inlined || !cpl_window_is_step(window, index);
        source->needs_memory |= expression->kind == CPL_EXPRESSION_GATHER && t == 0 &&
                                entry->node->results * SCATTERED_BYTES > source->facts.size;
    }
}

static void drop(cpl_window *window, cpl_window_node *entry) {
    entry->role = CPL_ROLE_DEAD;
    window->buffers[entry->target].uses--;
    for (int t = 0; t < entry->node->expression.term_count; t++)
        if (entry->sources[t] >= 0)
            window->buffers[entry->sources[t]].uses--;
}

/* A task may read all that it writes, and it reads only from memory. */
static void place_task(cpl_window *window, int index) {
    cpl_window_node *entry = &window->nodes[index];
    const cpl_expression *expression = &entry->node->expression;
    bool is_needed = cpl_node_may_report(entry->node);
    for (int t = -1; t < expression->task.written; t++) {
        int written = cpl_window_operand(entry, t);
        is_needed |= written >= 0 && window->buffers[written].horizon != CPL_NO_NODE;
    }
    if (!is_needed) {
        drop(window, entry);
        return;
    }
    entry->role = CPL_ROLE_ROOT;
    entry->horizon = CPL_FOREVER;
    for (int t = -1; t < expression->term_count; t++) {
        if (cpl_window_operand(entry, t) < 0)
            continue;
        cpl_window_buffer *buffer = &window->buffers[cpl_window_operand(entry, t)];
        buffer->needs_memory = true;
        buffer->horizon = (int16_t)cpl_max(buffer->horizon, index);
        buffer->horizon_before_write = (int16_t)cpl_max(buffer->horizon_before_write, index);
        if (t < expression->task.written)
            buffer->next_write = (int16_t)index;
    }
}

/* Goes backwards, since a node's role follows from those of its readers. */
static void choose_roles(cpl_window *window) {
    for (int i = window->count - 1, next_root = CPL_NO_NODE; i >= 0; i--) {
        cpl_window_node *entry = &window->nodes[i];
        cpl_window_buffer *result = &window->buffers[entry->target];
        if (cpl_node_is_task(entry->node)) {
            place_task(window, i);
            next_root = entry->role == CPL_ROLE_ROOT ? i : next_root;
            continue;
        }
        bool overwritten = result->next_write != CPL_NO_NODE &&
                           write_the_same(&entry->node->expression,
                                          &window->nodes[result->next_write].node->expression);
        entry->horizon = overwritten ? result->horizon_before_write : result->horizon;
        if (entry->horizon == CPL_NO_NODE && !cpl_node_may_report(entry->node)) {
            drop(window, entry);
            continue;
        }
        if (entry->horizon == CPL_NO_NODE)
            entry->horizon = CPL_FOREVER;
        entry->role = can_inline(window, i, next_root) ? CPL_ROLE_INLINED : CPL_ROLE_ROOT;
        next_root = entry->role == CPL_ROLE_ROOT ? i : next_root;
        result->next_write = (int16_t)i;
        result->horizon_before_write = CPL_NO_NODE;
        if (covers_buffer(entry->node, result))
            result->horizon = CPL_NO_NODE;
        note_reads(window, i);
    }
}

static void cut_long_chains(cpl_window *window) {
    for (int i = 0; i < window->count; i++) {
        cpl_window_node *entry = &window->nodes[i];
        entry->depth = 1;
        for (int t = 0; t < entry->node->expression.term_count; t++) {
            int producer = cpl_window_inlined(window, i, t);
            if (producer != CPL_NO_NODE && window->nodes[producer].depth >= entry->depth)
                entry->depth = window->nodes[producer].depth + 1;
        }
        if (entry->role == CPL_ROLE_INLINED && entry->depth >= MAX_DEPTH)
            entry->role = CPL_ROLE_ROOT;
    }
}

void cpl_window_analyse(cpl_window *window, cpl_node *const *nodes, int count,
                        const cpl_plan_options *options) {
    window->options = *options;
    window->count = count;
    list_buffers(window, nodes);
    for (int i = 0; i < count; i++)
        estimate_cost(window, i);
    choose_roles(window);
    cut_long_chains(window);
}
