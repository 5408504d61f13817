/* Rolling, repeating and tiling. */
#include "algo/join.h"

#include <cupola/indexing.h>
#include <cupola/rearrange.h>
#include <cupola/scan.h>
#include <cupola/sort.h>
#include <cupola/view.h>

#include <inttypes.h>

/* Copies in two blocks for each axis, from `axis` on, that has a shift. */
static void copy_rolled(cpl_pipeline *pipeline, cupola_array *to, const cupola_array *from,
                        int axis, const int64_t *shifts) {
    if (pipeline->status != CUPOLA_OK)
        return;
    while (axis < from->ndim && shifts[axis] == 0)
        axis++;
    if (axis == from->ndim) {
        cpl_pipeline_assign(pipeline, to, from);
        return;
    }
    int64_t shift = shifts[axis], rest = from->shape[axis] - shift;
    copy_rolled(pipeline, cpl_pipeline_slice(pipeline, to, axis, shift, rest),
                cpl_pipeline_slice(pipeline, from, axis, 0, rest), axis + 1, shifts);
    copy_rolled(pipeline, cpl_pipeline_slice(pipeline, to, axis, 0, shift),
                cpl_pipeline_slice(pipeline, from, axis, rest, shift), axis + 1, shifts);
}

/* Each axis that has a shift is a join of its end and its start. Gives NULL if it cannot be. */
static const cupola_array *join_rolled(cpl_pipeline *pipeline, const cupola_array *array,
                                       const cupola_array *from, const int64_t *shifts) {
    const cupola_array *rolled = NULL;
    for (int axis = 0; from && axis < from->ndim && array->size > 0; axis++) {
        int64_t rest = from->shape[axis] - shifts[axis];
        cpl_expression join;
        if (shifts[axis] == 0 || !cpl_join_start(&join, from->dtype, from->ndim, from->shape, axis))
            continue;
        cpl_join_add(&join, from, rest * from->strides[axis], from->strides, shifts[axis]);
        cpl_join_add(&join, from, 0, from->strides, rest);
        bool is_last = from->ndim != array->ndim;
        from = cpl_pipeline_defer(pipeline, &join, array->ndim, array->shape);
        if (rolled)
            cpl_pipeline_drop(pipeline, rolled);
        rolled = from;
        if (is_last)
            break;
    }
    return rolled;
}

static const cupola_array *roll(cpl_pipeline *pipeline, const cupola_array *array, int count,
                                const int64_t *shifts, const int *axes) {
    const cupola_array *from = axes ? array : cpl_pipeline_flatten(pipeline, array);
    int64_t total[CUPOLA_MAX_DIMS] = {0};
    for (int i = 0; i < count; i++) {
        int axis = 0;
        if (!CPL_PIPELINE_OK(pipeline, cpl_axis_normalize(axes ? axes[i] : 0, from->ndim, &axis)))
            return NULL;
        int64_t length = cpl_max(from->shape[axis], 1),
                sum = total[axis] - length + shifts[i] % length;
        total[axis] = (sum % length + length) % length;
    }
    const cupola_array *rolled = join_rolled(pipeline, array, from, total);
    if (rolled)
        return rolled;
    cupola_array *out =
        cpl_pipeline_target(pipeline, array->dtype, array->ndim, array->shape, NULL);
    if (array->size > 0)
        copy_rolled(pipeline, axes ? out : cpl_pipeline_flatten(pipeline, out), from, 0, total);
    return out;
}

cupola_status cupola_array_roll(const cupola_array *array, int count, const int64_t *shifts,
                                const int *axes, const cupola_array_options *options,
                                cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    return cpl_pipeline_finish(&pipeline, roll(&pipeline, array, count, shifts, axes), result);
}

/* Repeats each axis `times[axis]` times, as a whole or position by position. That is one copy from
 * a view in which each axis has a neighbour of stride 0. */
static const cupola_array *replicate(cpl_pipeline *pipeline, const cupola_array *array,
                                     const int64_t *times, bool whole) {
    int64_t shape[CUPOLA_MAX_DIMS];
    for (int a = 0; a < array->ndim; a++) {
        if (times[a] < 0)
            return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                     "repeats must not be negative, but one is %" PRId64, times[a]);
        if (__builtin_mul_overflow(array->shape[a], times[a], &shape[a]))
            return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                     "the repeated array is too large");
    }
    int ndim = 0;
    int64_t extents[2 * CUPOLA_MAX_DIMS], strides[2 * CUPOLA_MAX_DIMS];
    for (int half = 0; half < 2 * array->ndim; half++) {
        bool repeats = (half % 2 == 0) == whole;
        extents[ndim] = repeats ? times[half / 2] : array->shape[half / 2];
        strides[ndim] = repeats ? 0 : array->strides[half / 2];
        ndim += extents[ndim] > 1;
    }
    if (cpl_dtype_is_numeric(array->dtype) && ndim <= CUPOLA_MAX_DIMS) {
        cpl_expression copy = {CPL_EXPRESSION_MAP,
                               CUPOLA_OP_COPY,
                               array->dtype,
                               1,
                               ndim,
                               extents,
                               .terms = {{CPL_TERM_VIEW,
                                          array->dtype,
                                          {array->buffer, array->offset, strides, array->dtype}}}};
        return cpl_pipeline_defer(pipeline, &copy, array->ndim, shape);
    }
    cupola_array *out = cpl_pipeline_target(pipeline, array->dtype, array->ndim, shape, NULL);
    if (!out || out->size == 0)
        return out;
    cupola_array *split = cpl_pipeline_reshape(pipeline, out, ndim, extents);
    cpl_pipeline_assign(pipeline, split,
                        cpl_pipeline_view(pipeline, array, 0, ndim, extents, strides));
    return out;
}

static const cupola_array *repeat(cpl_pipeline *pipeline, const cupola_array *array, int64_t times,
                                  int axis) {
    if (!CPL_PIPELINE_OK(pipeline, cpl_axis_normalize(axis, array->ndim, &axis)))
        return NULL;
    int64_t all_times[CUPOLA_MAX_DIMS];
    for (int a = 0; a < array->ndim; a++)
        all_times[a] = a == axis ? times : 1;
    return replicate(pipeline, array, all_times, false);
}

cupola_status cupola_array_repeat(const cupola_array *array, int64_t times, int axis,
                                  const cupola_array_options *options, cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    return cpl_pipeline_finish(&pipeline, repeat(&pipeline, array, times, axis), result);
}

static const cupola_array *repeat_each(cpl_pipeline *pipeline, const cupola_array *array,
                                       const cupola_array *times, int axis) {
    if (!CPL_PIPELINE_OK(pipeline, cpl_axis_normalize(axis, array->ndim, &axis)))
        return NULL;
    int64_t length = array->shape[axis], least = 0, total = 0;
    if (cpl_kind(times->dtype) > CUPOLA_KIND_SIGNED)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE, "repeats must be integers, not %s",
                                 cupola_dtype_name(times->dtype));
    if (times->ndim > 1 || (times->size != 1 && times->size != length))
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "repeats of shape %s do not match an axis of length %" PRId64,
                                 cpl_shape_format(times->ndim, times->shape).text, length);
    times = cpl_pipeline_cast(pipeline, times, CUPOLA_INT64);
    if (!times || times->size <= 1) {
        if (times && times->size == 1)
            cpl_pipeline_read(pipeline, times, &total);
        return repeat(pipeline, array, total, axis);
    }

    /* A sum that overflows is negative at some point. */
    const cupola_array *ends =
        CPL_PIPELINE_CALL(pipeline, cupola_array_accumulate, CUPOLA_REDUCE_SUM, times, 0, false);
    const cupola_array *lower = cpl_pipeline_binary(pipeline, CUPOLA_OP_MINIMUM, times, ends);
    lower =
        CPL_PIPELINE_CALL(pipeline, cupola_array_reduce, CUPOLA_REDUCE_MIN, lower, 0, NULL, false);
    if (cpl_pipeline_read(pipeline, lower, &least) && least < 0)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "repeats must not be negative, and their sum must fit int64");
    cpl_pipeline_read(pipeline, cpl_pipeline_slice(pipeline, ends, 0, length - 1, 1), &total);
    const cupola_array *sources = cpl_pipeline_range(pipeline, 0, total);
    sources = CPL_PIPELINE_CALL(pipeline, cupola_array_searchsorted, ends, sources, true, NULL);
    return CPL_PIPELINE_LAST(pipeline, cupola_array_gather, array, axis, 1, &sources,
                             CUPOLA_BOUNDS_CLIP);
}

cupola_status cupola_array_repeat_each(const cupola_array *array, const cupola_array *times,
                                       int axis, const cupola_array_options *options,
                                       cupola_array **result) {
    const cupola_array *inputs[] = {array, times};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 2, inputs));
    return cpl_pipeline_finish(&pipeline, repeat_each(&pipeline, array, times, axis), result);
}

static const cupola_array *tile(cpl_pipeline *pipeline, const cupola_array *array, int count,
                                const int64_t *times) {
    if (count < 0 || count > CUPOLA_MAX_DIMS)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE, "tile takes 0 to %d numbers, not %d",
                                 CUPOLA_MAX_DIMS, count);
    int ndim = count > array->ndim ? count : array->ndim;
    int64_t shape[CUPOLA_MAX_DIMS], all_times[CUPOLA_MAX_DIMS];
    for (int back = 1; back <= ndim; back++) {
        shape[ndim - back] = back <= array->ndim ? array->shape[array->ndim - back] : 1;
        all_times[ndim - back] = back <= count ? times[count - back] : 1;
    }
    array = CPL_PIPELINE_VIEW(pipeline, cupola_array_broadcast, array, ndim, shape);
    return array ? replicate(pipeline, array, all_times, true) : NULL;
}

cupola_status cupola_array_tile(const cupola_array *array, int count, const int64_t *times,
                                const cupola_array_options *options, cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    return cpl_pipeline_finish(&pipeline, tile(&pipeline, array, count, times), result);
}
