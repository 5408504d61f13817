/* Builds one kernel's job from an expression and the pending nodes behind it.
 *
 * An operand that is a pending result is not read from memory: the node that would produce it is
 * inlined, and so on down to arrays that exist. The operand may be a view of that result, and then
 * the view is applied to the node's own operands instead. Given
 *
 *     t = a + b;  u = t[1:] * t[:-1]
 *
 * the job for u is (a[1:] + b[1:]) * (a[:-1] + b[:-1]), and t gets no memory. A node that cannot be
 * inlined is the obstacle: the caller stores it with a kernel of its own, and tries again. */
#include "lazy/fuser.h"

/* How the job's indices give those of a node: index d of the node is start[d], plus step[j] times
 * index j of the job for each j whose axis is d. */
typedef struct index_map {
    int64_t start[CUPOLA_MAX_DIMS], step[CUPOLA_MAX_DIMS];
    int axis[CUPOLA_MAX_DIMS];
} index_map;

static int add_expression(cpl_fuser *fuser, const cpl_expression *expression, const index_map *map);

static bool is_whole_result(const cpl_job *job, const cpl_view *view,
                            const cpl_expression *source) {
    return view->offset == 0 &&
           cpl_shapes_equal(job->ndim, job->shape, source->ndim, source->shape) &&
           cpl_strides_equal(job->ndim, job->shape, view->strides, source->target.strides);
}

/* The slowest axis of a dense result whose stride is at most `stride`, or -1. */
static int axis_for_stride(const cpl_expression *source, int64_t stride) {
    const int64_t *strides = source->target.strides;
    int found = -1;
    for (int d = 0; d < source->ndim; d++)
        if (source->shape[d] > 1 && strides[d] <= stride &&
            (found < 0 || strides[d] > strides[found]))
            found = d;
    return found;
}

/* Recovers the indices from a view's offset and strides. That works for slices, transposes and
 * broadcasts of a node's dense result, but not for a view such as ravel(), which runs over the end
 * of one axis into the next. */
static bool find_map(const cpl_job *job, const cpl_view *view, const cpl_expression *source,
                     index_map *map) {
    int64_t lowest[CUPOLA_MAX_DIMS], highest[CUPOLA_MAX_DIMS];
    if (view->offset % cpl_itemsize(view->dtype) != 0)
        return false;
    for (int d = 0; d < source->ndim; d++)
        lowest[d] = highest[d] = map->start[d] =
            view->offset / source->target.strides[d] % source->shape[d];
    for (int j = 0; j < job->ndim; j++) {
        int64_t stride = job->shape[j] > 1 ? view->strides[j] : 0;
        int d = map->axis[j] = stride ? axis_for_stride(source, cpl_magnitude(stride)) : -1;
        if (stride == 0)
            continue;
        if (d < 0 || stride % source->target.strides[d] != 0)
            return false;
        map->step[j] = stride / source->target.strides[d];
        *(stride < 0 ? &lowest[d] : &highest[d]) += map->step[j] * (job->shape[j] - 1);
        if (lowest[d] < 0 || highest[d] >= source->shape[d])
            return false;
    }
    return true;
}

/* A view of `source`'s shape, in the job's. */
static cpl_view map_view(const cpl_job *job, const cpl_expression *source, const index_map *map,
                         cpl_view view, int64_t *strides) {
    for (int d = 0; d < source->ndim; d++)
        view.offset += map->start[d] * view.strides[d];
    for (int j = 0; j < job->ndim; j++)
        strides[j] = map->axis[j] < 0 ? 0 : map->step[j] * view.strides[map->axis[j]];
    view.strides = strides;
    return view;
}

static int note_use(cpl_fuser *fuser, int step) {
    fuser->reuses += step != CPL_NO_ROOM && step < fuser->earlier_steps;
    return step;
}

static int find_inlined(const cpl_fuser *fuser, const cpl_node *node, const cpl_view *view) {
    for (int i = 0; i < fuser->inlined_count; i++) {
        const cpl_inlined *inlined = &fuser->inlined[i];
        if (inlined->node == node && inlined->offset == view->offset &&
            cpl_strides_equal(fuser->job.ndim, fuser->job.shape, inlined->strides, view->strides))
            return inlined->step;
    }
    return CPL_NO_ROOM;
}

static int add_node(cpl_fuser *fuser, cpl_node *node, const cpl_view *view, const index_map *map) {
    int step =
        cpl_job_convert(&fuser->job, add_expression(fuser, &node->expression, map), view->dtype);
    if (step == CPL_NO_ROOM || fuser->inlined_count == CPL_MAX_INLINED)
        return CPL_NO_ROOM;
    cpl_inlined *inlined = &fuser->inlined[fuser->inlined_count++];
    fuser->other_readers += cpl_readers(view->buffer);
    inlined->node = node;
    inlined->step = step;
    inlined->offset = view->offset;
    for (int j = 0; j < fuser->job.ndim; j++)
        inlined->strides[j] = view->strides[j];
    return step;
}

static int add_input(cpl_fuser *fuser, const cpl_view *view) {
    cpl_job *job = &fuser->job;
    int t = 0;
    while (t < job->tensor_count && job->tensors[t].buffer != view->buffer)
        t++;
    if (t == job->tensor_count && view->buffer)
        fuser->other_readers += cpl_readers(view->buffer);
    return note_use(fuser,
                    cpl_job_input(job, view->buffer, view->offset, view->dtype, view->strides));
}

static int add_view(cpl_fuser *fuser, const cpl_view *view, const index_map *outer_map) {
    cpl_job *job = &fuser->job;
    cpl_node *node = cpl_producer(view->buffer);
    fuser->other_readers--;
    if (!node)
        return add_input(fuser, view);
    const cpl_expression *source = &node->expression;
    bool same_type = view->dtype == source->target.dtype;
    int step = same_type ? find_inlined(fuser, node, view) : CPL_NO_ROOM;
    if (step != CPL_NO_ROOM)
        return note_use(fuser, step);

    /* A result that an earlier kernel has computed already is stored now, not computed again. */
    index_map map;
    bool whole = !outer_map && is_whole_result(job, view, source);
    if (node->computed || !same_type || (!whole && !find_map(job, view, source, &map))) {
        fuser->obstacle = node;
        return CPL_NO_ROOM;
    }
    int steps_before = job->program.step_count;
    step = add_node(fuser, node, view, whole ? NULL : &map);
    if (step != CPL_NO_ROOM && job->program.step_count - steps_before >= fuser->largest_steps) {
        fuser->largest = node;
        fuser->largest_steps = job->program.step_count - steps_before;
    }
    if (step == CPL_NO_ROOM && !fuser->obstacle)
        fuser->obstacle = fuser->largest ? fuser->largest : node;
    return step;
}

static bool is_shifted(const cpl_expression *expression, const cpl_view *view) {
    const cpl_node *node = cpl_producer(view->buffer);
    return node && (view->offset != 0 || expression->ndim != node->expression.ndim);
}

static int add_term(cpl_fuser *fuser, const cpl_expression *expression, const cpl_term *term,
                    const index_map *map) {
    cpl_job *job = &fuser->job;
    if (term->kind == CPL_TERM_NUMBER)
        return cpl_job_scalar(job, term->dtype, term->number);
    /* Each slice of a node computes it anew, so slices of slices multiply the work: ten steps of a
     * stencil of four would compute the first 4^10 times. The inner node is stored instead. */
    if (map && is_shifted(expression, &term->view)) {
        fuser->obstacle = cpl_producer(term->view.buffer);
        return CPL_NO_ROOM;
    }
    int64_t strides[CUPOLA_MAX_DIMS];
    cpl_view mapped;
    const cpl_view *view = &term->view;
    if (map) {
        mapped = map_view(job, expression, map, *view, strides);
        view = &mapped;
    }
    int step = term->kind == CPL_TERM_POSITION ? cpl_job_position(job, view->offset, view->strides)
                                               : add_view(fuser, view, map);
    return cpl_job_convert(job, step, term->dtype);
}

static int depth_of(const cpl_term *term) {
    const cpl_node *node = cpl_producer(term->view.buffer);
    return node ? node->depth : 0;
}

/* The deepest term goes first, so that a job that fills up has a large finished part to split off.
 */
static int add_expression(cpl_fuser *fuser, const cpl_expression *expression,
                          const index_map *map) {
    int count = expression->term_count, deepest = 0, steps[CPL_MAX_OPERANDS];
    for (int i = 1; i < count; i++)
        if (depth_of(&expression->terms[i]) > depth_of(&expression->terms[deepest]))
            deepest = i;
    for (int n = 0; n < count; n++) {
        int i = deepest + n - (deepest + n < count ? 0 : count);
        steps[i] = add_term(fuser, expression, &expression->terms[i], map);
        if (steps[i] == CPL_NO_ROOM)
            return CPL_NO_ROOM;
    }
    fuser->operations++;
    return cpl_job_operation(&fuser->job, expression->op, expression->dtype, steps);
}

static void start(cpl_fuser *fuser, const cpl_expression *expression) {
    cpl_job_start(&fuser->job, expression->ndim, expression->shape);
    fuser->obstacle = fuser->largest = NULL;
    fuser->other_readers = 0;
    fuser->operations = fuser->reuses = fuser->earlier_steps = fuser->largest_steps = 0;
    fuser->inlined_count = fuser->stored_count = 0;
}

/* One operation always fits, so a job that is full has inlined something. */
static bool add_output(cpl_fuser *fuser, int step, const cpl_view *target) {
    step = cpl_job_output(&fuser->job, step, target->buffer, target->offset, target->dtype,
                          target->strides);
    if (step == CPL_NO_ROOM && !fuser->obstacle)
        fuser->obstacle = fuser->largest;
    return step != CPL_NO_ROOM;
}

bool cpl_fuse_expression(cpl_fuser *fuser, const cpl_expression *expression) {
    start(fuser, expression);
    return add_output(fuser, add_expression(fuser, expression, NULL), &expression->target);
}

static bool store_node(cpl_fuser *fuser, cpl_node *node) {
    const cpl_view *target = &node->expression.target;
    int step = note_use(fuser, find_inlined(fuser, node, target));
    if (!add_output(fuser, step != CPL_NO_ROOM ? step : add_node(fuser, node, target, NULL),
                    target))
        return false;

    fuser->stored[fuser->stored_count++] = node;
    return true;
}

bool cpl_fuse_node(cpl_fuser *fuser, cpl_node *node) {
    start(fuser, &node->expression);
    return store_node(fuser, node);
}

bool cpl_fuse_companion(cpl_fuser *fuser, cpl_node *node) {
    cpl_job *job = &fuser->job;
    const cpl_expression *expression = &node->expression;
    if (fuser->stored_count == CPL_MAX_STORED ||
        !cpl_shapes_equal(job->ndim, job->shape, expression->ndim, expression->shape))
        return false;
    int tensors = job->tensor_count, scalars = job->scalar_count, operations = fuser->operations;
    int other_readers = fuser->other_readers, inlined = fuser->inlined_count,
        stored = fuser->stored_count;
    fuser->earlier_steps = job->program.step_count;
    fuser->reuses = 0;
    if (store_node(fuser, node) && fuser->reuses > 0)
        return true;
    job->program.step_count = (uint8_t)fuser->earlier_steps;
    job->tensor_count = tensors;
    job->scalar_count = scalars;
    fuser->operations = operations;
    fuser->other_readers = other_readers;
    fuser->inlined_count = inlined;
    fuser->stored_count = stored;
    fuser->obstacle = NULL;
    return false;
}

bool cpl_fuse_reduction(cpl_fuser *fuser, const cpl_expression *expression,
                        const cpl_reduction *reduction) {
    cpl_job *job = &fuser->job;
    start(fuser, expression);
    job->reduces = true;
    job->reduced_axes = reduction->axes;
    job->program.reduction = reduction->reduction;
    int step = cpl_job_convert(job, add_expression(fuser, expression, NULL), reduction->element);
    step = cpl_job_convert(job, step, reduction->accumulator);
    int position = reduction->positions ? cpl_job_position(job, 0, reduction->positions) : 0;
    if (!add_output(fuser, position == CPL_NO_ROOM ? position : step, &expression->target))
        return false;
    job->program.steps[job->program.step_count - 1].operands[1] = (uint8_t)position;
    return true;
}
