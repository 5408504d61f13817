/* A join becomes a choice between its pieces, by position. Every piece is computed everywhere, so
 * one that depends on the position gets a guard: a condition without which it reads no memory. */
#include "lazy/plan/inline.h"

enum {
    NONE = CPL_NO_VALUE,
    /* What may be computed any number of times over, and what a few times. */
    LIGHT_COST = 12,
    MEDIUM_COST = 24,
    /* Instructions in all threads, below which repeating them costs less than a launch. */
    TRIVIAL_WORK = 1 << 24,
};

/* A node, as the job's threads come to it. */
typedef struct visit {
    cpl_group *group;
    int index;
    const cpl_expression *expression;
    const cpl_index_map *map;
    int guard;
    bool is_usual; /* it lies in no piece but those that make up most of their joins */
} visit;

static int add_node(const visit *at);

static int operate(cpl_job *job, cupola_op op, cupola_dtype dtype, int a, int b, int c) {
    return cpl_job_value(job, (int)op, dtype, 0, a, b, c);
}

static int zero(cpl_job *job, cupola_dtype dtype) {
    return cpl_job_value(job, CPL_VALUE_ZERO, dtype, 0, NONE, NONE, NONE);
}

static int both(cpl_job *job, int a, int b) {
    return a == NONE   ? b
           : b == NONE ? a
                       : operate(job, CUPOLA_OP_LOGICAL_AND, CUPOLA_BOOL, a, b, NONE);
}

/* Keeps what was computed from nothing out of a check. */
static int zero_unless(cpl_job *job, int guard, int value, cupola_dtype dtype) {
    return guard == NONE ? value
                         : operate(job, CUPOLA_OP_WHERE, dtype, guard, value, zero(job, dtype));
}

static int add_number(cpl_group *group, const cpl_term *term, cupola_dtype dtype,
                      cpl_number number) {
    cpl_job *job = &group->job;
    int count = job->counts.scalars;
    for (int s = 0; s < count; s++)
        if (group->numbers[s].term == term)
            return group->numbers[s].value;
    int value = cpl_job_scalar(job, dtype, number);
    if (job->counts.scalars > count) {
        group->numbers[count].term = term;
        group->numbers[count].value = value;
    }
    return value;
}

/* A number that is no term. It is known by a place behind the terms that its kind of node has. */
static int add_detail(const visit *at, int place, cupola_dtype dtype, int64_t number) {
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
static int find_written(cpl_group *group, const cpl_view *view, bool anywhere) {
    const cpl_job *job = &group->job;
    bool overlaps = false;
    for (int w = group->state.written_count - 1; w >= 0; w--) {
        const cpl_known_view *known = &group->written[w];
        cpl_view written = cpl_written_view(group, known);
        if (written.buffer != view->buffer)
            continue;
        if (!anywhere && cpl_views_in_step(job->ndim, job->shape, &written, view))
            return written.dtype == view->dtype &&
                           !group->window->nodes[known->node].node->self_overlaps
                       ? known->value
                       : cpl_group_refuse(group, CPL_BOUNDARY_HAZARD, CPL_NO_NODE);
        overlaps =
            overlaps || anywhere || cpl_views_may_overlap(job->ndim, job->shape, &written, view, 0);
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

/* Passes the value on, unless the job would compute each element of a costly node many times. */
static int weigh(cpl_group *group, const cpl_known_view *added, const cpl_view *view) {
    const cpl_job *job = &group->job;
    int64_t copies = 0, cost = 0;
    for (int i = 0; i < group->state.inlined_count; i++) {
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

/* Under a guard the view may run out of bounds, so the map is found for the term itself. */
static bool find_map(const visit *at, int term, const cpl_view *view, int guard,
                     const cpl_expression *source, cpl_index_map *map, cpl_split *split) {
    const cpl_job *job = &at->group->job;
    const cpl_expression *expression = at->expression;
    if (guard == NONE)
        return cpl_map_of_view(job->ndim, job->shape, view, source, map, split);
    int64_t shape[CUPOLA_MAX_DIMS];
    for (int d = 0; d < expression->ndim; d++)
        shape[d] = expression->shape[d];
    if (expression->kind == CPL_EXPRESSION_JOIN)
        shape[expression->join_axis] =
            expression->terms[term].end - cpl_piece_start(expression, term);
    cpl_index_map own;
    bool found = cpl_map_of_view(expression->ndim, shape, &expression->terms[term].view, source,
                                 &own, split);
    split->axis = -1;
    if (found)
        cpl_map_compose(job->ndim, at->map, expression->ndim, &own, source->ndim, map);
    return found;
}

static int add_inlined(const visit *at, int term, const cpl_view *view, int guard, int producer) {
    cpl_group *group = at->group;
    cpl_job *job = &group->job;
    const cpl_expression *source = &group->window->nodes[producer].node->expression;
    if (view->dtype != source->target.dtype)
        return cpl_group_refuse(group, CPL_BOUNDARY_VIEW, producer);
    for (int i = 0; i < group->state.inlined_count; i++) {
        const cpl_known_view *known = &group->inlined[i];
        if (known->node == producer && known->offset == view->offset && known->guard == guard &&
            cpl_strides_equal(job->ndim, job->shape, known->strides, view->strides))
            return known->value;
    }
    cpl_index_map map;
    cpl_split split;
    if (!find_map(at, term, view, guard, source, &map, &split))
        return split.axis >= 0 && group->may_reshape && job->ndim < CUPOLA_MAX_DIMS / 2
                   ? cpl_group_ask_split(group, split)
                   : cpl_group_refuse(group, CPL_BOUNDARY_VIEW, producer);

    int cost = job->counts.cost, values = job->program.value_count;
    int value = add_node(&(visit){group, producer, source, &map, guard, at->is_usual});
    if (value == CPL_NO_ROOM || group->state.inlined_count == CPL_MAX_INLINED)
        return cpl_group_refuse(group, CPL_BOUNDARY_FULL,
                                group->largest != CPL_NO_NODE ? group->largest : producer);
    if (job->program.value_count - values >= group->largest_values) {
        group->largest = producer;
        group->largest_values = job->program.value_count - values;
    }
    cpl_known_view *known = &group->inlined[group->state.inlined_count++];
    known->node = producer;
    known->value = value;
    known->guard = guard;
    known->cost = job->counts.cost - cost;
    known->offset = view->offset;
    for (int d = 0; d < job->ndim; d++)
        known->strides[d] = view->strides[d];
    return weigh(group, known, view);
}

static int add_view(const visit *at, int term, const cpl_view *view) {
    cpl_group *group = at->group;
    cpl_job *job = &group->job;
    /* A broadcast edge is safe to read anywhere, but that would waste bandwidth. */
    uint32_t axes = at->guard == NONE ? 0 : axes_of(job, view);
    bool is_edge = at->expression->kind == CPL_EXPRESSION_JOIN &&
                   at->expression->shape[at->expression->join_axis] > CPL_MAX_TERMS;
    int guard = axes && (is_edge || axes & job->axes[at->guard]) ? at->guard : NONE;
    int producer = cpl_window_inlined(group->window, at->index, term);
    note_read(group, group->window->nodes[at->index].sources[term]);
    if (producer != CPL_NO_NODE)
        return add_inlined(at, term, view, guard, producer);
    int value = find_written(group, view, false);
    return value != NONE   ? value
           : guard == NONE ? cpl_job_input(job, view)
                           : cpl_job_fetch(job, view, guard, NONE, 0);
}

static int add_term(const visit *at, int term) {
    cpl_job *job = &at->group->job;
    const cpl_term *given = &at->expression->terms[term];
    if (given->kind == CPL_TERM_NUMBER)
        return add_number(at->group, given, given->dtype, given->number);
    int64_t strides[CUPOLA_MAX_DIMS];
    cpl_view view = cpl_map_view(job->ndim, at->map, at->expression->ndim, given->view, strides);
    return cpl_job_convert(job,
                           given->kind == CPL_TERM_VIEW
                               ? add_view(at, term, &view)
                               : cpl_job_position(job, CUPOLA_INT64, view.offset, view.strides),
                           given->dtype);
}

static int depth_of(const visit *at, int term) {
    int producer = cpl_window_inlined(at->group->window, at->index, term);
    return producer == CPL_NO_NODE ? 0 : at->group->window->nodes[producer].depth;
}

/* The deepest term goes first, so that a job that fills up has a large finished part to split off.
 */
static int add_map(const visit *at) {
    const cpl_expression *expression = at->expression;
    cpl_job *job = &at->group->job;
    int count = cpl_op_find(expression->op)->operands, deepest = 0, values[] = {NONE, NONE, NONE};
    for (int i = 1; i < count; i++)
        deepest = depth_of(at, i) > depth_of(at, deepest) ? i : deepest;
    for (int n = 0; n < count; n++) {
        int i = deepest + n - (deepest + n < count ? 0 : count);
        if ((values[i] = add_term(at, i)) == CPL_NO_ROOM)
            return CPL_NO_ROOM;
    }
    if ((int)expression->op == CPL_OP_CHECKED_POW)
        values[1] = zero_unless(job, at->guard, values[1], expression->dtype);
    return operate(job, expression->op, expression->dtype, values[0], values[1], values[2]);
}

static int add_element(const visit *at) {
    const cpl_reduction *how = &at->expression->reduction;
    cpl_job *job = &at->group->job;
    return cpl_job_convert(job, cpl_job_convert(job, add_map(at), how->element), how->accumulator);
}

static int add_short_reduction(const visit *at) {
    const cpl_expression *expression = at->expression;
    const cpl_reduction *how = &expression->reduction;
    cpl_job *job = &at->group->job;
    cpl_index_map map;
    cpl_map_copy(job->ndim, expression->ndim, at->map, &map);
    visit element = *at;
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
                         add_detail(at, 0, CUPOLA_INT64, count), NONE);
}

static int add_long_reduction(const visit *at) {
    const cpl_reduction *how = &at->expression->reduction;
    int element = add_element(at);
    int position = cpl_finds_position(how->reduction) ? add_term(at, 1) : NONE;
    return cpl_job_value(&at->group->job, CPL_VALUE_REDUCE, cpl_reduction_result(how),
                         (int)how->reduction, element, position, NONE);
}

/* The positions along a join's axis that the job's threads come to. */
typedef struct join_range {
    int64_t strides[CUPOLA_MAX_DIMS];
    int first, last; /* pieces */
    int usual;       /* the one that has most of them, or -1 */
    cupola_dtype dtype;
} join_range;

static void find_range(const visit *at, join_range *range) {
    const cpl_expression *join = at->expression;
    const cpl_job *job = &at->group->job;
    int axis = join->join_axis;
    int64_t lowest = at->map->start[axis], highest = lowest;
    for (int j = 0; j < job->ndim; j++) {
        range->strides[j] = at->map->axis[j] == axis ? at->map->step[j] : 0;
        *(range->strides[j] < 0 ? &lowest : &highest) += range->strides[j] * (job->shape[j] - 1);
    }
    range->first = 0;
    range->last = join->term_count - 1;
    while (range->first < range->last && join->terms[range->first].end <= lowest)
        range->first++;
    while (range->last > range->first && cpl_piece_start(join, range->last) > highest)
        range->last--;
    range->usual = range->first == range->last ? range->first : -1;
    for (int piece = range->first; piece <= range->last; piece++) {
        int64_t share = cpl_min(join->terms[piece].end, highest + 1) -
                        cpl_max(cpl_piece_start(join, piece), lowest);
        range->usual = share * 8 > (highest + 1 - lowest) * 7 ? piece : range->usual;
    }
    bool is_short = cpl_max(join->shape[axis], cpl_max(-lowest, highest)) < INT32_MAX / 2;
    range->dtype = is_short ? CUPOLA_INT32 : CUPOLA_INT64;
}

static int add_join(const visit *at) {
    const cpl_expression *join = at->expression;
    cpl_job *job = &at->group->job;
    join_range range;
    cpl_index_map map;
    find_range(at, &range);
    cpl_map_copy(job->ndim, join->ndim, at->map, &map);
    int64_t *start = &map.start[join->join_axis];
    /* From the last piece back, each replaces the result where the position is before its end. */
    int result = NONE, before_end = NONE;
    for (int piece = range.last; piece >= range.first && result != CPL_NO_ROOM; piece--) {
        *start = at->map->start[join->join_axis] - cpl_piece_start(join, piece);
        int before_start = NONE, past_start = NONE;
        if (piece > range.first) {
            cpl_likelihood likelihood = !at->is_usual || range.usual < 0 ? CPL_EITHER
                                        : range.usual < piece            ? CPL_USUALLY_TRUE
                                                                         : CPL_USUALLY_FALSE;
            before_start = cpl_job_value(job, CPL_VALUE_NEGATIVE, CUPOLA_BOOL, (int)likelihood,
                                         cpl_job_position(job, range.dtype, *start, range.strides),
                                         NONE, NONE);
            past_start = operate(job, CUPOLA_OP_LOGICAL_NOT, CUPOLA_BOOL, before_start, NONE, NONE);
        }
        visit inner = {at->group,
                       at->index,
                       join,
                       &map,
                       both(job, at->guard, both(job, past_start, before_end)),
                       at->is_usual && piece == range.usual};
        int value = inner.guard == CPL_NO_ROOM ? CPL_NO_ROOM : add_term(&inner, piece);
        result = piece == range.last
                     ? value
                     : operate(job, CUPOLA_OP_WHERE, join->dtype, before_end, value, result);
        before_end = before_start;
    }
    return result;
}

/* Brings an index within its axis. `*good` also gets the condition that it could be. */
static int resolve_index(const visit *at, int which, int *good) {
    const cpl_gather *gather = &at->expression->gather;
    cpl_job *job = &at->group->job;
    int index = zero_unless(job, at->guard, add_term(at, 1 + which), CUPOLA_INT64);
    bool clips = gather->bounds == CUPOLA_BOUNDS_CLIP;
    int length = add_detail(at, which, CUPOLA_INT64, gather->lengths[which] - clips);
    if (clips)
        return operate(job, CUPOLA_OP_CLIP, CUPOLA_INT64, index, zero(job, CUPOLA_INT64), length);
    if (gather->bounds == CUPOLA_BOUNDS_WRAP)
        return operate(job, CUPOLA_OP_REMAINDER, CUPOLA_INT64, index, length, NONE);
    index = cpl_job_value(job, CPL_VALUE_CHECKED_INDEX, CUPOLA_INT64, 0, index, length,
                          add_detail(at, 4, CUPOLA_UINT64, (int64_t)gather->report));
    *good = both(
        job, *good,
        operate(job, CUPOLA_OP_GREATER_EQUAL, CUPOLA_BOOL, index, zero(job, CUPOLA_INT64), NONE));
    return index;
}

static int add_gather(const visit *at) {
    const cpl_expression *expression = at->expression;
    cpl_job *job = &at->group->job;
    int64_t strides[CUPOLA_MAX_DIMS];
    cpl_view table =
        cpl_map_view(job->ndim, at->map, expression->ndim, expression->terms[0].view, strides);
    note_read(at->group, at->group->window->nodes[at->index].sources[0]);
    if (find_written(at->group, &table, true) == CPL_NO_ROOM)
        return CPL_NO_ROOM;
    int good = at->guard, shift = NONE;
    uint64_t bits = (uint64_t)1 << 63;
    for (int which = 0; which < expression->term_count - 1; which++) {
        int64_t stride = expression->gather.strides[which];
        int index = resolve_index(at, which, &good);
        int bytes = operate(job, CUPOLA_OP_MULTIPLY, CUPOLA_INT64, index,
                            add_detail(at, 2 + which, CUPOLA_INT64, stride), NONE);
        shift = which ? operate(job, CUPOLA_OP_ADD, CUPOLA_INT64, shift, bytes, NONE) : bytes;
        bits |= (uint64_t)stride;
    }
    return cpl_job_fetch(job, &table, good, shift, bits);
}

static int add_node(const visit *at) {
    const cpl_node *node = at->group->window->nodes[at->index].node;
    int value = node->expression.kind == CPL_EXPRESSION_MAP      ? add_map(at)
                : node->expression.kind == CPL_EXPRESSION_JOIN   ? add_join(at)
                : node->expression.kind == CPL_EXPRESSION_GATHER ? add_gather(at)
                : cpl_node_is_long_reduction(node)               ? add_long_reduction(at)
                                                                 : add_short_reduction(at);
    return cpl_job_convert(&at->group->job, value, node->expression.target.dtype);
}

int cpl_inline_root(cpl_group *group, int index, const cpl_index_map *map) {
    return add_node(
        &(visit){group, index, &group->window->nodes[index].node->expression, map, NONE, true});
}
