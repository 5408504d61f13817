/* Rolling, repeating and tiling. */
#include "algo/pipeline.h"

#include <cupola/indexing.h>
#include <cupola/rearrange.h>
#include <cupola/scan.h>
#include <cupola/sort.h>
#include <cupola/view.h>

#include <inttypes.h>

/* Copies in two blocks for each axis, from `axis` on, that has a shift. */
static void copy_rolled(cpl_steps *steps, cupola_array *to, const cupola_array *from, int axis,
                        const int64_t *shifts) {
    if (steps->status != CUPOLA_OK)
        return;
    while (axis < from->ndim && shifts[axis] == 0)
        axis++;
    if (axis == from->ndim) {
        cpl_step_assign(steps, to, from);
        return;
    }
    int64_t shift = shifts[axis], rest = from->shape[axis] - shift;
    copy_rolled(steps, cpl_step_slice(steps, to, axis, shift, rest),
                cpl_step_slice(steps, from, axis, 0, rest), axis + 1, shifts);
    copy_rolled(steps, cpl_step_slice(steps, to, axis, 0, shift),
                cpl_step_slice(steps, from, axis, rest, shift), axis + 1, shifts);
}

static const cupola_array *roll(cpl_steps *steps, const cupola_array *array, int count,
                                const int64_t *shifts, const int *axes) {
    const cupola_array *from = axes ? array : cpl_step_flatten(steps, array);
    int64_t total[CUPOLA_MAX_DIMS] = {0};
    for (int i = 0; i < count; i++) {
        int axis = 0;
        if (!CPL_STEP_OK(steps, cpl_axis_normalize(axes ? axes[i] : 0, from->ndim, &axis)))
            return NULL;
        int64_t length = cpl_max(from->shape[axis], 1),
                sum = total[axis] - length + shifts[i] % length;
        total[axis] = (sum % length + length) % length;
    }
    cupola_array *out = cpl_step_target(steps, array->dtype, array->ndim, array->shape, NULL);
    if (array->size > 0)
        copy_rolled(steps, axes ? out : cpl_step_flatten(steps, out), from, 0, total);
    return out;
}

cupola_status cupola_array_roll(const cupola_array *array, int count, const int64_t *shifts,
                                const int *axes, const cupola_array_options *options,
                                cupola_array **result) {
    cpl_steps steps;
    CPL_TRY(cpl_steps_begin(&steps, options, 1, &array));
    return cpl_steps_finish(&steps, roll(&steps, array, count, shifts, axes), result);
}

/* Repeats each axis `times[axis]` times, as a whole or position by position. That is one copy from
 * a view in which each axis has a neighbour of stride 0. */
static const cupola_array *replicate(cpl_steps *steps, const cupola_array *array,
                                     const int64_t *times, bool whole) {
    int64_t shape[CUPOLA_MAX_DIMS];
    for (int a = 0; a < array->ndim; a++) {
        if (times[a] < 0)
            return cpl_steps_fail(steps, CUPOLA_ERROR_VALUE,
                                  "repeats must not be negative, but one is %" PRId64, times[a]);
        if (__builtin_mul_overflow(array->shape[a], times[a], &shape[a]))
            return cpl_steps_fail(steps, CUPOLA_ERROR_VALUE, "the repeated array is too large");
    }
    cupola_array *out = cpl_step_target(steps, array->dtype, array->ndim, shape, NULL);
    if (!out || out->size == 0)
        return out;

    int ndim = 0;
    int64_t extents[2 * CUPOLA_MAX_DIMS], strides[2 * CUPOLA_MAX_DIMS];
    for (int half = 0; half < 2 * array->ndim; half++) {
        bool repeats = (half % 2 == 0) == whole;
        extents[ndim] = repeats ? times[half / 2] : array->shape[half / 2];
        strides[ndim] = repeats ? 0 : array->strides[half / 2];
        ndim += extents[ndim] > 1;
    }
    cupola_array *split = cpl_step_reshape(steps, out, ndim, extents);
    cpl_step_assign(steps, split, cpl_step_view(steps, array, 0, ndim, extents, strides));
    return out;
}

static const cupola_array *repeat(cpl_steps *steps, const cupola_array *array, int64_t times,
                                  int axis) {
    if (!CPL_STEP_OK(steps, cpl_axis_normalize(axis, array->ndim, &axis)))
        return NULL;
    int64_t all_times[CUPOLA_MAX_DIMS];
    for (int a = 0; a < array->ndim; a++)
        all_times[a] = a == axis ? times : 1;
    return replicate(steps, array, all_times, false);
}

cupola_status cupola_array_repeat(const cupola_array *array, int64_t times, int axis,
                                  const cupola_array_options *options, cupola_array **result) {
    cpl_steps steps;
    CPL_TRY(cpl_steps_begin(&steps, options, 1, &array));
    return cpl_steps_finish(&steps, repeat(&steps, array, times, axis), result);
}

static const cupola_array *repeat_each(cpl_steps *steps, const cupola_array *array,
                                       const cupola_array *times, int axis) {
    if (!CPL_STEP_OK(steps, cpl_axis_normalize(axis, array->ndim, &axis)))
        return NULL;
    int64_t length = array->shape[axis], least = 0, total = 0;
    if (cpl_kind(times->dtype) > CUPOLA_KIND_SIGNED)
        return cpl_steps_fail(steps, CUPOLA_ERROR_TYPE, "repeats must be integers, not %s",
                              cupola_dtype_name(times->dtype));
    if (times->ndim > 1 || (times->size != 1 && times->size != length))
        return cpl_steps_fail(steps, CUPOLA_ERROR_VALUE,
                              "repeats of shape %s do not match an axis of length %" PRId64,
                              cpl_shape_format(times->ndim, times->shape).text, length);
    times = cpl_step_cast(steps, times, CUPOLA_INT64);
    if (!times || times->size <= 1) {
        if (times && times->size == 1)
            cpl_step_read(steps, times, &total);
        return repeat(steps, array, total, axis);
    }

    /* A sum that overflows is negative at some point. */
    const cupola_array *ends =
        CPL_STEP(steps, cupola_array_accumulate, CUPOLA_REDUCE_SUM, times, 0, false);
    const cupola_array *lower = cpl_step_binary(steps, CUPOLA_OP_MINIMUM, times, ends);
    lower = CPL_STEP(steps, cupola_array_reduce, CUPOLA_REDUCE_MIN, lower, 0, NULL, false);
    if (cpl_step_read(steps, lower, &least) && least < 0)
        return cpl_steps_fail(steps, CUPOLA_ERROR_VALUE,
                              "repeats must not be negative, and their sum must fit int64");
    cpl_step_read(steps, cpl_step_slice(steps, ends, 0, length - 1, 1), &total);
    const cupola_array *sources = cpl_step_range(steps, 0, total);
    sources = CPL_STEP(steps, cupola_array_searchsorted, ends, sources, true, NULL);
    return CPL_LAST_STEP(steps, cupola_array_gather, array, axis, 1, &sources, CUPOLA_BOUNDS_CLIP);
}

cupola_status cupola_array_repeat_each(const cupola_array *array, const cupola_array *times,
                                       int axis, const cupola_array_options *options,
                                       cupola_array **result) {
    const cupola_array *inputs[] = {array, times};
    cpl_steps steps;
    CPL_TRY(cpl_steps_begin(&steps, options, 2, inputs));
    return cpl_steps_finish(&steps, repeat_each(&steps, array, times, axis), result);
}

static const cupola_array *tile(cpl_steps *steps, const cupola_array *array, int count,
                                const int64_t *times) {
    if (count < 0 || count > CUPOLA_MAX_DIMS)
        return cpl_steps_fail(steps, CUPOLA_ERROR_VALUE, "tile takes 0 to %d numbers, not %d",
                              CUPOLA_MAX_DIMS, count);
    int ndim = count > array->ndim ? count : array->ndim;
    int64_t shape[CUPOLA_MAX_DIMS], all_times[CUPOLA_MAX_DIMS];
    for (int back = 1; back <= ndim; back++) {
        shape[ndim - back] = back <= array->ndim ? array->shape[array->ndim - back] : 1;
        all_times[ndim - back] = back <= count ? times[count - back] : 1;
    }
    array = CPL_VIEW_STEP(steps, cupola_array_broadcast, array, ndim, shape);
    return array ? replicate(steps, array, all_times, true) : NULL;
}

cupola_status cupola_array_tile(const cupola_array *array, int count, const int64_t *times,
                                const cupola_array_options *options, cupola_array **result) {
    cpl_steps steps;
    CPL_TRY(cpl_steps_begin(&steps, options, 1, &array));
    return cpl_steps_finish(&steps, tile(&steps, array, count, times), result);
}
