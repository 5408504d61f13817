/* linspace, diff, and the variance. */
#include "algo/pipeline.h"

#include <cupola/numerics.h>
#include <cupola/rearrange.h>
#include <cupola/reduce.h>
#include <cupola/view.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* NumPy divides a complex number by multiplying its parts with the reciprocal. */
static double step_between(double start, double stop, int64_t intervals, bool of_complex) {
    if (intervals < 1 || start == stop)
        return 0;
    double step =
        of_complex ? (stop - start) * (1 / (double)intervals) : (stop - start) / (double)intervals;
    return isinf(step) ? stop / (double)intervals - start / (double)intervals : step;
}

static const cupola_array *linspace(cpl_pipeline *pipeline, cupola_dtype dtype, cupola_scalar start,
                                    cupola_scalar stop, int64_t count, bool endpoint) {
    if (count < 0)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "the number of samples must not be negative, but is %" PRId64,
                                 count);
    if (!cpl_dtype_is_numeric(dtype))
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE, "linspace needs a numeric dtype");
    cupola_dtype wide = cpl_kind(dtype) == CUPOLA_KIND_COMPLEX ? CUPOLA_COMPLEX128 : CUPOLA_FLOAT64;
    cupola_scalar first = {wide}, last = {wide}, step = {wide};
    if (!CPL_PIPELINE_OK(pipeline, cupola_scalar_store(&start, wide, first.value.parts)) ||
        !CPL_PIPELINE_OK(pipeline, cupola_scalar_store(&stop, wide, last.value.parts)))
        return NULL;
    for (int part = 0; part < 2; part++)
        step.value.parts[part] = step_between(first.value.parts[part], last.value.parts[part],
                                              count - endpoint, wide == CUPOLA_COMPLEX128);
    cupola_array *values =
        CPL_PIPELINE_CALL(pipeline, cupola_array_sequence, wide, first, step, count);
    if (endpoint && count > 1)
        cpl_pipeline_fill(pipeline, cpl_pipeline_slice(pipeline, values, 0, count - 1, 1), last);
    if (cpl_dtype_is_integer(dtype))
        values = cpl_pipeline_unary(pipeline, CUPOLA_OP_FLOOR, values);
    return cpl_pipeline_cast(pipeline, values, dtype);
}

cupola_status cupola_array_linspace(cupola_dtype dtype, cupola_scalar start, cupola_scalar stop,
                                    int64_t count, bool endpoint,
                                    const cupola_array_options *options, cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 0, NULL));
    return cpl_pipeline_finish(&pipeline, linspace(&pipeline, dtype, start, stop, count, endpoint),
                               result);
}

/* The array with its ends, of which a 0-d one is a constant layer. */
static const cupola_array *extend(cpl_pipeline *pipeline, const cupola_array *array, int axis,
                                  const cupola_array *prepend, const cupola_array *append) {
    int64_t layer[CUPOLA_MAX_DIMS];
    memcpy(layer, array->shape, (size_t)array->ndim * sizeof *layer);
    layer[axis] = 1;
    const cupola_array *given[] = {prepend, array, append}, *parts[3];
    int count = 0;
    for (int i = 0; i < 3; i++) {
        if (given[i] && given[i]->ndim == 0)
            parts[count++] =
                CPL_PIPELINE_VIEW(pipeline, cupola_array_broadcast, given[i], array->ndim, layer);
        else if (given[i])
            parts[count++] = given[i];
    }
    return count > 1 ? CPL_PIPELINE_CALL(pipeline, cupola_array_concat, count, parts, axis) : array;
}

static const cupola_array *diff(cpl_pipeline *pipeline, const cupola_array *array, int64_t order,
                                int axis, const cupola_array *prepend, const cupola_array *append) {
    if (order < 0)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "the order must not be negative, but is %" PRId64, order);
    if (order == 0)
        return array;
    if (!cpl_pipeline_check_numeric(pipeline, array, "diff") ||
        !CPL_PIPELINE_OK(pipeline, cpl_axis_normalize(axis, array->ndim, &axis)))
        return NULL;
    array = extend(pipeline, array, axis, prepend, append);
    for (int64_t done = 0; array && done < order && array->shape[axis] > 0; done++) {
        int64_t length = array->shape[axis] - 1;
        const cupola_array *later = cpl_pipeline_slice(pipeline, array, axis, 1, length);
        const cupola_array *earlier = cpl_pipeline_slice(pipeline, array, axis, 0, length);
        cupola_op op = array->dtype == CUPOLA_BOOL ? CUPOLA_OP_NOT_EQUAL : CUPOLA_OP_SUBTRACT;
        cpl_pipeline_drop(pipeline, array);
        array = cpl_pipeline_binary(pipeline, op, later, earlier);
        cpl_pipeline_drop(pipeline, later);
        cpl_pipeline_drop(pipeline, earlier);
    }
    return array;
}

cupola_status cupola_array_diff(const cupola_array *array, int64_t order, int axis,
                                const cupola_array *prepend, const cupola_array *append,
                                const cupola_array_options *options, cupola_array **result) {
    const cupola_array *inputs[] = {array, prepend ? prepend : array, append ? append : array};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 3, inputs));
    return cpl_pipeline_finish(&pipeline, diff(&pipeline, array, order, axis, prepend, append),
                               result);
}

/* Replaces a held array by a function of it, so that the two can be fused. */
static const cupola_array *transform(cpl_pipeline *pipeline, cupola_op op, const cupola_array *held,
                                     const cupola_array *other) {
    const cupola_array *result = cpl_pipeline_binary(pipeline, op, held, other);
    cpl_pipeline_drop(pipeline, held);
    return result;
}

static const cupola_array *squared_distances(cpl_pipeline *pipeline, const cupola_array *array,
                                             const cupola_array *mean) {
    const cupola_array *distances = cpl_pipeline_binary(pipeline, CUPOLA_OP_SUBTRACT, array, mean);
    if (cpl_kind(array->dtype) != CUPOLA_KIND_COMPLEX)
        return transform(pipeline, CUPOLA_OP_SQUARE, distances, NULL);
    const cupola_array *conjugates = cpl_pipeline_unary(pipeline, CUPOLA_OP_CONJ, distances);
    const cupola_array *squares = transform(pipeline, CUPOLA_OP_MULTIPLY, distances, conjugates);
    cpl_pipeline_drop(pipeline, conjugates);
    return transform(pipeline, CUPOLA_OP_REAL, squares, NULL);
}

/* Two passes, because the mean of squares less the squared mean cancels. */
static const cupola_array *variance(cpl_pipeline *pipeline, const cupola_array *array,
                                    int axis_count, const int *axes, bool keepdims,
                                    double correction, bool root) {
    if (!cpl_pipeline_check_numeric(pipeline, array, "the variance"))
        return NULL;
    cupola_dtype inexact =
        cpl_kind(array->dtype) < CUPOLA_KIND_FLOAT ? CUPOLA_FLOAT64 : array->dtype;
    const cupola_array *out = pipeline->operation.options.out;
    if (out)
        inexact = cpl_dtype_total_for(inexact, cpl_dtype_real(out->dtype));
    cupola_dtype dtype = cpl_pipeline_dtype(pipeline, cpl_dtype_real(inexact));
    cupola_array_options wide = pipeline->plain;
    wide.dtype = cupola_dtype_promote(cupola_dtype_promote(inexact, CUPOLA_FLOAT32), dtype);
    const cupola_array *mean = CPL_PIPELINE_VIEW(pipeline, cupola_array_reduce, CUPOLA_REDUCE_MEAN,
                                                 array, axis_count, axes, true, &wide);
    const cupola_array *squares = squared_distances(pipeline, array, mean);
    const cupola_array *total = CPL_PIPELINE_CALL(pipeline, cupola_array_reduce, CUPOLA_REDUCE_SUM,
                                                  squares, axis_count, axes, keepdims);
    cpl_pipeline_drop(pipeline, squares);
    if (!total)
        return NULL;
    int64_t count = total->size > 0 ? array->size / total->size : 0;
    const cupola_array *variance =
        cpl_pipeline_with_scalar(pipeline, CUPOLA_OP_DIVIDE, total,
                                 cupola_scalar_float(fmax((double)count - correction, 0)));
    return cpl_pipeline_cast(
        pipeline, root ? transform(pipeline, CUPOLA_OP_SQRT, variance, NULL) : variance, dtype);
}

cupola_status cupola_array_var(const cupola_array *array, int axis_count, const int *axes,
                               bool keepdims, double correction,
                               const cupola_array_options *options, cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    return cpl_pipeline_finish(
        &pipeline, variance(&pipeline, array, axis_count, axes, keepdims, correction, false),
        result);
}

cupola_status cupola_array_std(const cupola_array *array, int axis_count, const int *axes,
                               bool keepdims, double correction,
                               const cupola_array_options *options, cupola_array **result) {
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 1, &array));
    return cpl_pipeline_finish(
        &pipeline, variance(&pipeline, array, axis_count, axes, keepdims, correction, true),
        result);
}
