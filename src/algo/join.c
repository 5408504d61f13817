/* Concatenating and stacking. */
#include "algo/join.h"

#include <cupola/rearrange.h>

#include <string.h>

static cupola_dtype common_dtype(cpl_pipeline *pipeline) {
    /* Promotion is not associative: int8 and uint8 each fit float16, but together they do not. So
     * start from a type of the highest kind, as NumPy does. */
    cupola_dtype common = pipeline->inputs[0]->dtype;
    for (int i = 1; i < pipeline->input_count; i++)
        if (cpl_kind(pipeline->inputs[i]->dtype) > cpl_kind(common))
            common = pipeline->inputs[i]->dtype;
    for (int i = 0; i < pipeline->input_count && common; i++) {
        cupola_dtype own = pipeline->inputs[i]->dtype;
        common = own == common ? own : cupola_dtype_promote(common, own);
        if (!common)
            cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE,
                              "structs can only be joined to their like, which array %d is not", i);
    }
    return cpl_pipeline_dtype(pipeline, common);
}

/* Checks that the inputs agree on all axes but `free_axis`, which may be -1. */
static bool check_shapes(cpl_pipeline *pipeline, int free_axis) {
    const cupola_array *first = pipeline->inputs[0];
    for (int i = 1; i < pipeline->input_count; i++) {
        const cupola_array *other = pipeline->inputs[i];
        bool agree = other->ndim == first->ndim;
        for (int a = 0; agree && a < first->ndim; a++)
            agree = a == free_axis || other->shape[a] == first->shape[a];
        if (!agree)
            return cpl_pipeline_fail(
                pipeline, CUPOLA_ERROR_VALUE,
                "arrays to be joined must have the same shape%s, but array 0 has "
                "%s and array %d %s",
                free_axis < 0 ? "" : " except along the axis",
                cpl_shape_format(first->ndim, first->shape).text, i,
                cpl_shape_format(other->ndim, other->shape).text);
    }
    return true;
}

static const cupola_array *concat(cpl_pipeline *pipeline, int axis) {
    const cupola_array *first = pipeline->inputs[0];
    if (first->ndim == 0)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "zero-dimensional arrays cannot be concatenated; stack them");
    if (!CPL_PIPELINE_OK(pipeline, cpl_axis_normalize(axis, first->ndim, &axis)) ||
        !check_shapes(pipeline, axis))
        return NULL;
    int64_t shape[CUPOLA_MAX_DIMS];
    memcpy(shape, first->shape, (size_t)first->ndim * sizeof *shape);
    for (int i = 1; i < pipeline->input_count; i++)
        if (__builtin_add_overflow(shape[axis], pipeline->inputs[i]->shape[axis], &shape[axis]))
            return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE, "the joined array is too large");

    cupola_dtype dtype = common_dtype(pipeline);
    cpl_expression join;
    bool defers = cpl_join_start(&join, dtype, first->ndim, shape, axis);
    for (int i = 0; i < pipeline->input_count && defers; i++) {
        const cupola_array *piece = pipeline->inputs[i];
        defers =
            piece->size == 0 || cpl_join_add(&join, piece, 0, piece->strides, piece->shape[axis]);
    }
    if (defers && join.term_count > 1)
        return cpl_pipeline_defer(pipeline, &join, first->ndim, shape);

    cupola_array *out = cpl_pipeline_target(pipeline, dtype, first->ndim, shape, NULL);
    int64_t start = 0;
    for (int i = 0; i < pipeline->input_count; i++) {
        int64_t length = pipeline->inputs[i]->shape[axis];
        cpl_pipeline_assign(pipeline, cpl_pipeline_slice(pipeline, out, axis, start, length),
                            pipeline->inputs[i]);
        start += length;
    }
    return out;
}

static const cupola_array *stack(cpl_pipeline *pipeline, int axis) {
    const cupola_array *first = pipeline->inputs[0];
    if (!check_shapes(pipeline, -1) ||
        !CPL_PIPELINE_OK(pipeline, cpl_axis_normalize(axis, first->ndim + 1, &axis)))
        return NULL;
    int64_t shape[CUPOLA_MAX_DIMS + 1], strides[CUPOLA_MAX_DIMS];
    shape[axis] = pipeline->input_count;
    for (int a = 0; a < first->ndim; a++)
        shape[a + (a >= axis)] = first->shape[a];
    cupola_dtype dtype = common_dtype(pipeline);
    cpl_expression join;
    int64_t layers[CPL_MAX_TERMS][CUPOLA_MAX_DIMS];
    bool defers = cpl_join_start(&join, dtype, first->ndim + 1, shape, axis) &&
                  pipeline->input_count <= CPL_MAX_TERMS;
    for (int i = 0; i < pipeline->input_count && defers; i++) {
        for (int a = 0; a <= first->ndim; a++)
            layers[i][a] = a == axis ? 0 : pipeline->inputs[i]->strides[a - (a > axis)];
        defers = cpl_join_add(&join, pipeline->inputs[i], 0, layers[i], 1);
    }
    if (defers && join.term_count > 1)
        return cpl_pipeline_defer(pipeline, &join, first->ndim + 1, shape);

    cupola_array *out = cpl_pipeline_target(pipeline, dtype, first->ndim + 1, shape, NULL);
    if (!out || out->size == 0)
        return out;
    for (int a = 0; a < first->ndim; a++)
        strides[a] = out->strides[a + (a >= axis)];
    for (int i = 0; i < pipeline->input_count; i++) {
        cupola_array *layer = cpl_pipeline_view(pipeline, out, i * out->strides[axis], first->ndim,
                                                first->shape, strides);
        cpl_pipeline_assign(pipeline, layer, pipeline->inputs[i]);
    }
    return out;
}

static cupola_status join(const cupola_array *(*method)(cpl_pipeline *, int), int count,
                          const cupola_array *const *arrays, int axis,
                          const cupola_array_options *options, cupola_array **result) {
    if (count < 1)
        return cpl_fail(CUPOLA_ERROR_VALUE, "need at least one array to join");
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, count, arrays));
    return cpl_pipeline_finish(&pipeline, method(&pipeline, axis), result);
}

cupola_status cupola_array_concat(int count, const cupola_array *const *arrays, int axis,
                                  const cupola_array_options *options, cupola_array **result) {
    return join(concat, count, arrays, axis, options, result);
}

cupola_status cupola_array_stack(int count, const cupola_array *const *arrays, int axis,
                                 const cupola_array_options *options, cupola_array **result) {
    return join(stack, count, arrays, axis, options, result);
}
