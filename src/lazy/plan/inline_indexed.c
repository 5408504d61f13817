/* Joins and gathers.
 *
 * A gather shifts the indices of its table. So does a join whose pieces lie in line in one array,
 * as those of a roll do. Any other join is a choice between its pieces, by position: each is
 * computed everywhere, under a guard. */
#include "lazy/plan/visit.h"

enum { NONE = CPL_NO_VALUE };

static int both(cpl_job *job, int a, int b) {
    return a == NONE   ? b
           : b == NONE ? a
                       : cpl_operate(job, CUPOLA_OP_LOGICAL_AND, CUPOLA_BOOL, a, b);
}

static int64_t piece_length(const cpl_expression *join, int piece) {
    return join->terms[piece].end - cpl_piece_start(join, piece);
}

/* The pieces of a join that the job's threads come to. */
typedef struct join_range {
    int first, last;
    int usual;          /* the one that has most of them, or -1 */
    cupola_dtype dtype; /* of positions */
} join_range;

static join_range find_range(const cpl_visit *at) {
    const cpl_expression *join = at->expression;
    const cpl_job *job = &at->group->job;
    join_range range = {0, join->term_count - 1, -1, CUPOLA_INT64};
    int axis = join->join_axis;
    for (int s = 0; s < at->shifts.count; s++)
        if (at->shifts.each[s].axis == axis)
            return range;
    int64_t lowest = at->map->start[axis], highest = lowest;
    for (int j = 0; j < job->ndim; j++)
        if (at->map->axis[j] == axis)
            *(at->map->step[j] < 0 ? &lowest : &highest) += at->map->step[j] * (job->shape[j] - 1);
    while (range.first < range.last && join->terms[range.first].end <= lowest)
        range.first++;
    while (range.last > range.first && cpl_piece_start(join, range.last) > highest)
        range.last--;
    range.usual = range.first == range.last ? range.first : -1;
    for (int piece = range.first; piece <= range.last; piece++) {
        int64_t share = cpl_min(join->terms[piece].end, highest + 1) -
                        cpl_max(cpl_piece_start(join, piece), lowest);
        range.usual = share * 8 > (highest + 1 - lowest) * 7 ? piece : range.usual;
    }
    if (cpl_max(join->shape[axis], cpl_max(-lowest, highest)) < INT32_MAX / 2)
        range.dtype = CUPOLA_INT32;
    return range;
}

/* Whether the position is before the piece's start, or NONE outside the range's inner borders. */
static int is_before(const cpl_visit *at, const join_range *range, int piece) {
    if (piece <= range->first || piece > range->last)
        return NONE;
    int64_t strides[CUPOLA_MAX_DIMS];
    for (int d = 0; d < at->ndim; d++)
        strides[d] = d == at->expression->join_axis;
    cpl_view from_start = {NULL, -cpl_piece_start(at->expression, piece), strides};
    cpl_likelihood likelihood = !at->is_usual || range->usual < 0 ? CPL_EITHER
                                : range->usual < piece            ? CPL_USUALLY_TRUE
                                                                  : CPL_USUALLY_FALSE;
    return cpl_job_value(&at->group->job, CPL_VALUE_NEGATIVE, CUPOLA_BOOL, (int)likelihood,
                         cpl_visit_position(at, range->dtype, from_start), NONE, NONE);
}

static int is_within(cpl_job *job, int before_start, int before_end) {
    int past_start = before_start == NONE
                         ? NONE
                         : cpl_operate(job, CUPOLA_OP_LOGICAL_NOT, CUPOLA_BOOL, before_start, NONE);
    return both(job, past_start, before_end);
}

/* One view that holds all the pieces of a range, and has `length` along the join's axis. */
typedef struct line {
    cpl_view view;
    int64_t length;
    int64_t leads[CPL_MAX_TERMS]; /* of a piece's index there over its index in the join */
} line;

static bool find_line(const cpl_expression *join, const join_range *range, line *found) {
    int axis = join->join_axis, longest = range->first;
    for (int piece = range->first; piece <= range->last; piece++)
        longest = piece_length(join, piece) > piece_length(join, longest) ? piece : longest;
    const cpl_view *view = &join->terms[longest].view;
    if (!view->buffer || piece_length(join, longest) < 2 || view->strides[axis] == 0)
        return false;
    int64_t stride = view->strides[axis], low = 0, high = 0;
    for (int piece = range->first; piece <= range->last; piece++) {
        const cpl_view *other = &join->terms[piece].view;
        int64_t distance = other->offset - view->offset, length = piece_length(join, piece);
        if (other->buffer != view->buffer || other->dtype != view->dtype || distance % stride != 0)
            return false;
        for (int d = 0; d < join->ndim; d++)
            if (other->strides[d] != view->strides[d] && (d != axis || length > 1))
                return false;
        found->leads[piece] = distance / stride - cpl_piece_start(join, piece);
        low = cpl_min(low, distance / stride);
        high = cpl_max(high, distance / stride + length);
    }
    for (int piece = range->first; piece <= range->last; piece++)
        found->leads[piece] -= low;
    found->view = *view;
    found->view.offset += low * stride;
    found->length = high - low;
    return true;
}

/* Pieces may lie in line in memory, yet along no one axis of the node that would compute them. */
static bool can_follow(const cpl_visit *at, int term, const cpl_view *view) {
    const cpl_window *window = at->group->window;
    int producer = cpl_window_inlined(window, at->index, term);
    cpl_index_map map;
    cpl_split split;
    return producer == CPL_NO_NODE ||
           cpl_map_of_view(at->ndim, at->shape, view, &window->nodes[producer].node->expression,
                           &map, &split);
}

/* The map leads to the usual piece, so that usual items have no shift. */
static int add_line(cpl_visit *inner, const cpl_visit *at, const join_range *range,
                    const line *found, cpl_index_map *map) {
    cpl_job *job = &at->group->job;
    int axis = at->expression->join_axis, base = range->usual < 0 ? range->first : range->usual;
    map->start[axis] += found->leads[base];
    for (int piece = range->first; piece <= range->last; piece++) {
        if (piece == base)
            continue;
        int before_start = is_before(at, range, piece);
        int within = is_within(job, before_start, is_before(at, range, piece + 1));
        if ((within = cpl_job_convert(job, within, CUPOLA_INT64)) == CPL_NO_ROOM)
            return CPL_NO_ROOM;
        cpl_shifts_add(&inner->shifts, within, axis, found->leads[piece] - found->leads[base]);
    }
    return cpl_job_convert(job, cpl_visit_view(inner, base, found->view), at->expression->dtype);
}

int cpl_visit_join(const cpl_visit *at) {
    const cpl_expression *join = at->expression;
    cpl_job *job = &at->group->job;
    const join_range range = find_range(at);
    int axis = join->join_axis, others = range.last - range.first;
    int64_t shape[CUPOLA_MAX_DIMS];
    for (int d = 0; d < join->ndim; d++)
        shape[d] = join->shape[d];
    cpl_index_map map;
    cpl_map_copy(job->ndim, join->ndim, at->map, &map);
    cpl_visit inner = *at;
    inner.shape = shape;
    inner.map = &map;

    line found;
    if (others > 0 && at->shifts.count + others <= CPL_MAX_SHIFTS &&
        find_line(join, &range, &found)) {
        shape[axis] = found.length;
        if (can_follow(&inner, range.first, &found.view))
            return add_line(&inner, at, &range, &found, &map);
    }
    /* From the last piece back, each replaces the result where the position is before its end. */
    int result = NONE, before_end = NONE;
    for (int piece = range.last; piece >= range.first && result != CPL_NO_ROOM; piece--) {
        int before_start = is_before(at, &range, piece);
        shape[axis] = piece_length(join, piece);
        map.start[axis] = at->map->start[axis] - cpl_piece_start(join, piece);
        inner.guard = both(job, at->guard, is_within(job, before_start, before_end));
        inner.is_usual = at->is_usual && piece == range.usual;
        int value = inner.guard == CPL_NO_ROOM ? CPL_NO_ROOM : cpl_visit_term(&inner, piece);
        result = piece == range.last ? value
                                     : cpl_job_value(job, CUPOLA_OP_WHERE, join->dtype, 0,
                                                     before_end, value, result);
        before_end = before_start;
    }
    return result;
}

/* Brings an index within its axis. `*good` also gets the condition that it could be. */
static int resolve_index(const cpl_visit *at, int which, int *good) {
    const cpl_gather *gather = &at->expression->gather;
    cpl_job *job = &at->group->job;
    int index = cpl_zero_unless(job, at->guard, cpl_visit_term(at, 1 + which), CUPOLA_INT64);
    bool clips = gather->bounds == CUPOLA_BOUNDS_CLIP;
    int length = cpl_visit_detail(at, which, CUPOLA_INT64, gather->lengths[which] - clips);
    if (clips)
        return cpl_job_value(job, CUPOLA_OP_CLIP, CUPOLA_INT64, 0, index,
                             cpl_zero(job, CUPOLA_INT64), length);
    if (gather->bounds == CUPOLA_BOUNDS_WRAP)
        return cpl_operate(job, CUPOLA_OP_REMAINDER, CUPOLA_INT64, index, length);
    index = cpl_job_value(job, CPL_VALUE_CHECKED_INDEX, CUPOLA_INT64, 0, index, length,
                          cpl_visit_detail(at, 2, CUPOLA_UINT64, (int64_t)gather->report));
    *good = both(
        job, *good,
        cpl_operate(job, CUPOLA_OP_GREATER_EQUAL, CUPOLA_BOOL, index, cpl_zero(job, CUPOLA_INT64)));
    return index;
}

int cpl_visit_gather(const cpl_visit *at) {
    const cpl_expression *gather = at->expression;
    cpl_job *job = &at->group->job;
    int indices = gather->term_count - 1, good = NONE;
    if (at->shifts.count + indices > CPL_MAX_SHIFTS)
        return cpl_group_refuse(at->group, CPL_BOUNDARY_FULL, at->index);
    cpl_view view = gather->terms[0].view;
    int64_t shape[CPL_MAX_MAPPED_AXES], strides[CPL_MAX_MAPPED_AXES];
    for (int d = 0; d < gather->ndim; d++) {
        shape[d] = gather->shape[d];
        strides[d] = view.strides[d];
    }
    view.strides = strides;
    cpl_index_map map;
    cpl_map_copy(job->ndim, gather->ndim, at->map, &map);
    cpl_visit table = *at;
    table.shape = shape;
    table.map = &map;
    for (int which = 0; which < indices; which++, table.ndim++) {
        int index = resolve_index(at, which, &good);
        if (index == CPL_NO_ROOM)
            return CPL_NO_ROOM;
        shape[table.ndim] = gather->gather.lengths[which];
        strides[table.ndim] = gather->gather.strides[which];
        map.start[table.ndim] = 0;
        cpl_shifts_add(&table.shifts, index, table.ndim, 1);
    }
    if ((table.guard = both(job, at->guard, good)) == CPL_NO_ROOM)
        return CPL_NO_ROOM;
    return cpl_zero_unless(job, good, cpl_visit_view(&table, 0, view), view.dtype);
}
