#include "lazy/plan/planner.h"

#include "lazy/plan/footprint.h"

#include <string.h>

enum { MAX_RESHAPES = 4 };

/* Builds the group anew from `roots`, in the space that it has asked for. */
static cpl_boundary rebuild(cpl_group *group, const int16_t *roots, int count,
                            const cpl_space *space) {
    cpl_boundary boundary = CPL_BOUNDARY_NONE;
    cpl_group_start(group, roots[0], space);
    for (int r = 0; r < count && boundary == CPL_BOUNDARY_NONE; r++)
        boundary = cpl_group_add(group, roots[r]);
    return boundary;
}

/* Adds a root, in a space with more axes or an unrolled one if that is what it takes. */
static cpl_boundary add_root(cpl_group *group, int index) {
    group->may_reshape = true;
    cpl_boundary boundary = cpl_group_add(group, index);
    if (boundary != CPL_BOUNDARY_RESHAPE)
        return boundary;
    const cpl_space before = group->space;
    int16_t roots[CPL_MAX_WRITTEN + 1];
    int count = group->state.member_count;
    memcpy(roots, group->members, (size_t)count * sizeof *roots);
    roots[count] = (int16_t)index;
    for (int tries = 1; boundary == CPL_BOUNDARY_RESHAPE; tries++) {
        const cpl_space wanted = group->wanted;
        group->may_reshape = tries < MAX_RESHAPES;
        boundary = rebuild(group, roots, count + 1, &wanted);
    }
    /* An obstacle may be all that is in the way of the better space. */
    if (boundary == CPL_BOUNDARY_NONE || (count == 0 && group->obstacle != CPL_NO_NODE))
        return boundary;
    /* The members fitted the old space, whatever they would have preferred. */
    group->may_reshape = false;
    return rebuild(group, roots, count + 1, &before);
}

static cpl_record *emit(cpl_planner *planner, cpl_boundary boundary, int next) {
    planner->record.boundary = boundary;
    planner->record.next = next;
    cpl_footprint_settle(planner);
    return &planner->record;
}

static cpl_record *emit_step(cpl_planner *planner, int index) {
    planner->step = (int16_t)index;
    planner->record.job = NULL;
    planner->record.roots = &planner->step;
    planner->record.root_count = 1;
    planner->has_launched |= !planner->is_open;
    return emit(planner, CPL_BOUNDARY_NONE, CPL_NO_NODE);
}

static cpl_record *emit_group(cpl_planner *planner, cpl_boundary boundary, int next) {
    cpl_group *group = &planner->group;
    cpl_group_finish(group);
    planner->is_open = false;
    planner->has_launched = true;
    planner->record.job = &group->job;
    planner->record.roots = group->members;
    planner->record.root_count = group->state.member_count;
    return emit(planner, boundary, next);
}

static int first_inlined_operand(const cpl_window *window, int index, bool only_steps) {
    for (int t = 0; t < window->nodes[index].node->expression.term_count; t++) {
        int producer = cpl_window_inlined(window, index, t);
        if (producer != CPL_NO_NODE && (!only_steps || cpl_window_is_step(window, producer)))
            return producer;
    }
    return CPL_NO_NODE;
}

static bool runs_as_step(const cpl_window *window, int index) {
    return cpl_window_is_step(window, index) &&
           first_inlined_operand(window, index, false) == CPL_NO_NODE;
}

static bool may_overtake_group(const cpl_planner *planner, int index) {
    const cpl_window *window = &planner->window;
    const cpl_window_node *entry = &window->nodes[index];
    int first = planner->group.members[0];
    const cpl_window_buffer *target = &window->buffers[entry->target];
    bool free = target->read_by < first && target->written_by < first;
    for (int t = 0; t < entry->node->expression.term_count; t++)
        free &= entry->sources[t] < 0 || window->buffers[entry->sources[t]].written_by < first;
    return free;
}

/* Starts a group with the root, and gives NULL. Or gives the record of what must run before it. */
static cpl_record *open_group(cpl_planner *planner, int root) {
    cpl_window *window = &planner->window;
    cpl_group *group = &planner->group;
    cpl_boundary reason = CPL_BOUNDARY_NONE;
    for (int index = root, reader = root;;) {
        if (runs_as_step(window, index)) {
            planner->cursor += index == root;
            return emit_step(planner, index);
        }
        int obstacle = cpl_window_is_step(window, index)
                           ? first_inlined_operand(window, index, true)
                           : CPL_NO_NODE;
        cpl_boundary boundary = CPL_BOUNDARY_SHAPE;
        if (obstacle == CPL_NO_NODE) {
            cpl_group_start(group, index, NULL);
            boundary = add_root(group, index);
            obstacle = group->obstacle;
        }
        if (boundary == CPL_BOUNDARY_NONE && index != root)
            return emit_group(planner, reason, reader);
        if (boundary == CPL_BOUNDARY_NONE)
            break;
        /* One node alone always fits, so this one has an inlined operand. */
        reason = boundary;
        reader = index;
        index = obstacle != CPL_NO_NODE ? obstacle : first_inlined_operand(window, index, false);
    }
    planner->cursor++;
    planner->is_open = true;
    return NULL;
}

cpl_record *cpl_planner_next(cpl_planner *planner) {
    cpl_window *window = &planner->window;
    for (int limit = window->options.root_limit; planner->cursor < limit;) {
        int index = planner->cursor;
        if (window->nodes[index].role != CPL_ROLE_ROOT) {
            planner->cursor++;
        } else if (cpl_node_is_task(window->nodes[index].node)) {
            if (planner->is_open)
                return emit_group(planner, CPL_BOUNDARY_TASK, index);
            planner->cursor++;
            return emit_step(planner, index);
        } else if (!planner->is_open) {
            cpl_record *record = open_group(planner, index);
            if (record)
                return record;
        } else if (runs_as_step(window, index) && may_overtake_group(planner, index)) {
            planner->cursor++;
            return emit_step(planner, index);
        } else {
            cpl_boundary boundary = window->options.fusing == CPL_FUSE_FULLY
                                        ? add_root(&planner->group, index)
                                        : CPL_BOUNDARY_MEMORY;
            if (boundary != CPL_BOUNDARY_NONE)
                return emit_group(planner, boundary, index);
            planner->cursor++;
        }
    }
    /* A group that the limit cuts short would need a kernel for each place that the limit falls. */
    bool is_whole = window->options.root_limit == window->count;
    return planner->is_open && (is_whole || !planner->has_launched)
               ? emit_group(planner, CPL_BOUNDARY_END, CPL_NO_NODE)
               : NULL;
}

static void restart(cpl_planner *planner, cpl_node *const *nodes, int count,
                    const cpl_plan_options *options) {
    cpl_window_analyse(&planner->window, nodes, count, options);
    planner->group.window = &planner->window;
    planner->cursor = 0;
    planner->is_open = planner->has_launched = false;
    planner->bytes = planner->peak = 0;
}

/* INT64_MAX if no plan could exceed it. */
static int64_t find_budget(const cpl_window *window) {
    int16_t needed[CPL_MAX_NODES];
    int count = 0;
    int64_t fresh_bytes = 0;
    for (int i = 0; i < window->count; i++) {
        const cpl_window_node *entry = &window->nodes[i];
        if (entry->role == CPL_ROLE_DEAD)
            continue;
        needed[count++] = (int16_t)i;
        fresh_bytes += cpl_footprint_of_results(window, i);
    }
    if (fresh_bytes <= CPL_PLAN_SLACK_BYTES)
        return INT64_MAX;
    int64_t budget = cpl_footprint_one_by_one(window, needed, count, true) + CPL_PLAN_SLACK_BYTES;
    return fresh_bytes <= budget ? INT64_MAX : budget;
}

static uint64_t mix(uint64_t hash, int64_t word) {
    return ((hash << 23 | hash >> 41) ^ (uint64_t)word) * 0x9E3779B97F4A7C15U;
}

static uint64_t mix_view(uint64_t hash, int ndim, const cpl_view *view) {
    for (int d = 0; d < ndim; d++)
        hash = mix(hash, view->strides[d]);
    return mix(hash, (int64_t)mix((uint64_t)view->offset, view->dtype));
}

/* Covers what shapes a plan's use of memory. A false match could cost memory, but not a value. */
static uint64_t fingerprint(const cpl_window *window) {
    const cpl_plan_options *options = &window->options;
    uint64_t hash = mix(mix(options->fusing, options->root_limit), options->list_limit);
    hash = mix(hash, options->reuses_memory);
    for (int i = 0; i < window->count; i++) {
        const cpl_window_node *entry = &window->nodes[i];
        const cpl_expression *expression = &entry->node->expression;
        int ndim = cpl_node_is_task(entry->node) ? 0 : expression->ndim;
        hash =
            mix(hash, (((int64_t)entry->target * 256 + expression->op) * 8 + expression->kind) * 8 +
                          entry->role);
        hash = mix_view(hash, ndim, &expression->target);
        for (int d = 0; d < ndim; d++)
            hash = mix(hash, expression->shape[d]);
        for (int t = 0; t < expression->term_count; t++)
            if (entry->sources[t] >= 0)
                hash = mix_view(mix(hash, entry->sources[t]), ndim, &expression->terms[t].view);
    }
    for (int b = 0; b < window->buffer_count; b++) {
        const cpl_window_buffer *buffer = &window->buffers[b];
        hash = mix(mix(hash, buffer->facts.size), (buffer->is_live ? 2 : 0) + buffer->is_backed);
        hash = mix(hash, (int64_t)(uintptr_t)buffer->facts.pool);
    }
    return hash | 1;
}

void cpl_planner_start(cpl_planner *planner, cpl_node *const *nodes, int count,
                       const cpl_plan_options *options) {
    cpl_plan_options tried = *options;
    restart(planner, nodes, count, &tried);
    planner->budget = find_budget(&planner->window);
    if (planner->budget == INT64_MAX)
        return;
    uint64_t mark = fingerprint(&planner->window);
    uint64_t *remembered = &planner->fitting[(mark >> 32) % CPL_REMEMBERED_WINDOWS];
    for (bool fits = *remembered == mark; !fits && tried.fusing != CPL_FUSE_NOTHING;) {
        while (planner->peak <= planner->budget && cpl_planner_next(planner)) {
        }
        fits = planner->peak <= planner->budget;
        tried.fusing += !fits;
        restart(planner, nodes, count, &tried);
    }
    if (tried.fusing == options->fusing)
        *remembered = mark;
}

void cpl_planner_copy(const cpl_planner *from, cpl_planner *to) {
    memcpy(to, from, sizeof *to);
    to->group.window = &to->window;
}

void cpl_planner_unfuse(const cpl_planner *planner, cpl_unfused *unfused) {
    const cpl_window *window = &planner->window;
    const cpl_record *record = &planner->record;
    bool is_part[CPL_MAX_NODES] = {false};
    int last = record->roots[record->root_count - 1];
    for (int n = 0; n < record->done_count; n++)
        is_part[record->done[n]] = true;
    for (int i = last; i >= 0; i--)
        for (int t = 0; is_part[i] && t < window->nodes[i].node->expression.term_count; t++)
            if (cpl_window_inlined(window, i, t) != CPL_NO_NODE)
                is_part[cpl_window_inlined(window, i, t)] = true;
    unfused->count = 0;
    for (int i = 0; i <= last; i++)
        if (is_part[i])
            unfused->nodes[unfused->count++] = (int16_t)i;
    unfused->peak_bytes = cpl_footprint_one_by_one(window, unfused->nodes, unfused->count, false);
    unfused->fits_budget = unfused->count == 1 || window->options.fusing == CPL_FUSE_NOTHING ||
                           planner->bytes_before_record + unfused->peak_bytes <= planner->budget;
}

void cpl_planner_note_unfused(cpl_planner *planner, const cpl_unfused *unfused) {
    for (int n = 0; n < unfused->count; n++)
        if (planner->window.nodes[unfused->nodes[n]].role == CPL_ROLE_INLINED)
            cpl_footprint_store(planner, unfused->nodes[n]);
}
