#include "lazy/plan/inline.h"

#include "lazy/plan/visit.h"

#include <string.h>

enum {
    NONE = CPL_NO_VALUE,
    /* What may be computed any number of times over, and what a few times. */
    LIGHT_COST = 12,
    MEDIUM_COST = 24,
    /* Instructions in all threads, below which repeating them costs less than a launch. */
    TRIVIAL_WORK = 1 << 24,
};

static int add_node(const cpl_visit *at);

/* Strides have no term, and equal ones share a number. */
static int add_number(cpl_group *group, const cpl_term *term, cupola_dtype dtype,
                      cpl_number number) {
    cpl_job *job = &group->job;
    int count = job->counts.scalars;
    for (int s = 0; s < count; s++)
        if (group->numbers[s].term == term && job->scalars[s].words[0] == number.words[0])
            return group->numbers[s].value;
    int value = cpl_job_scalar(job, dtype, number);
    if (job->counts.scalars > count) {
        group->numbers[count].term = term;
        group->numbers[count].value = value;
    }
    return value;
}

int cpl_visit_detail(const cpl_visit *at, int place, cupola_dtype dtype, int64_t number) {
    return add_number(at->group, &at->expression->terms[CPL_MAX_OPERANDS + place], dtype,
                      (cpl_number){{(uint64_t)number}});
}

static uint32_t axes_of(const cpl_job *job, const cpl_view *view) {
    uint32_t axes = 0;
    for (int d = 0; d < job->ndim; d++)
        axes |= (uint32_t)(view->strides[d] != 0 && job->shape[d] > 1) << d;
    return axes;
}

static void note_read(cpl_group *group, int source) {
    cpl_window_buffer *buffer = &group->window->buffers[source];
    int first = group->state.member_count ? group->members[0] : group->adding;
    group->shares_data |= (buffer->read_by >= first && buffer->read_by != group->adding) ||
                          buffer->written_by >= first;
    if (buffer->read_by < first)
        buffer->read_by = (int16_t)group->adding;
}

/* The value that a member wrote there, NONE if none did, or CPL_NO_ROOM. */
static int find_written(cpl_group *group, const cpl_view *view, const cpl_reach *reach) {
    const cpl_job *job = &group->job;
    bool overlaps = false;
    for (int w = group->state.written_count - 1; w >= 0; w--) {
        const cpl_known_view *known = &group->written[w];
        cpl_view written = cpl_written_view(group, known);
        if (written.buffer != view->buffer)
            continue;
        if (!reach->bits && cpl_views_in_step(job->ndim, job->shape, &written, view))
            return written.dtype == view->dtype &&
                           !group->window->nodes[known->node].node->self_overlaps
                       ? known->value
                       : cpl_group_refuse(group, CPL_BOUNDARY_HAZARD, CPL_NO_NODE);
        overlaps = overlaps || cpl_job_may_read(job, view, reach, &written);
    }
    return overlaps ? cpl_group_refuse(group, CPL_BOUNDARY_HAZARD, CPL_NO_NODE) : NONE;
}

/* A short axis along which a result is only broadcast, or -1. */
static int axis_to_unroll(const cpl_group *group, uint32_t varying) {
    const cpl_job *job = &group->job;
    for (int d = job->ndim - 1; d >= 0 && group->space.unrolled < 0 && group->may_reshape; d--)
        if (job->shape[d] <= CPL_LONGEST_UNROLLED && !((varying | job->reduced_axes) >> d & 1))
            return d;
    return -1;
}

/* Where to start looking for a node's inlined views. Long jobs have too many to try them all. */
static int first_view_of(const cpl_group *group, int node) {
    int first = group->window->nodes[node].first_view, count = group->state.inlined_count;
    return first < count && group->inlined[first].node == node ? first : count;
}

/* Passes the value on, unless the job would compute each element of a costly node many times. */
static int weigh(cpl_group *group, const cpl_known_view *added, const cpl_view *view) {
    const cpl_job *job = &group->job;
    int64_t copies = 0, cost = 0;
    for (int i = first_view_of(group, added->node); i < group->state.inlined_count; i++) {
        if (group->inlined[i].node == added->node) {
            copies++;
            cost = cpl_max(cost, group->inlined[i].cost);
        }
    }
    if (cost <= LIGHT_COST)
        return added->value;
    double computed = (double)(copies * cpl_count_elements(job->ndim, job->shape, UINT32_MAX));
    double repeats = computed / (double)group->window->nodes[added->node].node->results;
    uint32_t varying = axes_of(job, view);
    bool once_a_row = job->reduced_axes && !(varying & job->reduced_axes);
    if (repeats <= 1.5 || (repeats <= CPL_LONGEST_UNROLLED && cost <= MEDIUM_COST))
        return added->value;
    int axis = axis_to_unroll(group, varying);
    if (axis >= 0)
        return cpl_group_ask_unroll(group, axis);
    if (repeats <= 2.5 || once_a_row || computed * (double)cost < TRIVIAL_WORK)
        return added->value;
    return cpl_group_refuse(group, CPL_BOUNDARY_REPEATED, added->node);
}

/* A view of a visit, as the job sees it. */
typedef struct seen_view {
    cpl_view own, mapped;
    cpl_moves moves;
    int guard;
    int64_t strides[CUPOLA_MAX_DIMS];
} seen_view;

static void see(const cpl_visit *at, cpl_view view, seen_view *seen) {
    seen->own = view;
    seen->mapped = cpl_map_view(at->group->job.ndim, at->map, at->ndim, view, seen->strides);
    seen->moves = (cpl_moves){0};
    for (int s = 0; s < at->shifts.count; s++) {
        int64_t stride = view.strides[at->shifts.each[s].axis];
        if (stride == 0)
            continue;
        seen->moves.values[seen->moves.count] = at->shifts.each[s].value;
        seen->moves.strides[seen->moves.count++] = stride * at->shifts.each[s].step;
    }
}

/* `start`, which may be NONE, plus all the moves. */
static int add_moves(cpl_group *group, int start, const cpl_moves *moves) {
    cpl_job *job = &group->job;
    for (int m = 0; m < moves->count; m++) {
        int stride =
            add_number(group, NULL, CUPOLA_INT64, (cpl_number){{(uint64_t)moves->strides[m]}});
        int move =
            cpl_operate(job, CUPOLA_OP_MULTIPLY, CUPOLA_INT64, (int)moves->values[m], stride);
        start = start == NONE ? move : cpl_operate(job, CUPOLA_OP_ADD, CUPOLA_INT64, start, move);
    }
    return start;
}

int cpl_visit_position(const cpl_visit *at, cupola_dtype dtype, cpl_view view) {
    seen_view seen;
    see(at, view, &seen);
    return add_moves(at->group,
                     cpl_job_position(&at->group->job, dtype, seen.mapped.offset, seen.strides),
                     &seen.moves);
}

/* Gives `inner` its map and shifts. With a guard or a shift the mapped view may run out of bounds,
 * so then the map is found for the visit's own view. */
static bool find_map(const cpl_visit *at, const seen_view *seen, cpl_visit *inner,
                     cpl_index_map *map, cpl_split *split) {
    const cpl_job *job = &at->group->job;
    const cpl_expression *source = inner->expression;
    if (seen->guard == NONE && seen->moves.count == 0)
        return cpl_map_of_view(job->ndim, job->shape, &seen->mapped, source, map, split);
    cpl_index_map own;
    bool found = cpl_map_of_view(at->ndim, at->shape, &seen->own, source, &own, split);
    split->axis = -1;
    if (!found)
        return false;
    cpl_map_compose(job->ndim, at->map, at->ndim, &own, source->ndim, map);
    for (int s = 0; s < at->shifts.count; s++) {
        int axis = at->shifts.each[s].axis;
        if (own.axis[axis] >= 0)
            cpl_shifts_add(&inner->shifts, at->shifts.each[s].value, own.axis[axis],
                           at->shifts.each[s].step * own.step[axis]);
    }
    return true;
}

static int add_inlined(const cpl_visit *at, const seen_view *seen, int producer) {
    cpl_group *group = at->group;
    cpl_job *job = &group->job;
    const cpl_view *view = &seen->mapped;
    const cpl_expression *source = &group->window->nodes[producer].node->expression;
    if (view->dtype != source->target.dtype)
        return cpl_group_refuse(group, CPL_BOUNDARY_VIEW, producer);
    for (int i = first_view_of(group, producer); i < group->state.inlined_count; i++) {
        const cpl_known_view *known = &group->inlined[i];
        if (known->node == producer && known->offset == view->offset &&
            known->guard == seen->guard &&
            cpl_strides_equal(job->ndim, job->shape, known->strides, view->strides) &&
            memcmp(&known->moves, &seen->moves, sizeof seen->moves) == 0)
            return known->value;
    }
    cpl_index_map map;
    cpl_split split;
    cpl_visit inner = {group,
                       producer,
                       source,
                       source->ndim,
                       source->shape,
                       &map,
                       .guard = seen->guard,
                       .is_usual = at->is_usual};
    if (!find_map(at, seen, &inner, &map, &split))
        return split.axis >= 0 && group->may_reshape && job->ndim < CUPOLA_MAX_DIMS / 2
                   ? cpl_group_ask_split(group, split)
                   : cpl_group_refuse(group, CPL_BOUNDARY_VIEW, producer);

    int cost = job->counts.cost, values = job->program.value_count;
    int value = add_node(&inner);
    if (value == CPL_NO_ROOM ||
        group->state.inlined_count >= (job->is_long ? CPL_MAX_INLINED : CPL_USUAL_INLINED))
        return cpl_group_refuse(group, CPL_BOUNDARY_FULL,
                                group->largest != CPL_NO_NODE ? group->largest : producer);
    if (job->program.value_count - values >= group->largest_values) {
        group->largest = producer;
        group->largest_values = job->program.value_count - values;
    }
    group->window->nodes[producer].first_view = (int16_t)first_view_of(group, producer);
    cpl_known_view *known = &group->inlined[group->state.inlined_count++];
    known->node = producer;
    known->value = value;
    known->guard = seen->guard;
    known->cost = job->counts.cost - cost;
    known->offset = view->offset;
    known->moves = seen->moves;
    for (int d = 0; d < job->ndim; d++)
        known->strides[d] = view->strides[d];
    return weigh(group, known, view);
}

static bool needs_guard(const cpl_visit *at, const seen_view *seen) {
    const cpl_job *job = &at->group->job;
    const cpl_expression *expression = at->expression;
    if (seen->moves.count > 0 || expression->kind == CPL_EXPRESSION_GATHER)
        return true;
    /* A broadcast edge is safe to read anywhere, but that would waste bandwidth. */
    bool is_edge = expression->kind == CPL_EXPRESSION_JOIN &&
                   expression->shape[expression->join_axis] > CPL_MAX_TERMS;
    return axes_of(job, &seen->mapped) & (is_edge ? UINT32_MAX : job->axes[at->guard]);
}

int cpl_visit_view(const cpl_visit *at, int term, cpl_view view) {
    cpl_group *group = at->group;
    seen_view seen;
    see(at, view, &seen);
    seen.guard = at->guard != NONE && needs_guard(at, &seen) ? at->guard : NONE;
    int producer = cpl_window_inlined(group->window, at->index, term);
    note_read(group, group->window->nodes[at->index].sources[term]);
    if (producer != CPL_NO_NODE)
        return add_inlined(at, &seen, producer);
    cpl_reach reach = {0};
    if (seen.moves.count > 0)
        reach = cpl_reach_of(at->ndim, at->shape, &view);
    for (int m = 0; m < seen.moves.count; m++)
        reach.bits |= (uint64_t)seen.moves.strides[m] | (uint64_t)1 << 63;
    int value = find_written(group, &seen.mapped, &reach);
    if (value != NONE)
        return value;
    if (seen.guard == NONE && !reach.bits)
        return cpl_job_input(&group->job, &seen.mapped);
    return cpl_job_fetch(&group->job, &seen.mapped, seen.guard, add_moves(group, NONE, &seen.moves),
                         reach);
}

int cpl_visit_term(const cpl_visit *at, int term) {
    const cpl_term *given = &at->expression->terms[term];
    if (given->kind == CPL_TERM_NUMBER)
        return add_number(at->group, given, given->dtype, given->number);
    int value = given->kind == CPL_TERM_VIEW ? cpl_visit_view(at, term, given->view)
                                             : cpl_visit_position(at, CUPOLA_INT64, given->view);
    return cpl_job_convert(&at->group->job, value, given->dtype);
}

static int depth_of(const cpl_visit *at, int term) {
    int producer = cpl_window_inlined(at->group->window, at->index, term);
    return producer == CPL_NO_NODE ? 0 : at->group->window->nodes[producer].depth;
}

/* The deepest term goes first, so that a job that fills up has a large finished part to split off.
 */
static int add_map(const cpl_visit *at) {
    const cpl_expression *expression = at->expression;
    cpl_job *job = &at->group->job;
    int count = cpl_op_find(expression->op)->operands, deepest = 0, values[] = {NONE, NONE, NONE};
    for (int i = 1; i < count; i++)
        deepest = depth_of(at, i) > depth_of(at, deepest) ? i : deepest;
    for (int n = 0; n < count; n++) {
        int i = deepest + n - (deepest + n < count ? 0 : count);
        if ((values[i] = cpl_visit_term(at, i)) == CPL_NO_ROOM)
            return CPL_NO_ROOM;
    }
    if ((int)expression->op == CPL_OP_CHECKED_POW)
        values[1] = cpl_zero_unless(job, at->guard, values[1], expression->dtype);
    return cpl_job_value(job, (int)expression->op, expression->dtype, 0, values[0], values[1],
                         values[2]);
}

static int add_element(const cpl_visit *at) {
    const cpl_reduction *how = &at->expression->reduction;
    cpl_job *job = &at->group->job;
    return cpl_job_convert(job, cpl_job_convert(job, add_map(at), how->element), how->accumulator);
}

static int add_short_reduction(const cpl_visit *at) {
    const cpl_expression *expression = at->expression;
    const cpl_reduction *how = &expression->reduction;
    cpl_job *job = &at->group->job;
    cpl_index_map map;
    cpl_map_copy(job->ndim, expression->ndim, at->map, &map);
    cpl_visit element = *at;
    element.map = &map;
    int64_t count = cpl_count_elements(expression->ndim, expression->shape, how->axes);
    int total = NONE;
    for (int64_t n = 0; n < count && total != CPL_NO_ROOM; n++) {
        for (int64_t d = expression->ndim - 1, rest = n; d >= 0; d--) {
            if (how->axes >> d & 1) {
                map.start[d] = rest % expression->shape[d];
                rest /= expression->shape[d];
            }
        }
        total = cpl_job_value(job, CPL_VALUE_FOLD, how->accumulator, (int)how->reduction, total,
                              add_element(&element), NONE);
    }
    if (how->reduction != CUPOLA_REDUCE_MEAN)
        return total;
    return cpl_job_value(job, CPL_VALUE_MEAN, cpl_reduction_result(how), (int)how->reduction, total,
                         cpl_visit_detail(at, 0, CUPOLA_INT64, count), NONE);
}

static int add_long_reduction(const cpl_visit *at) {
    const cpl_reduction *how = &at->expression->reduction;
    int element = add_element(at);
    int position = cpl_finds_position(how->reduction) ? cpl_visit_term(at, 1) : NONE;
    return cpl_job_value(&at->group->job, CPL_VALUE_REDUCE, cpl_reduction_result(how),
                         (int)how->reduction, element, position, NONE);
}

static int add_node(const cpl_visit *at) {
    const cpl_node *node = at->group->window->nodes[at->index].node;
    int value = node->expression.kind == CPL_EXPRESSION_MAP      ? add_map(at)
                : node->expression.kind == CPL_EXPRESSION_JOIN   ? cpl_visit_join(at)
                : node->expression.kind == CPL_EXPRESSION_GATHER ? cpl_visit_gather(at)
                : cpl_node_is_long_reduction(node)               ? add_long_reduction(at)
                                                                 : add_short_reduction(at);
    return cpl_job_convert(&at->group->job, value, node->expression.target.dtype);
}

int cpl_inline_root(cpl_group *group, int index, const cpl_index_map *map) {
    const cpl_expression *root = &group->window->nodes[index].node->expression;
    return add_node(&(cpl_visit){group, index, root, root->ndim, root->shape, map, .guard = NONE,
                                 .is_usual = true});
}
