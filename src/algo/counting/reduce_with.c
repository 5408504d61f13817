/* Reducing with any operation. Sums, products and extremes go to the planner's own reductions,
 * which fuse with their neighbours. */
#include "algo/counting/fold.h"

#include <cupola/counting.h>
#include <cupola/view.h>

#include <string.h>

typedef struct reduce_with_request {
    cupola_op op;
    cupola_dtype dtype;
    const cupola_array *array, *mask;
    const cupola_scalar *initial;
    bool keepdims;
    uint32_t reduced; /* a bit for each axis */
    int axis_count, axes[CUPOLA_MAX_DIMS];
    int ndim;
    int64_t shape[CUPOLA_MAX_DIMS]; /* of the result */
} reduce_with_request;

static bool has_identity(cupola_op op) {
    return cpl_op_reorders(op) && op != CUPOLA_OP_MAXIMUM && op != CUPOLA_OP_MINIMUM &&
           op != CUPOLA_OP_FMAX && op != CUPOLA_OP_FMIN;
}

/* NumPy's, which for a sum has no sign. */
static cupola_scalar identity_of(cupola_op op, cupola_dtype dtype) {
    return op == CUPOLA_OP_ADD || op == CUPOLA_OP_HYPOT ? (cupola_scalar){dtype}
                                                        : cpl_op_neutral(op, dtype);
}

static bool choose_shape(cpl_pipeline *pipeline, reduce_with_request *asked) {
    const cupola_array *array = asked->array;
    for (int d = 0; d < array->ndim; d++) {
        bool is_reduced = asked->reduced >> d & 1;
        if (is_reduced)
            asked->axes[asked->axis_count++] = d;
        if (!is_reduced || asked->keepdims)
            asked->shape[asked->ndim++] = is_reduced ? 1 : array->shape[d];
    }
    if (asked->axis_count > 1 && !cpl_op_reorders(asked->op))
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "%s depends on the order of its operands, so it reduces one axis "
                                 "at a time, and not %d",
                                 cpl_op_find(asked->op)->name, asked->axis_count);
    return true;
}

/* Where the order is free, the neutral element takes the place of those that are left out. */
static bool apply_mask(cpl_pipeline *pipeline, reduce_with_request *asked) {
    const cupola_array *array = asked->array;
    if (asked->mask->dtype != CUPOLA_BOOL)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE, "a mask must be of type bool, not %s",
                                 cupola_dtype_name(asked->mask->dtype));
    asked->mask =
        CPL_PIPELINE_VIEW(pipeline, cupola_array_broadcast, asked->mask, array->ndim, array->shape);
    if (cpl_op_reorders(cpl_op_simplest(asked->op, asked->dtype))) {
        const cupola_operand operands[] = {{asked->mask},
                                           {cpl_pipeline_cast(pipeline, array, asked->dtype)},
                                           {NULL, cpl_op_neutral(asked->op, asked->dtype)}};
        asked->array = CPL_PIPELINE_CALL(pipeline, cupola_array_apply, CUPOLA_OP_WHERE, operands);
        asked->mask = NULL;
    }
    return pipeline->status == CUPOLA_OK;
}

static const cupola_array *reduce_built_in(cpl_pipeline *pipeline, const reduce_with_request *asked,
                                           cupola_reduction reduction) {
    /* An extreme converts only its result to the options' dtype. */
    const cupola_array *array = asked->array;
    if (asked->dtype == CUPOLA_BOOL)
        reduction = reduction == CUPOLA_REDUCE_MAX ? CUPOLA_REDUCE_ANY : CUPOLA_REDUCE_ALL;
    else if (reduction == CUPOLA_REDUCE_MAX || reduction == CUPOLA_REDUCE_MIN)
        array = cpl_pipeline_cast(pipeline, array, asked->dtype);
    cupola_array_options options = asked->initial ? pipeline->plain : pipeline->operation.options;
    options.dtype = asked->dtype;
    const cupola_array *reduced =
        CPL_PIPELINE_VIEW(pipeline, cupola_array_reduce, reduction, array, asked->axis_count,
                          asked->axes, asked->keepdims, &options);
    if (!asked->initial)
        return pipeline->delivered = reduced;
    const cupola_operand operands[] = {{NULL, *asked->initial}, {reduced}};
    return CPL_PIPELINE_CALL(pipeline, cupola_array_apply, asked->op, operands);
}

static const cupola_array *reduce_by_folding(cpl_pipeline *pipeline,
                                             const reduce_with_request *asked) {
    const cupola_array *array = asked->array;
    int count = asked->axis_count, first = count ? asked->axes[0] : 0;
    if (count > 1 && asked->axes[count - 1] - first >= count) {
        int order[CUPOLA_MAX_DIMS];
        first = 0;
        for (int d = 0; d < array->ndim; d++)
            if (!(asked->reduced >> d & 1))
                order[first++] = d;
        memcpy(order + first, asked->axes, (size_t)count * sizeof *order);
        array = CPL_PIPELINE_VIEW(pipeline, cupola_array_transpose, array, array->ndim, order);
    }
    cpl_fold fold = cpl_fold_over(pipeline, asked->op, asked->dtype, array, first, first + count);
    const cupola_scalar identity = identity_of(asked->op, asked->dtype);
    fold.initial = asked->initial || !has_identity(asked->op) ? asked->initial : &identity;
    if (asked->mask)
        fold.mask = cpl_pipeline_contiguous(pipeline, asked->mask, CUPOLA_BOOL);
    return cpl_pipeline_fold(pipeline, fold, asked->ndim, asked->shape);
}

static const cupola_array *reduce_with(cpl_pipeline *pipeline, reduce_with_request asked) {
    asked.dtype = cpl_fold_dtype(pipeline, asked.op, asked.array, "reduce");
    if (!asked.dtype || !choose_shape(pipeline, &asked))
        return NULL;
    bool is_empty = cpl_count_elements(asked.array->ndim, asked.array->shape, asked.reduced) == 0;
    if ((is_empty || asked.mask) && !asked.initial && !has_identity(asked.op))
        return cpl_pipeline_fail(
            pipeline, CUPOLA_ERROR_VALUE, "%s has no identity, so %s needs an initial value",
            cpl_op_find(asked.op)->name, is_empty ? "reducing a zero-size array" : "a mask");
    cupola_scalar initial;
    if (asked.initial) {
        cpl_number number = cpl_pipeline_constant(pipeline, *asked.initial, asked.dtype);
        initial = cupola_scalar_load(asked.dtype, number.words);
        asked.initial = &initial;
    }
    if (asked.mask && !apply_mask(pipeline, &asked))
        return NULL;
    cupola_reduction reduction;
    return !is_empty && cpl_op_as_reduction(asked.op, asked.dtype, &reduction)
               ? reduce_built_in(pipeline, &asked, reduction)
               : reduce_by_folding(pipeline, &asked);
}

cupola_status cupola_array_reduce_with(cupola_op op, const cupola_array *array, int axis_count,
                                       const int *axes, bool keepdims, const cupola_scalar *initial,
                                       const cupola_array *mask,
                                       const cupola_array_options *options, cupola_array **result) {
    const cupola_array *inputs[] = {array, mask}, *reduced = NULL;
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, mask ? 2 : 1, inputs));
    reduce_with_request asked = {op, CUPOLA_NO_DTYPE, array, mask, initial, keepdims, UINT32_MAX};
    if (!axes ||
        CPL_PIPELINE_OK(&pipeline, cpl_axes_mask(axis_count, axes, array->ndim, &asked.reduced)))
        reduced = reduce_with(&pipeline, asked);
    return cpl_pipeline_finish(&pipeline, reduced, result);
}

static const cupola_array *reduce_segments(cpl_pipeline *pipeline, cupola_op op,
                                           const cupola_array *array, const cupola_array *starts,
                                           int axis) {
    cupola_dtype dtype = cpl_fold_dtype(pipeline, op, array, "reduceat");
    if (!CPL_PIPELINE_OK(pipeline, cpl_axis_normalize(axis, array->ndim, &axis)))
        return NULL;
    if (!cpl_dtype_is_integer(starts->dtype))
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_TYPE,
                                 "the segments' starts must be integers, not %s",
                                 cupola_dtype_name(starts->dtype));
    if (starts->ndim != 1)
        return cpl_pipeline_fail(pipeline, CUPOLA_ERROR_VALUE,
                                 "the segments' starts must be a vector, not of shape %s",
                                 cpl_shape_format(starts->ndim, starts->shape).text);
    int64_t shape[CUPOLA_MAX_DIMS];
    memcpy(shape, array->shape, (size_t)array->ndim * sizeof *shape);
    shape[axis] = starts->size;
    cpl_fold fold = cpl_fold_over(pipeline, op, dtype, array, axis, axis + 1);
    fold.starts = cpl_pipeline_contiguous(pipeline, starts, CUPOLA_INT64);
    return cpl_pipeline_fold(pipeline, fold, array->ndim, shape);
}

cupola_status cupola_array_reduce_segments(cupola_op op, const cupola_array *array,
                                           const cupola_array *starts, int axis,
                                           const cupola_array_options *options,
                                           cupola_array **result) {
    const cupola_array *inputs[] = {array, starts};
    cpl_pipeline pipeline;
    CPL_TRY(cpl_pipeline_begin(&pipeline, options, 2, inputs));
    return cpl_pipeline_finish(&pipeline, reduce_segments(&pipeline, op, array, starts, axis),
                               result);
}
