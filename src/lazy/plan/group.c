#include "lazy/plan/group.h"

#include "lazy/plan/inline.h"

#include <string.h>

enum {
    USUAL_OUTPUTS = 16,
    MAX_PASSES = 4,
    /* With so many temporaries on both sides of it, a cut is in the middle of a formula. */
    MANY_TEMPORARIES = 8,
};

/* Where a root lies in the group's space. */
typedef struct placement {
    cpl_index_map map;
    uint32_t axes; /* of the space, which it runs along */
} placement;

int cpl_group_refuse(cpl_group *group, cpl_boundary boundary, int obstacle) {
    if (group->boundary == CPL_BOUNDARY_NONE) {
        group->boundary = boundary;
        group->obstacle = obstacle;
    }
    return CPL_NO_ROOM;
}

int cpl_group_ask_split(cpl_group *group, cpl_split split) {
    if (group->boundary != CPL_BOUNDARY_NONE)
        return CPL_NO_ROOM;
    if (!group->may_reshape || split.axis == group->space.unrolled ||
        group->space.ndim >= CUPOLA_MAX_DIMS / 2)
        return cpl_group_refuse(group, CPL_BOUNDARY_SHAPE, CPL_NO_NODE);
    cpl_space *wanted = &group->wanted;
    *wanted = group->space;
    for (int d = wanted->ndim++; d > split.axis; d--)
        wanted->shape[d] = wanted->shape[d - 1];
    wanted->shape[split.axis] /= split.length;
    wanted->shape[split.axis + 1] = split.length;
    wanted->unrolled += wanted->unrolled > split.axis;
    return cpl_group_refuse(group, CPL_BOUNDARY_RESHAPE, CPL_NO_NODE);
}

int cpl_group_ask_unroll(cpl_group *group, int axis) {
    if (group->boundary != CPL_BOUNDARY_NONE)
        return CPL_NO_ROOM;
    group->wanted = group->space;
    group->wanted.unrolled = axis;
    return cpl_group_refuse(group, CPL_BOUNDARY_RESHAPE, CPL_NO_NODE);
}

/* The axes of a node that threads walk. A short reduction's own are unrolled. */
static uint32_t walked_axes(const cpl_node *node) {
    return cpl_node_is_long_reduction(node) ? UINT32_MAX : ~cpl_reduced_axes(&node->expression);
}

void cpl_group_start(cpl_group *group, int first, const cpl_space *space) {
    const cpl_node *node = group->window->nodes[first].node;
    if (space) {
        group->space = *space;
    } else {
        uint32_t walked = walked_axes(node);
        group->space.ndim = 0;
        group->space.unrolled = -1;
        for (int d = 0; d < node->expression.ndim; d++)
            if (walked >> d & 1)
                group->space.shape[group->space.ndim++] = node->expression.shape[d];
    }
    cpl_job_start(&group->job, group->space.ndim, group->space.shape);
    if (group->space.unrolled >= 0)
        group->job.shape[group->space.unrolled] = 1;
    group->state = (cpl_group_state){.passes = 1, .last_read = CPL_NO_NODE};
}

static bool fits_axes(const cpl_group *group, const cpl_node *node, uint32_t axes,
                      placement *placed, cpl_split *split) {
    const cpl_space *space = &group->space;
    const cpl_expression *expression = &node->expression;
    uint32_t walked = walked_axes(node);
    placed->axes = axes;
    return cpl_count_elements(space->ndim, space->shape, axes) ==
               cpl_count_elements(expression->ndim, expression->shape, walked) &&
           cpl_map_in_order(space->ndim, space->shape, axes, expression, walked, &placed->map,
                            split);
}

/* A root runs along all the axes, or once for each result of the reductions. Either way it may
 * leave out the unrolled axis. */
static bool place(cpl_group *group, const cpl_node *node, placement *placed) {
    const cpl_space *space = &group->space;
    uint32_t unrolled = space->unrolled < 0 ? 0 : 1U << space->unrolled;
    uint32_t reduced = cpl_node_is_long_reduction(node) ? 0 : group->job.reduced_axes;
    const uint32_t choices[] = {UINT32_MAX, ~unrolled, ~reduced, ~reduced & ~unrolled};
    cpl_split split = {-1};
    for (int c = 0; c < 4 && split.axis < 0; c++)
        if ((c == 0 || choices[c] != UINT32_MAX) &&
            fits_axes(group, node, choices[c], placed, &split))
            return true;
    if (split.axis >= 0)
        cpl_group_ask_split(group, split);
    for (int d = space->ndim - 1; d >= 0 && !unrolled && group->may_reshape; d--)
        if (space->shape[d] <= CPL_LONGEST_UNROLLED && !(group->job.reduced_axes >> d & 1) &&
            space->ndim > 1 && fits_axes(group, node, ~(1U << d), placed, &split))
            cpl_group_ask_unroll(group, d);
    cpl_group_refuse(group, CPL_BOUNDARY_SHAPE, CPL_NO_NODE);
    return false;
}

/* Reductions share a kernel if they have the same axes and, where it matters, the same order. */
static bool adopt_reduction(cpl_group *group, const cpl_expression *expression,
                            const cpl_index_map *map) {
    cpl_job *job = &group->job;
    uint32_t axes = 0;
    for (int j = 0; j < job->ndim; j++)
        axes |= (uint32_t)(map->axis[j] >= 0 && expression->reduction.axes >> map->axis[j] & 1)
                << j;
    bool rows = cpl_reduces_rows(expression->ndim, expression->reduction.axes);
    bool exact = cpl_reduction_is_exact(expression), first = !job->reduced_axes;
    cpl_sum_order order = cpl_order_of(expression, group->window->options.multiprocessors);
    if (group->space.unrolled >= 0 && axes >> group->space.unrolled & 1)
        return false;
    if (!first && (axes != job->reduced_axes || rows != job->reduces_rows))
        return false;
    if (!first && !job->is_exact)
        return exact || (order.width == job->order.width && order.lanes == job->order.lanes &&
                         order.splits == job->order.splits &&
                         (order.splits == 1 || order.log_run == job->order.log_run));
    job->reduced_axes = axes;
    job->reduces_rows = rows;
    job->is_exact = exact;
    if (first || !exact)
        job->order = order;
    return true;
}

/* Computes the root once for each index of the unrolled axis. What it writes goes behind the
 * group's list, so that no copy reads another's result. Gives how many there are, or 0. */
static int add_copies(cpl_group *group, int index, placement *placed) {
    const cpl_node *node = group->window->nodes[index].node;
    cpl_job *job = &group->job;
    cpl_index_map *map = &placed->map;
    int unrolled = group->space.unrolled, axis = unrolled < 0 ? -1 : map->axis[unrolled];
    int copies = axis < 0 ? 1 : (int)group->space.shape[unrolled];
    if (group->state.written_count + copies > (job->is_long ? CPL_MAX_WRITTEN : CPL_USUAL_WRITTEN))
        return 0;
    if (axis >= 0)
        map->axis[unrolled] = -1;
    for (int c = 0; c < copies; c++) {
        cpl_known_view *written = &group->written[group->state.written_count + c];
        written->node = index;
        written->per_result = cpl_node_is_long_reduction(node) || job->reduced_axes & ~placed->axes;
        if ((written->value = cpl_inline_root(group, index, map)) == CPL_NO_ROOM)
            return 0;
        written->offset = cpl_map_view(job->ndim, map, node->expression.ndim,
                                       node->expression.target, written->strides)
                              .offset;
        int passes = job->program.values[written->value].pass + !written->per_result;
        group->state.passes = (int)cpl_max(group->state.passes, passes);
        if (axis >= 0)
            map->start[axis] += map->step[unrolled];
    }
    return copies;
}

/* Whether a thread could touch, through `other`, what another writes for the newest root. */
static bool collides(const cpl_group *group, int copies, const cpl_view *other,
                     const cpl_reach *reach) {
    const cpl_job *job = &group->job;
    const cpl_known_view *written = &group->written[group->state.written_count];
    bool overlaps = false;
    for (int c = 0; c < copies; c++) {
        cpl_view view = cpl_written_view(group, &written[c]);
        if (!reach->bits && cpl_views_in_step(job->ndim, job->shape, &view, other))
            return group->window->nodes[written->node].node->self_overlaps;
        overlaps = overlaps || cpl_job_may_read(job, other, reach, &view);
    }
    return overlaps;
}

static bool has_hazard(const cpl_group *group, int copies) {
    const cpl_job *job = &group->job;
    const cpl_node *node = group->window->nodes[group->adding].node;
    const cupola_buffer *target = node->expression.target.buffer;
    for (int t = 0; t < job->counts.tensors && !node->is_fresh; t++) {
        cpl_view read = cpl_tensor_view(job, &job->tensors[t]);
        if (read.buffer == target && collides(group, copies, &read, &job->tensors[t].reach))
            return true;
    }
    for (int w = 0; w < group->state.written_count && !node->is_fresh; w++) {
        cpl_view written = cpl_written_view(group, &group->written[w]);
        if (written.buffer == target && collides(group, copies, &written, &(cpl_reach){0}))
            return true;
    }
    return false;
}

/* The inlined operand of a root that reads the root's target, however indirectly. */
static int operand_reading_target(const cpl_window *window, int root) {
    bool reads[CPL_MAX_NODES];
    for (int i = 0; i <= root; i++) {
        const cpl_window_node *entry = &window->nodes[i];
        reads[i] = false;
        for (int t = 0; (i == root || entry->role == CPL_ROLE_INLINED) &&
                        t < entry->node->expression.term_count;
             t++) {
            int producer = cpl_window_inlined(window, i, t);
            bool through = producer != CPL_NO_NODE && reads[producer];
            if (through && i == root)
                return producer;
            reads[i] |= through || entry->sources[t] == window->nodes[root].target;
        }
    }
    return CPL_NO_NODE;
}

/* Whether the group would store it, if it ended with the root `last`. */
static bool is_stored(const cpl_group *group, int w, int count, int last) {
    const cpl_job *job = &group->job;
    if (group->window->nodes[group->written[w].node].horizon <= last)
        return false;
    cpl_view view = cpl_written_view(group, &group->written[w]);
    for (int later = w + 1; later < count; later++) {
        cpl_view other = cpl_written_view(group, &group->written[later]);
        if (other.buffer == view.buffer && cpl_views_in_step(job->ndim, job->shape, &view, &other))
            return false;
    }
    return true;
}

static cpl_boundary check_member(cpl_group *group, int index, int copies) {
    const cpl_job *job = &group->job;
    cpl_group_state *state = &group->state;
    if (has_hazard(group, copies)) {
        /* A root alone was made safe when it was recorded. */
        group->obstacle =
            state->member_count ? CPL_NO_NODE : operand_reading_target(group->window, index);
        if (state->member_count || group->obstacle != CPL_NO_NODE)
            return CPL_BOUNDARY_HAZARD;
    }
    if (state->passes > 1 && (!job->reduces_rows || job->order.splits > 1))
        return CPL_BOUNDARY_PASSES;
    int outputs = 0;
    for (int w = 0; w < state->written_count + copies; w++)
        outputs += is_stored(group, w, state->written_count + copies, index);
    if ((outputs > USUAL_OUTPUTS && !job->is_long) || !cpl_job_has_room(job, outputs) ||
        state->passes > MAX_PASSES) {
        group->obstacle = group->largest;
        return CPL_BOUNDARY_FULL;
    }
    /* Unrelated work joins only in the hope that a later root needs both. */
    int last_read = group->window->buffers[group->window->nodes[index].target].last_read;
    if (state->member_count && !group->shares_data &&
        (last_read <= index || state->last_read <= index))
        return CPL_BOUNDARY_UNRELATED;
    state->last_read = (int)cpl_max(state->last_read, last_read);
    return CPL_BOUNDARY_NONE;
}

/* Reductions and guarded loads leave no registers for a long job. */
static bool is_plain_map(const cpl_job *job) {
    for (int t = 0; t < job->counts.tensors; t++)
        if (cpl_tensor_value(job, &job->tensors[t])->code == CPL_VALUE_FETCH)
            return false;
    return !job->reduced_axes;
}

static cpl_boundary try_to_add(cpl_group *group, int index) {
    const cpl_window_node *entry = &group->window->nodes[index];
    cpl_window_buffer *target = &group->window->buffers[entry->target];
    int first = group->state.member_count ? group->members[0] : index;
    placement placed;
    if (!place(group, entry->node, &placed))
        return group->boundary;
    if (cpl_node_is_long_reduction(entry->node) &&
        !adopt_reduction(group, &entry->node->expression, &placed.map))
        return CPL_BOUNDARY_SHAPE;
    group->shares_data =
        target->written_by >= first || (target->read_by >= first && target->read_by != index);
    int copies = add_copies(group, index, &placed);
    if (copies == 0) {
        cpl_group_refuse(group, CPL_BOUNDARY_FULL, group->largest);
        return group->boundary;
    }
    if (group->job.is_long && !is_plain_map(&group->job))
        return CPL_BOUNDARY_FULL;
    cpl_boundary boundary = check_member(group, index, copies);
    if (boundary != CPL_BOUNDARY_NONE)
        return boundary;
    group->state.written_count += copies;
    group->members[group->state.member_count++] = (int16_t)index;
    if (target->written_by < first)
        target->written_by = (int16_t)index;
    return boundary;
}

static cpl_boundary add_or_undo(cpl_group *group, int index, bool is_long) {
    cpl_job *job = &group->job;
    const cpl_group_state state = group->state;
    const cpl_job_counts counts = job->counts;
    const cpl_sum_order order = job->order;
    const uint32_t reduced_axes = job->reduced_axes;
    const uint16_t value_count = job->program.value_count;
    const bool is_exact = job->is_exact;
    job->is_long = is_long;
    group->adding = index;
    group->boundary = CPL_BOUNDARY_NONE;
    group->obstacle = group->largest = CPL_NO_NODE;
    group->largest_values = 0;
    cpl_boundary boundary = try_to_add(group, index);
    if (boundary != CPL_BOUNDARY_NONE) {
        group->state = state;
        job->counts = counts;
        job->order = order;
        job->reduced_axes = reduced_axes;
        job->program.value_count = value_count;
        job->is_exact = is_exact;
    }
    return boundary;
}

/* Whether ending the group now would have many temporaries stored, or computed again. */
static bool is_within_formula(const cpl_group *group) {
    const cpl_window *window = group->window;
    int last = group->members[group->state.member_count - 1], count = 0;
    for (int i = 0; i < group->state.inlined_count; i++)
        count += window->nodes[group->inlined[i].node].horizon > last;
    for (int w = 0; w < group->state.written_count; w++) {
        int horizon = window->nodes[group->written[w].node].horizon;
        count += horizon > last && horizon != CPL_FOREVER;
    }
    return count >= MANY_TEMPORARIES;
}

/* The usual limits cut a loop into kernels that compile quickly. But one formula that outgrows
 * them has no good place for a cut, so it gets a long job. */
cpl_boundary cpl_group_add(cpl_group *group, int index) {
    cpl_job *job = &group->job;
    bool was_long = job->is_long;
    cpl_boundary boundary = was_long ? CPL_BOUNDARY_FULL : add_or_undo(group, index, false);
    if (boundary != CPL_BOUNDARY_FULL)
        return boundary;
    int obstacle = was_long ? CPL_NO_NODE : group->obstacle;
    if (is_plain_map(job) && (group->state.member_count == 0 || is_within_formula(group)) &&
        add_or_undo(group, index, true) == CPL_BOUNDARY_NONE)
        return CPL_BOUNDARY_NONE;
    job->is_long = was_long;
    group->obstacle = obstacle;
    return boundary;
}

void cpl_group_finish(cpl_group *group) {
    int count = group->state.written_count, last = group->members[group->state.member_count - 1];
    for (int w = 0; w < count; w++) {
        const cpl_known_view *written = &group->written[w];
        cpl_view view = cpl_written_view(group, written);
        if (is_stored(group, w, count, last))
            cpl_job_output(&group->job, written->per_result ? CPL_VALUE_RESULT : CPL_VALUE_OUTPUT,
                           written->value, &view);
    }
    cpl_job_finish(&group->job);
}
